/* The OpenCL twins of the kernels in tests/cases/classic/workloads.cu. */
#define TILE 32
#define GROUP 256

/* C = A * B for row-major n x n matrices. Work-group: TILE x TILE. */
kernel void sgemm(global const float *a, global const float *b,
                  global float *c, int n)
{
    local float as[TILE][TILE], bs[TILE][TILE];
    int tx = get_local_id(0), ty = get_local_id(1);
    int col = get_global_id(0), row = get_global_id(1);
    float sum = 0.0f;

    for (int t = 0; t < n; t += TILE) {
        as[ty][tx] = a[row * n + t + tx];
        bs[ty][tx] = b[(t + ty) * n + col];
        barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
        for (int k = 0; k < TILE; k++)
            sum += as[ty][k] * bs[k][tx];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[row * n + col] = sum;
}

/* out = transpose(in). Work-group: TILE x TILE. The tile is not padded, so
 * the column read is a 32-way bank conflict on an NVIDIA GPU. */
kernel void transpose(global const float *in, global float *out, int n)
{
    local float tile[TILE][TILE];
    int tx = get_local_id(0), ty = get_local_id(1);
    int x0 = get_group_id(0) * TILE, y0 = get_group_id(1) * TILE;

    tile[ty][tx] = in[(y0 + ty) * n + x0 + tx];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[(x0 + ty) * n + y0 + tx] = tile[tx][ty];
}

/* out[g] = sum of the GROUP inputs of work-group g. */
kernel void reduce(global const float *in, global float *out, int n)
{
    local float part[GROUP];
    int t = get_local_id(0), i = get_global_id(0);

    part[t] = i < n ? in[i] : 0.0f;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int s = GROUP / 2; s > 0; s >>= 1) {
        if (t < s)
            part[t] += part[t + s];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (t == 0)
        out[get_group_id(0)] = part[0];
}
