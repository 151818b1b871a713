// Mistakes around cuBLAS and cuRAND, one for each topic, and a few correct uses that look like them.
#include "../../cuda/programs/show.cuh"

#include <cublas_v2.h>
#include <curand.h>
#include <dlfcn.h>
#include <mma.h>

enum { N = 16, BYTES = N * N * sizeof(float) };
const cublasOperation_t PLAIN = CUBLAS_OP_N;
const float one = 1, zero = 0;
cublasHandle_t handle;
cudaStream_t other;
float *a, *c, host[N * N];

__global__ void fill(float *values, float value) { values[threadIdx.x] = value; }
__global__ void fill_lower(float *values) {
  if (threadIdx.x % N >= threadIdx.x / N) values[threadIdx.x] = 1;
}
__global__ void count_positive(const float *values, float *count) {
  if (values[threadIdx.x] > 0) atomicAdd(count, 1);
}

float *fresh() {
  float *values;
  cudaMalloc(&values, BYTES);
  return values;
}

void show_last(const float *values) {
  cudaMemcpy(host, values, BYTES, cudaMemcpyDeviceToHost);
  printf("%g\n", host[N * N - 1]);
}

void square(const float *from, const float *beta, float *to, int lda = N) {
  cublasSgemm(handle, PLAIN, PLAIN, N, N, N, &one, from, lda, from, N, beta, to, N); // the product
}

void unwritten_result() { square(a, &zero, c), count_positive<<<1, N * N>>>(c, a + N * N - 1), show_last(a); }
void unwritten_input() { square(fresh(), &zero, c); }
void unwritten_addend() { square(a, &one, c); }
void unwritten_triangle() {
  float *lower = fresh();
  fill_lower<<<1, N * N>>>(lower);
  cublasStrsm(handle, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_LOWER, PLAIN, CUBLAS_DIAG_NON_UNIT, N, N, &one, lower, N, a, N);
  show_last(a);
}
void overrun() { square(a, &zero, c, N + 1); }
void in_place() { square(a, &zero, a); }
void halves_in_batches(long long stride) {
  cublasSgemmStridedBatched(handle, PLAIN, PLAIN, N / 2, N, N, &one, a, N, N / 2, a, N, 0, &zero, c, N, stride, 2); // the batches
}
void overlapping_batches() { halves_in_batches(N / 2 - 1); }
void interleaved_batches() { halves_in_batches(N / 2), show_last(c); }
void factor_on_device() { square(a, a, c); }
void destroyed_stream() { cublasSetStream(handle, other), cudaStreamDestroy(other), square(a, &zero, c); }
void host_pointer() { square(host, &zero, c); }
void freed() { cudaFree(a), square(a, &zero, c); }
void other_stream() {
  cudaMemsetAsync(a, 0, BYTES, other);
  square(a, &zero, c);
  cudaDeviceSynchronize();
}
void same_stream() {
  cublasSetStream(handle, other);
  cudaMemsetAsync(a, 0, BYTES, other);
  square(a, &zero, c);
  cudaDeviceSynchronize();
  show_last(c);
}
// Each product comes again, with and without a change to what it touched.
void repeats() {
  float two = 2;
  auto again = [](const float *beta) { square(a, beta, c), square(a, beta, c), show_last(c); };
  again(&zero);
  fill<<<1, N * N>>>(a, 2), again(&zero);
  cudaMemset(c, 0, BYTES), again(&zero);
  cublasSscal(handle, N * N, &two, a, 1), again(&zero);
  again(&one);
  again(&zero);
}
enum { DEPTH = 256 };
__global__ void fill_unevenly(half *values) { values[blockIdx.x * DEPTH + threadIdx.x] = sinf(blockIdx.x * DEPTH + threadIdx.x); }
__global__ void gram(const half *rows, float *product) {
  using namespace nvcuda::wmma;
  fragment<matrix_a, N, N, N, half, row_major> left;
  fragment<matrix_b, N, N, N, half, col_major> right;
  fragment<accumulator, N, N, N, float> sums;
  fill_fragment(sums, 0);
  for (int k = 0; k < DEPTH; k += N) {
    load_matrix_sync(left, rows + k, DEPTH), load_matrix_sync(right, rows + k, DEPTH);
    mma_sync(sums, left, right, sums);
  }
  store_matrix_sync(product, sums, N, mem_col_major);
}
void same_bits() {
  half *rows;
  float own[N * N];
  cudaMalloc(&rows, N * DEPTH * sizeof(half));
  fill_unevenly<<<N, DEPTH>>>(rows), gram<<<1, 32>>>(rows, a);
  cublasSgemmEx(handle, CUBLAS_OP_T, PLAIN, N, N, DEPTH, &one, rows, CUDA_R_16F, DEPTH, rows, CUDA_R_16F, DEPTH, &zero, c, CUDA_R_32F, N);
  cudaMemcpy(own, a, BYTES, cudaMemcpyDeviceToHost), cudaMemcpy(host, c, BYTES, cudaMemcpyDeviceToHost);
  puts(memcmp(own, host, BYTES) ? "different" : "same");
}
void bad_argument() { square(a, &zero, c, N - 1); }
void complex() { cublasCscal(handle, 1, (const cuComplex *)host, (cuComplex *)a, 1); }
void complex_type() { cublasGemmEx(handle, PLAIN, PLAIN, 2, 2, 2, host, a, CUDA_C_32F, 2, a, CUDA_C_32F, 2, host, c, CUDA_C_32F, 2, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT); }
void only_vectors() { cublasSscal(handle, N * N, &zero, a, 1), show_last(a); }

void draw(size_t count, curandRngType_t type = CURAND_RNG_PSEUDO_DEFAULT) {
  curandGenerator_t generator;
  curandCreateGenerator(&generator, type);
  curandGenerateUniform(generator, c, count); // the numbers
}
void random_input() { draw(N * N), fill<<<1, 1>>>(a, 0), count_positive<<<1, N * N>>>(c, a), cudaMemcpy(host, a, 4, cudaMemcpyDeviceToHost), printf("%g\n", *host); }
void random_overrun() { draw(N * N + 1); }
void twister() { draw(1, CURAND_RNG_PSEUDO_MT19937); }

// A BLAS of the program's own, which nothing may call.
extern "C" void cblas_sgemm() { puts("the program's"); }
extern "C" void *blas_memory_alloc(int) { return puts("the program's"), nullptr; }

void by_handle() {
  auto scale = (decltype(&cublasSscal))dlsym(dlopen("libcublas.so.13", RTLD_NOW), "cublasSscal_v2");
  float two = 2;
  scale(handle, N * N, &two, a, 1), show_last(a);
}

int main(int argc, char **argv) {
  cublasCreate(&handle);
  cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking);
  a = fresh(), c = fresh();
  if (argc > 2)
    cudaMemset(a, 0, BYTES);
  else
    fill<<<1, N * N>>>(a, 1);
  cudaDeviceSynchronize();
#define TOPIC(name) {#name, name}
  const Topic topics[] = {TOPIC(unwritten_result), TOPIC(unwritten_input), TOPIC(unwritten_addend), TOPIC(unwritten_triangle), TOPIC(overrun),
                          TOPIC(host_pointer), TOPIC(freed), TOPIC(other_stream), TOPIC(same_stream), TOPIC(bad_argument), TOPIC(complex),
                          TOPIC(complex_type), TOPIC(only_vectors), TOPIC(random_input), TOPIC(random_overrun), TOPIC(twister), TOPIC(by_handle),
                          TOPIC(repeats), TOPIC(same_bits), TOPIC(in_place), TOPIC(overlapping_batches), TOPIC(interleaved_batches),
                          TOPIC(factor_on_device), TOPIC(destroyed_stream)};
  return ask_topic(topics, argc, argv);
}
