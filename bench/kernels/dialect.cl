/* Lets OpenCL compile irregular.cuh, so that each kernel and its twin are one text. */
#define __global__ kernel
#define __shared__ local
#define GLOBAL global
#define threadIdx ((int2)(get_local_id(0), get_local_id(1)))
#define blockIdx ((int2)(get_group_id(0), get_group_id(1)))
#define __syncthreads() barrier(CLK_LOCAL_MEM_FENCE)
#define atomicAdd atomic_add
