// Asks cuRAND's host API for numbers on the device, and prints each status with some of them and their sum.
// A number after `~` went through the GPU's own logarithm or sine.
#include "../../cuda/programs/show.cuh"

#include <curand.h>
#include <vector>

void show(const char *question, curandStatus_t answer) { printf("%s: %d\n", question, answer); }

void *buffer;
enum { MOST = 300000 };

template <class T> void print(const char *name, curandStatus_t status, size_t count, const char *mark = "") {
  printf("%s %zu: %d", name, count, status);
  if (!status && count) {
    std::vector<T> values(count);
    cudaDeviceSynchronize();
    cudaMemcpy(values.data(), buffer, count * sizeof(T), cudaMemcpyDeviceToHost);
    double sum = 0;
    for (size_t i = 0; i < count; i++) sum += (double)values[i] * (1 + i % 7);
    for (double value : {(double)values[0], (double)values[count / 2], (double)values[count - 1], sum}) printf(" %s%.*g", mark, *mark ? 7 : 17, value);
  }
  printf("\n");
}

void draw(curandGenerator_t g, size_t n) {
  print<unsigned>("bits", curandGenerate(g, (unsigned *)buffer, n), n);
  print<float>("uniform", curandGenerateUniform(g, (float *)buffer, n), n);
  print<double>("uniform double", curandGenerateUniformDouble(g, (double *)buffer, n), n);
  print<float>("normal", curandGenerateNormal(g, (float *)buffer, n, 10, 2), n, "~");
  print<double>("normal double", curandGenerateNormalDouble(g, (double *)buffer, n, 10, 2), n, "~");
  print<float>("log normal", curandGenerateLogNormal(g, (float *)buffer, n, 1, 0.5f), n, "~");
  print<double>("log normal double", curandGenerateLogNormalDouble(g, (double *)buffer, n, 1, 0.5), n, "~");
  print<unsigned long long>("long bits", curandGenerateLongLong(g, (unsigned long long *)buffer, n), n);
}

template <curandRngType_t TYPE> void sequences() {
  cudaMalloc(&buffer, MOST * 8);
  curandGenerator_t g;
  SHOW(curandCreateGenerator(&g, TYPE));
  draw(g, 10);
  SHOW(curandSetPseudoRandomGeneratorSeed(g, 1234));
  for (size_t count : {0, 7, 4098, (int)MOST, 6}) draw(g, count);
  SHOW(curandSetGeneratorOffset(g, 100003));
  draw(g, 5000);
  SHOW(curandSetPseudoRandomGeneratorSeed(g, 0x123456789abcdef));
  SHOW(curandGenerateSeeds(g));
  draw(g, 100);
  for (int ordering : {100, 101, 102, 103, 201, 7, 104}) {
    printf("ordering %d: %d\n", ordering, curandSetGeneratorOrdering(g, (curandOrdering_t)ordering));
    if (ordering != 104) print<unsigned>("bits", curandGenerate(g, (unsigned *)buffer, MOST), MOST);
  }
  SHOW(curandSetQuasiRandomGeneratorDimensions(g, 2));
  SHOW(curandDestroyGenerator(g));
  curandCreateGenerator(&g, TYPE);
  for (double lambda : {0.5, 30.0, 5000.0, 1e6, 0.0, -1.0})
    print<unsigned>("poisson", curandGeneratePoisson(g, (unsigned *)buffer, 1000, lambda), 1000, lambda > 1000 ? "~" : "");
}

// For one that is slow to seed.
template <curandRngType_t TYPE> void briefly() {
  cudaMalloc(&buffer, MOST * 8);
  curandGenerator_t g;
  SHOW(curandCreateGenerator(&g, TYPE));
  draw(g, 5000);
}

template <curandRngType_t TYPE> void graphs() {
  cudaMalloc(&buffer, MOST * 8);
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  curandGenerator_t g;
  curandCreateGenerator(&g, TYPE);
  SHOW(curandSetStream(g, stream));
  print<float>("before", curandGenerateUniform(g, (float *)buffer, 1 << 18), 1 << 18);
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  SHOW(curandGenerateUniform(g, (float *)buffer, 1 << 18));
  SHOW(cudaStreamEndCapture(stream, &graph));
  cudaGraphInstantiate(&executable, graph, 0);
  for (int i = 0; i < 3; i++) print<float>("replay", (curandStatus_t)cudaGraphLaunch(executable, stream), 1 << 18);
  print<float>("after", curandGenerateUniform(g, (float *)buffer, 1 << 18), 1 << 18);
}

void mistakes() {
  curandGenerator_t g;
  int version = 0;
  float host[4];
  SHOW(curandGetVersion(&version)), VALUE(version >= 10300);
  SHOW(curandCreateGenerator(&g, (curandRngType_t)7));
  SHOW(curandSetStream(nullptr, 0));
  SHOW(curandSetPseudoRandomGeneratorSeed(nullptr, 1));
  SHOW(curandGenerateUniform(nullptr, host, 4));
  SHOW(curandDestroyGenerator(nullptr));
  SHOW(curandCreateGeneratorHost(&g, CURAND_RNG_PSEUDO_DEFAULT));
  SHOW(curandGenerateUniform(g, host, 4));
  printf("on the host: %.9g %.9g\n", host[0], host[3]);
  SHOW(curandDestroyGenerator(g));
  curandDirectionVectors32_t *vectors;
  curandDirectionVectors64_t *long_vectors;
  unsigned *constants;
  unsigned long long *long_constants;
  SHOW(curandGetProperty(MAJOR_VERSION, &version)), VALUE(version);
  SHOW(curandGetDirectionVectors32(&vectors, CURAND_DIRECTION_VECTORS_32_JOEKUO6)), VALUE(vectors[5][7]);
  SHOW(curandGetDirectionVectors64(&long_vectors, CURAND_DIRECTION_VECTORS_64_JOEKUO6)), VALUE(long_vectors[5][7]);
  SHOW(curandGetScrambleConstants32(&constants)), VALUE(constants[3]);
  SHOW(curandGetScrambleConstants64(&long_constants)), VALUE(long_constants[3]);
}

int main(int argc, char **argv) {
  const Topic topics[] = {{"xorwow", sequences<CURAND_RNG_PSEUDO_DEFAULT>}, {"philox", sequences<CURAND_RNG_PSEUDO_PHILOX4_32_10>},
                          {"mrg", briefly<CURAND_RNG_PSEUDO_MRG32K3A>}, {"sobol", sequences<CURAND_RNG_QUASI_SOBOL32>},
                          {"sobol64", sequences<CURAND_RNG_QUASI_SCRAMBLED_SOBOL64>},
                          {"xorwow_graphs", graphs<CURAND_RNG_PSEUDO_DEFAULT>}, {"philox_graphs", graphs<CURAND_RNG_PSEUDO_PHILOX4_32_10>}, {"mistakes", mistakes}};
  return ask_topic(topics, argc, argv);
}
