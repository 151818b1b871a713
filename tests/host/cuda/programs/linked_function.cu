__device__ int bias;

__device__ int read_back(int *cells) { return bias + cells[32 * (31 - threadIdx.x)]; }
