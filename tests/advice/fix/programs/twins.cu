// Two members of one type, of which only the first has conflicts. A pad lengthens both.
#include "../../../cases/harness.cuh"

struct Tile {
  float cells[32][32];
};
struct Twins {
  Tile first, second;
};

__global__ void twins(float *out) {
  __shared__ Twins tiles;
  int x = threadIdx.x, y = threadIdx.y;
  tiles.first.cells[y][x] = x;
  tiles.second.cells[y][x] = 2 * y;
  __syncthreads();
  out[y * 32 + x] = tiles.first.cells[x][y] + tiles.second.cells[y][x];
}

int main() {
  float *out = input<float>(1024, 1);
  twins<<<1, dim3(32, 32)>>>(out);
  print_checksum(out, 1024);
}
