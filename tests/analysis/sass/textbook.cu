// Kernels as people write them, with no thought of the assembler.
#include "harness.cuh"

#include <cuda_fp16.h>
#include <cuda_pipeline.h>

// ---- Reductions and scans ----

KERNEL(reduce_with_modulo, 256) {
    __shared__ float s[256];
    s[t] = in[t];
    __syncthreads();
    for (int step = 1; step < 256; step *= 2) {
        if (t % (2 * step) == 0)
            s[t] += s[t + step];
        __syncthreads();
    }
    if (t == 0)
        out[0] = s[0];
}
KERNEL(reduce_with_strided_index, 256) {
    __shared__ int s[256];
    s[t] = in[t];
    __syncthreads();
    for (unsigned step = 1; step < 256; step *= 2) {
        unsigned i = 2 * step * threadIdx.x;
        if (i < 256)
            s[i] += s[i + step];
        __syncthreads();
    }
    if (t == 0)
        out[0] = s[0];
}
KERNEL(reduce_doubles_by_halves, 256) {
    __shared__ double s[256];
    s[t] = in[t];
    __syncthreads();
    for (int half = 128; half; half >>= 1) {
        if (t < half)
            s[t] += s[t + half];
        __syncthreads();
    }
    out[t] = s[0];
}
KERNEL(place_of_maximum, 128) {
    __shared__ float value[128];
    __shared__ int place[128];
    value[t] = in[t] + t % 13;
    place[t] = t;
    __syncthreads();
    for (int half = 64; half; half >>= 1) {
        if (t < half && value[t + half] > value[t]) {
            value[t] = value[t + half];
            place[t] = place[t + half];
        }
        __syncthreads();
    }
    out[t] = value[0] + place[0];
}
KERNEL(one_thread_sums_all, 256) {
    __shared__ int s[256];
    s[t] = in[t];
    __syncthreads();
    if (t == 0) {
        int sum = 0;
        for (int i = 0; i < blockDim.x; i++)
            sum += s[i];
        out[0] = sum;
    }
}
KERNEL(sums_of_earlier_warps, 256) {
    __shared__ int totals[8];
    int value = in[t];
    for (int step = 16; step; step /= 2)
        value += __shfl_xor_sync(~0u, value, step);
    if (t % 32 == 0)
        totals[t / 32] = value;
    __syncthreads();
    for (int warp = 0; warp < t / 32; warp++)
        value += totals[warp];
    out[t] = value;
}
KERNEL(scan_with_two_buffers, 128) {
    __shared__ float s[2][128];
    int from = 0;
    s[0][t] = in[t];
    __syncthreads();
    for (int step = 1; step < 128; step *= 2, from ^= 1) {
        if (t >= step)
            s[from ^ 1][t] = s[from][t] + s[from][t - step];
        else
            s[from ^ 1][t] = s[from][t];
        __syncthreads();
    }
    out[t] = s[from][t];
}
KERNEL(scan_up_and_down, 128) {
    __shared__ int s[256];
    s[2 * t] = in[2 * t];
    s[2 * t + 1] = in[2 * t + 1];
    int step = 1;
    for (int count = 128; count; count >>= 1, step *= 2) {
        __syncthreads();
        if (t < count)
            s[step * (2 * t + 2) - 1] += s[step * (2 * t + 1) - 1];
    }
    if (t == 0)
        s[255] = 0;
    for (int count = 1; count < 256; count *= 2) {
        step >>= 1;
        __syncthreads();
        if (t < count) {
            int left = step * (2 * t + 1) - 1, right = step * (2 * t + 2) - 1;
            int kept = s[left];
            s[left] = s[right];
            s[right] += kept;
        }
    }
    __syncthreads();
    out[2 * t] = s[2 * t];
    out[2 * t + 1] = s[2 * t + 1];
}
KERNEL(scan_of_own_row) {
    __shared__ int s[THREADS][32];
    for (int k = 0; k < 32; k++)
        s[t][k] = in[k * THREADS + t];
    __syncthreads();
    for (int k = 1; k < 32; k++)
        s[t][k] += s[t][k - 1];
    __syncthreads();
    out[t] = s[t / 2][t % 32];
}
KERNEL(softmax_of_rows, 128) {
    __shared__ float s[128][40];
    for (int i = t; i < 128 * 40; i += blockDim.x)
        s[i / 40][i % 40] = in[i];
    __syncthreads();
    float most = -1e30f, sum = 0;
    for (int k = 0; k < n; k++)
        most = fmaxf(most, s[t][k]);
    for (int k = 0; k < n; k++) {
        s[t][k] = expf(s[t][k] - most);
        sum += s[t][k];
    }
    for (int k = 0; k < n; k++)
        out[t * n + k] = s[t][k] / sum;
}

// ---- Stencils ----

KERNEL(stencil_with_halo, 128) {
    __shared__ int s[128 + 6];
    s[t + 3] = in[t + 3];
    if (t < 3) {
        s[t] = in[t];
        s[t + 131] = in[t + 131];
    }
    __syncthreads();
    int sum = 0;
    for (int k = -3; k <= 3; k++)
        sum += s[t + 3 + k];
    out[t] = sum;
}
KERNEL(blur_of_unknown_radius, 16, 16) {
    __shared__ float tile[24][24], weights[81];
    int y = threadIdx.y, radius = n / 9;
    for (int row = y; row < 24; row += 16)
        for (int column = t; column < 24; column += 16)
            tile[row][column] = in[row * 24 + column];
    if (y * 16 + t < 81)
        weights[y * 16 + t] = in[t];
    __syncthreads();
    float sum = 0;
    for (int i = 0; i <= 2 * radius; i++)
        for (int j = 0; j <= 2 * radius; j++)
            sum += tile[y + i][t + j] * weights[i * 9 + j];
    out[y * 16 + t] = sum;
}
KERNEL(heat_steps, 16, 16) {
    __shared__ double s[16][16];
    int y = threadIdx.y;
    s[y][t] = in[y * 16 + t];
    for (int step = 0; step < n; step++) {
        __syncthreads();
        double next = s[y][t];
        if (t > 0 && t < 15 && y > 0 && y < 15)
            next = 0.25 * (s[y - 1][t] + s[y + 1][t] + s[y][t - 1] + s[y][t + 1]);
        __syncthreads();
        s[y][t] = next;
    }
    out[y * 16 + t] = s[y][t];
}
KERNEL(edges_as_zero, 128) {
    __shared__ float s[256];
    s[2 * t] = in[t];
    s[2 * t + 1] = in[t + 128];
    __syncthreads();
    float left = t > 0 ? s[2 * t - 1] : 0;
    float right = t < 127 ? s[2 * t + 2] : 0;
    out[t] = left + s[2 * t] + s[2 * t + 1] + right;
}
KERNEL(game_of_life, 32, 8) {
    __shared__ unsigned char cells[2][8][32];
    int y = threadIdx.y;
    cells[0][y][t] = in[y * 32 + t] > 5;
    for (int step = 0; step < 6; step++) {
        __syncthreads();
        int alive = 0;
        for (int i = -1; i <= 1; i++)
            for (int j = -1; j <= 1; j++)
                alive += cells[step & 1][(y + i) & 7][(t + j) & 31];
        cells[~step & 1][y][t] = alive == 3 || (alive == 4 && cells[step & 1][y][t]);
    }
    out[y * 32 + t] = cells[0][y][t];
}
KERNEL(filter_with_bounds, 128) {
    __shared__ float s[128], taps[40];
    s[t] = in[t];
    if (t < 40)
        taps[t] = in[t + 128];
    __syncthreads();
    float sum = 0;
    for (int k = 0; k < n; k++) {
        int at = t - n / 2 + k;
        if (at >= 0 && at < 128)
            sum += s[at] * taps[k];
    }
    out[t] = sum;
}
KERNEL(pooling, 16, 16) {
    __shared__ float s[32][32];
    int y = threadIdx.y;
    for (int i = 0; i < 4; i++)
        s[y + i / 2 * 16][t + i % 2 * 16] = in[i * 256 + y * 16 + t];
    __syncthreads();
    float upper = fmaxf(s[2 * y][2 * t], s[2 * y][2 * t + 1]);
    float lower = fmaxf(s[2 * y + 1][2 * t], s[2 * y + 1][2 * t + 1]);
    out[y * 16 + t] = fmaxf(upper, lower);
}

// ---- Linear algebra ----

KERNEL(product_with_transposed_tile, 32, 32) {
    __shared__ float a[32][32], b[32][32];
    int y = threadIdx.y;
    float sum = 0;
    for (int tile = 0; tile < n / 10; tile++) {
        a[y][t] = in[tile * 1024 + y * 32 + t];
        b[t][y] = in[tile * 512 + y * 32 + t];
        __syncthreads();
        for (int k = 0; k < 32; k++)
            sum += a[y][k] * b[t][k];
        __syncthreads();
    }
    out[y * 32 + t] = sum;
}
KERNEL(product_with_ragged_end, 16, 16) {
    __shared__ int a[16][16], b[16][17];
    int y = threadIdx.y, sum = 0;
    for (int start = 0; start < n; start += 16) {
        if (start + t < n)
            a[y][t] = in[y * n + start + t];
        else
            a[y][t] = 0;
        b[y][t] = start + y < n ? in[(start + y) * n + t] : 0;
        __syncthreads();
        for (int k = 0; k < min(16, n - start); k++)
            sum += a[y][k] * b[k][t];
        __syncthreads();
    }
    out[y * 16 + t] = sum;
}
KERNEL(product_in_dynamic_memory, 16, 16) {
    extern __shared__ float dynamic[];
    int y = threadIdx.y, width = blockDim.x;
    float *a = dynamic, *b = dynamic + width * width;
    a[y * width + t] = in[y * width + t];
    b[y * width + t] = in[t * width + y];
    __syncthreads();
    float sum = 0;
    for (int k = 0; k < width; k++)
        sum += a[y * width + k] * b[k * width + t];
    out[y * width + t] = sum;
}
KERNEL(product_of_halves, 16, 16) {
    __shared__ __half a[16][64], b[16][64];
    int y = threadIdx.y;
    for (int k = t; k < 64; k += 16) {
        a[y][k] = in[y * 64 + k];
        b[y][k] = in[y + k];
    }
    __syncthreads();
    float sum = 0;
    for (int k = 0; k < 64; k++)
        sum += __half2float(a[y][k]) * __half2float(b[t][k]);
    out[y * 16 + t] = sum;
}
KERNEL(matrix_times_vector) {
    __shared__ float matrix[THREADS][128], vector[128];
    for (int i = t; i < THREADS * 128; i += THREADS)
        matrix[i / 128][i % 128] = in[i];
    for (int i = t; i < 128; i += THREADS)
        vector[i] = in[i];
    __syncthreads();
    float sum = 0;
    for (int k = 0; k < 128; k++)
        sum += matrix[t][k] * vector[k];
    out[t] = sum;
}
KERNEL(elimination, 32) {
    __shared__ float m[32][32];
    for (int row = 0; row < 32; row++)
        m[row][t] = in[row * 32 + t] + 100 * (row == t);
    for (int pivot = 0; pivot < 31; pivot++) {
        __syncthreads();
        if (t > pivot) {
            float factor = m[t][pivot] / m[pivot][pivot];
            for (int k = pivot + 1; k < 32; k++)
                m[t][k] -= factor * m[pivot][k];
        }
    }
    __syncthreads();
    out[t] = m[t][t];
}
KERNEL(forward_substitution, 32) {
    __shared__ double m[32][32];
    for (int row = 0; row < 32; row++)
        m[row][t] = in[row * 32 + t];
    __syncthreads();
    double sum = 0;
    for (int k = 0; k <= t; k++)
        sum += m[t][k] * m[k][k];
    out[t] = sum;
}
KERNEL(shortest_paths, 32, 32) {
    __shared__ int d[32][32];
    int y = threadIdx.y;
    d[y][t] = y == t ? 0 : in[y * 32 + t] + 1;
    for (int k = 0; k < 32; k++) {
        __syncthreads();
        int through = d[y][k] + d[k][t];
        if (through < d[y][t])
            d[y][t] = through;
    }
    out[y * 32 + t] = d[y][t];
}
KERNEL(transpose_in_steps, 32, 8) {
    __shared__ double tile[32][32];
    for (int row = threadIdx.y; row < 32; row += blockDim.y)
        tile[row][t] = in[row * 32 + t];
    __syncthreads();
    for (int row = threadIdx.y; row < 32; row += blockDim.y)
        if (row < n && t < n - 10)
            out[row * 32 + t] = tile[t][row];
}
KERNEL(attention_rows, 32) {
    __shared__ float q[32][16], keys[32][16], scores[32][32];
    int width = n - 21;
    for (int k = 0; k < width; k++) {
        q[t][k] = in[t * width + k];
        keys[t][k] = in[t + k];
    }
    __syncthreads();
    for (int other = 0; other < n - 5; other++) {
        float dot = 0;
        for (int k = 0; k < width; k++)
            dot += q[t][k] * keys[other][k];
        scores[t][other] = dot;
    }
    for (int k = 0; k < width; k++) {
        float sum = 0;
        for (int other = 0; other < n - 5; other++)
            sum += scores[t][other] * keys[other][k];
        out[t * width + k] = sum;
    }
}

// ---- Particles and points ----

KERNEL(bodies_as_float4, 128) {
    __shared__ float4 bodies[128];
    float pull = 0;
    for (int tile = 0; tile < n / 12; tile++) {
        bodies[t] = reinterpret_cast<const float4 *>(in)[tile * 128 + t];
        __syncthreads();
        for (int j = 0; j < blockDim.x; j++) {
            float dx = bodies[j].x - t, dy = bodies[j].y, dz = bodies[j].z;
            pull += bodies[j].w * rsqrtf(dx * dx + dy * dy + dz * dz + 1);
        }
        __syncthreads();
    }
    out[t] = pull;
}
KERNEL(points_as_float3, 128) {
    __shared__ float3 points[128];
    points[t] = make_float3(in[t], in[t + 1], in[t + 2]);
    __syncthreads();
    float nearest = 1e30f;
    for (int j = 0; j < 128; j++) {
        if (j == t)
            continue;
        float3 p = points[j];
        nearest = fminf(nearest, (p.x - t) * (p.x - t) + p.y * p.y + p.z * p.z);
    }
    out[t] = nearest;
}
KERNEL(nearest_centre, 128) {
    __shared__ float centres[40][4];
    __shared__ int members[40];
    for (int i = t; i < 160; i += 128)
        centres[i / 4][i % 4] = in[i];
    if (t < 40)
        members[t] = 0;
    __syncthreads();
    float least = 1e30f;
    int best = 0;
    for (int c = 0; c < n; c++) {
        float distance = 0;
        for (int k = 0; k < 4; k++)
            distance += fabsf(centres[c][k] - in[7 * t + k]);
        if (distance < least) {
            least = distance;
            best = c;
        }
    }
    atomicAdd(&members[best], 1);
    __syncthreads();
    out[t] = members[t % 40];
}
KERNEL(pixels_of_three_bytes, 128) {
    __shared__ uchar3 pixels[128];
    __shared__ uchar4 wide[128];
    pixels[t] = make_uchar3(in[t], in[t + 1], in[t + 2]);
    __syncthreads();
    uchar3 pixel = pixels[127 - t];
    wide[t].x = pixel.z;
    wide[t].y = pixel.y;
    wide[t].z = pixel.x;
    wide[t].w = 255;
    __syncthreads();
    out[t] = wide[t ^ 1].x + wide[t ^ 1].z;
}
KERNEL(butterflies, 128) {
    __shared__ float2 s[256];
    s[__brev(t) >> 24] = make_float2(in[t], 0);
    s[__brev(t + 128) >> 24] = make_float2(in[t + 128], 0);
    for (int half = 1; half < 256; half *= 2) {
        __syncthreads();
        int low = t / half * 2 * half + t % half;
        float sine, cosine;
        __sincosf(-3.14159f * (t % half) / half, &sine, &cosine);
        float2 a = s[low], b = s[low + half];
        float2 turned = make_float2(b.x * cosine - b.y * sine, b.x * sine + b.y * cosine);
        s[low] = make_float2(a.x + turned.x, a.y + turned.y);
        s[low + half] = make_float2(a.x - turned.x, a.y - turned.y);
    }
    __syncthreads();
    out[t] = s[t].x + s[t + 128].y;
}

// ---- Sorting, searching and tables ----

KERNEL(rank_sort, 128) {
    __shared__ int keys[128], sorted[128];
    keys[t] = in[t];
    __syncthreads();
    int rank = 0;
    for (int j = 0; j < 128; j++)
        rank += keys[j] < keys[t] || (keys[j] == keys[t] && j < t);
    sorted[rank] = keys[t];
    __syncthreads();
    out[t] = sorted[t];
}
KERNEL(odd_even_sort) {
    __shared__ int s[128];
    s[t] = in[t];
    s[t + 64] = in[t + 64];
    for (int pass = 0; pass < 128; pass++) {
        __syncthreads();
        int i = 2 * t + pass % 2;
        if (i < 127 && s[i] > s[i + 1]) {
            int kept = s[i];
            s[i] = s[i + 1];
            s[i + 1] = kept;
        }
    }
    __syncthreads();
    out[t] = s[t];
}
KERNEL(bitonic_with_partners, 128) {
    __shared__ float s[128];
    s[t] = in[t];
    __syncthreads();
    for (int size = 2; size <= 128; size *= 2)
        for (int step = size / 2; step; step /= 2) {
            int partner = t ^ step;
            if (partner > t && (t & size ? s[t] < s[partner] : s[t] > s[partner])) {
                float kept = s[t];
                s[t] = s[partner];
                s[partner] = kept;
            }
            __syncthreads();
        }
    out[t] = s[t];
}
KERNEL(insertion_sort_of_own_row) {
    __shared__ int s[THREADS][16];
    for (int i = 0; i < n - 21; i++) {
        int key = in[16 * t + i], j = i;
        for (; j > 0 && s[t][j - 1] > key; j--)
            s[t][j] = s[t][j - 1];
        s[t][j] = key;
    }
    out[t] = s[t][8];
}
KERNEL(merge_of_two_lists) {
    __shared__ int a[512], b[512];
    for (int i = t; i < 512; i += THREADS) {
        a[i] = 3 * i;
        b[i] = 2 * i + in[i] / 8;
    }
    __syncthreads();
    int i = 4 * t, j = 6 * t;
    for (int k = 0; k < 10; k++)
        out[10 * t + k] = a[i] <= b[j] ? a[i++] : b[j++];
}
KERNEL(checksum_by_table, 256) {
    __shared__ unsigned table[256];
    table[t] = t * 2654435761u;
    __syncthreads();
    unsigned sum = t;
    for (int k = 0; k < n; k++)
        sum = table[(sum ^ k) & 255] ^ sum >> 8;
    out[t] = sum;
}
KERNEL(find_a_word, 128) {
    __shared__ char text[256], word[40];
    text[t] = in[t] > 2;
    text[t + 128] = in[t + 128] > 2;
    if (t < 40)
        word[t] = 1;
    __syncthreads();
    int matches = 0;
    for (int k = 0; k < n; k++)
        matches += text[t + k] == word[k];
    out[t] = matches;
}
KERNEL(edit_distance, 32) {
    __shared__ int d[33][34];
    d[0][t + 1] = d[t + 1][0] = t + 1;
    if (t == 0)
        d[0][0] = 0;
    for (int diagonal = 0; diagonal < 63; diagonal++) {
        __syncthreads();
        int column = diagonal - t;
        if (column >= 0 && column < 32)
            d[t + 1][column + 1] =
                min(min(d[t][column + 1], d[t + 1][column]) + 1, d[t][column] + (in[t] != in[column + 50]));
    }
    out[t] = d[t + 1][32];
}
KERNEL(stack_for_each_thread) {
    __shared__ int stack[THREADS][16];
    int depth = 0, visited = 0;
    stack[t][depth++] = 1 + t % 5;
    while (depth) {
        int node = stack[t][--depth];
        visited++;
        if (node < 20) {
            stack[t][depth++] = 2 * node;
            stack[t][depth++] = 2 * node + 1;
        }
    }
    out[t] = visited;
}
KERNEL(private_counters, 128) {
    __shared__ unsigned short counts[128][16];
    for (int bin = 0; bin < 16; bin++)
        counts[t][bin] = 0;
    for (int i = t; i < 30 * n; i += blockDim.x)
        counts[t][(int)in[i]]++;
    __syncthreads();
    if (t < 16) {
        int sum = 0;
        for (int thread = 0; thread < 128; thread++)
            sum += counts[thread][t];
        out[t] = sum;
    }
}
KERNEL(compaction, 128) {
    __shared__ int count;
    __shared__ float kept[128];
    if (t == 0)
        count = 0;
    __syncthreads();
    if (in[t] > 4)
        kept[atomicAdd(&count, 1)] = 1;
    __syncthreads();
    for (int i = t; i < count; i += blockDim.x)
        out[i] = kept[i];
}
KERNEL(sparse_rows, 128) {
    __shared__ float vector[1024];
    __shared__ int starts[129];
    for (int i = t; i < 1024; i += 128)
        vector[i] = in[i];
    starts[t + 1] = 12 * t + 12 + in[t];
    if (t == 0)
        starts[0] = 0;
    __syncthreads();
    float sum = 0;
    for (int k = starts[t]; k < starts[t + 1]; k++)
        sum += vector[(int)in[k] * 91 + t % 8];
    out[t] = sum;
}
KERNEL(staged_by_asynchronous_copies, 128) {
    __shared__ float4 s[2][128];
    float sum = 0;
    __pipeline_memcpy_async(&s[0][t], in + 4 * t, 16);
    __pipeline_commit();
    for (int tile = 0; tile < n; tile++) {
        __pipeline_memcpy_async(&s[~tile & 1][t], in + 512 * (tile + 1) + 4 * t, 16);
        __pipeline_commit();
        __pipeline_wait_prior(1);
        __syncthreads();
        sum += s[tile & 1][t ^ 9].x * s[tile & 1][t ^ 9].w;
        __syncthreads();
    }
    __pipeline_wait_prior(0);
    out[t] = sum;
}
