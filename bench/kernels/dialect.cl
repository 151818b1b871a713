/* Lets OpenCL compile irregular.cuh and wide.cuh, so that each kernel and its OpenCL version are one text. */
#define __global__ kernel
#define __shared__ local
#define DEVICE static inline
#define GLOBAL global
#define threadIdx ((int2)(get_local_id(0), get_local_id(1)))
#define blockIdx ((int2)(get_group_id(0), get_group_id(1)))
#define __syncthreads() barrier(CLK_LOCAL_MEM_FENCE)
#define atomicAdd atomic_add
#define atomicMax atomic_max
#define make_float2 (float2)
#define make_float4 (float4)
#define expf exp
#define fmaxf fmax
#define rsqrtf rsqrt
#define tanhf tanh

/* OpenCL 1.2 has no shuffles, so this is a tree in local memory. */
DEVICE float over_block(float value, local float *scratch, bool sums)
{
    scratch[threadIdx.x] = value;
    __syncthreads();
    for (int distance = 128; distance > 0; distance /= 2) {
        if (threadIdx.x < distance) {
            float a = scratch[threadIdx.x], b = scratch[threadIdx.x + distance];
            scratch[threadIdx.x] = sums ? a + b : fmax(a, b);
        }
        __syncthreads();
    }
    value = scratch[0];
    __syncthreads();
    return value;
}

#define block_sum(value, scratch) over_block(value, scratch, true)
#define block_max(value, scratch) over_block(value, scratch, false)
