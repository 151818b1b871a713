#pragma once

namespace tiles {

// Transposes one square of a matrix.
template <class T, int Side> __global__ void transpose(const T *in, T *out) {
	__shared__ T square[Side][Side];
	square[threadIdx.y][threadIdx.x] = in[threadIdx.y * Side + threadIdx.x];
	__syncthreads();
	out[threadIdx.y * Side + threadIdx.x] = square[threadIdx.x][threadIdx.y];
}

} // namespace tiles
