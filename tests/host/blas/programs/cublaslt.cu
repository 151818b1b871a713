// Asks cuBLASLt questions, good and bad, and prints each status with a digest of what the call wrote.
// A number after `~` is rounded in cuBLAS's own way.
#include "buffers.cuh"

#include <cmath>
#include <cublasLt.h>

void show(const char *question, cublasStatus_t answer) { printf("%s: %s\n", question, cublasLtGetStatusName(answer)); }

template <class Descriptor, class Name> void list_attributes(const char *kind, Descriptor descriptor, std::initializer_list<int> names,
    cublasStatus_t (*get)(Descriptor, Name, void *, size_t, size_t *), cublasStatus_t (*set)(Descriptor, Name, const void *, size_t)) {
  for (int number : names) {
    Name name = (Name)number;
    size_t size = 0, written = 0;
    long long value[2] = {};
    int status = get(descriptor, name, nullptr, 0, &size);
    printf("%s %d: %d, %zu bytes", kind, number, status, size);
    size = size ? size : 4;
    printf(", get %d", get(descriptor, name, value, size, &written));
    printf(" %llx %zu, set %d", value[0], written, set(descriptor, name, value, size));
    printf(", too large %d %d", get(descriptor, name, value, size + 1, &written), set(descriptor, name, value, size + 1));
    printf(", no buffer %d %d", get(descriptor, name, nullptr, size, &written), set(descriptor, name, nullptr, size));
    printf(", no size %d %d", get(descriptor, name, value, 0, nullptr), get(descriptor, name, value, size, nullptr));
    value[0] = 77;
    printf(", odd value %d", set(descriptor, name, value, size));
    value[0] = 0;
    get(descriptor, name, value, size, &written);
    printf(" %lld\n", value[0]);
  }
}

void descriptors() {
  cublasLtHandle_t light;
  SHOW(cublasLtCreate(&light));
  VALUE(cublasLtGetVersion() >= 120000), VALUE(cublasLtGetCudartVersion() >= 12000);
  int number;
  SHOW(cublasLtGetProperty(MAJOR_VERSION, &number)), VALUE(number >= 12);
  printf("%s\n", cublasLtGetStatusString(CUBLAS_STATUS_NOT_SUPPORTED));
  cublasLtMatrixLayout_t layout;
  cublasLtMatmulDesc_t matmul;
  cublasLtMatmulPreference_t preference;
  SHOW(cublasLtMatrixLayoutCreate(&layout, CUDA_R_16F, 5, 6, 2));
  SHOW(cublasLtMatrixLayoutCreate(&layout, (cudaDataType)77, 5, 6, -1));
  SHOW(cublasLtMatrixLayoutCreate(&layout, CUDA_R_16F, 5, 6, 7));
  SHOW(cublasLtMatmulDescCreate(&matmul, (cublasComputeType_t)99, (cudaDataType)77));
  SHOW(cublasLtMatmulDescCreate(&matmul, CUBLAS_COMPUTE_32F, CUDA_R_64F));
  SHOW(cublasLtMatmulPreferenceCreate(&preference));
  list_attributes("layout", layout, {0, 1, 2, 3, 4, 5, 6, 7, 8, 77}, cublasLtMatrixLayoutGetAttribute, cublasLtMatrixLayoutSetAttribute);
  list_attributes("matmul", matmul, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 31, 32, 33, 34, 35, 36, 37, 77},
                  cublasLtMatmulDescGetAttribute, cublasLtMatmulDescSetAttribute);
  list_attributes("preference", preference, {0, 1, 2, 3, 5, 6, 7, 8, 9, 12, 77}, cublasLtMatmulPreferenceGetAttribute, cublasLtMatmulPreferenceSetAttribute);
  SHOW(cublasLtMatmulDescSetAttribute(nullptr, CUBLASLT_MATMUL_DESC_TRANSA, &number, 4));
  cublasLtMatmulDescOpaque_t own;
  cublasLtMatrixLayoutOpaque_t own_layout;
  cublasLtMatmulPreferenceOpaque_t own_preference;
  SHOW(cublasLtMatmulDescInit(&own, CUBLAS_COMPUTE_32F, CUDA_R_32F));
  SHOW(cublasLtMatmulDescInit_internal(&own, 8, CUBLAS_COMPUTE_32F, CUDA_R_32F));
  SHOW(cublasLtMatrixLayoutInit(&own_layout, CUDA_R_32F, 1, 1, 1));
  SHOW(cublasLtMatmulPreferenceInit(&own_preference));
  SHOW(cublasLtMatrixLayoutDestroy(layout)), SHOW(cublasLtMatrixLayoutDestroy(nullptr));
  SHOW(cublasLtMatmulDescDestroy(matmul)), SHOW(cublasLtMatmulDescDestroy(nullptr));
  SHOW(cublasLtMatmulPreferenceDestroy(preference)), SHOW(cublasLtMatmulPreferenceDestroy(nullptr));
  SHOW(cublasLtDestroy(light)), SHOW(cublasLtDestroy(nullptr));
}

enum { M = 32, N = 16, K = 48, LD = 64, STRIDE = 4096, ELEMENTS = 3 * STRIDE, WORKSPACE = 1 << 22 };

// A good product, which a question changes before it is asked.
struct Matmul {
  cublasLtHandle_t light;
  cublasLtMatmulDescOpaque_t description;
  cublasLtMatrixLayoutOpaque_t layouts[4];
  cublasLtMatmulDesc_t operation = &description;
  cublasLtMatrixLayout_t a = layouts, b = layouts + 1, c = layouts + 2, d = layouts + 3;
  Buffer A, B, C, D, bias, aux, scalars;
  Scalar alpha_value, beta_value;
  const void *alpha = alpha_value.bytes, *beta = beta_value.bytes, *c_data = C.at();
  void *d_data = D.at();
  int wanted = 1;
  bool rounds = false;

  Matmul(cudaDataType in, cudaDataType out, int compute, cudaDataType scale, bool turn_a = true, bool turn_b = false, cudaDataType bias_type = (cudaDataType)-1)
      : A(in, ELEMENTS, 1), B(in, ELEMENTS, 2), C(out, ELEMENTS, 3), D(out, ELEMENTS, 4), bias(bias_type == -1 ? out : bias_type, 256, 5), aux(out, ELEMENTS, 6),
        scalars(scale, 256, 7), alpha_value(scale, scale == CUDA_R_32I ? 2 : 0.125), beta_value(scale, -1) {
    static cublasLtHandle_t shared;
    if (!shared) cublasLtCreate(&shared);
    light = shared;
    cublasLtMatmulDescInit(operation, (cublasComputeType_t)compute, scale);
    set(CUBLASLT_MATMUL_DESC_TRANSA, (int)turn_a), set(CUBLASLT_MATMUL_DESC_TRANSB, (int)turn_b);
    if (bias_type != -1) set(CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, bias_type);
    cublasLtMatrixLayoutInit(a, in, turn_a ? K : M, turn_a ? M : K, LD), cublasLtMatrixLayoutInit(b, in, turn_b ? N : K, turn_b ? K : N, LD);
    cublasLtMatrixLayoutInit(c, out, M, N, LD), cublasLtMatrixLayoutInit(d, out, M, N, LD);
  }
  template <class T> void set(cublasLtMatmulDescAttributes_t name, T value) { cublasLtMatmulDescSetAttribute(operation, name, &value, sizeof value); }
  template <class T> void set(cublasLtMatrixLayout_t layout, cublasLtMatrixLayoutAttribute_t name, T value) {
    cublasLtMatrixLayoutSetAttribute(layout, name, &value, sizeof value);
  }
  void batch(int count) {
    for (auto layout : {a, b, c, d}) set(layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, count), set(layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, (int64_t)STRIDE);
  }
  void by_rows(std::initializer_list<cublasLtMatrixLayout_t> some) {
    for (auto layout : some) set(layout, CUBLASLT_MATRIX_LAYOUT_ORDER, CUBLASLT_ORDER_ROW);
  }
  void epilogue(int kind) {
    rounds = kind & (32 | 64);
    set(CUBLASLT_MATMUL_DESC_EPILOGUE, kind);
    if (kind & (4 | 16 | 256 | 512)) set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias.at());
    if (kind & 128) set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, aux.at()), set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD, (int64_t)128);
    is_masked = kind & 128 && kind & (2 | 8);
  }
  bool is_masked = false;

  // Only the first M bits of each column of a mask have a meaning.
  long long mask_digest() {
    unsigned words[4 * N];
    cudaMemcpy(words, aux.at(), sizeof words, cudaMemcpyDeviceToHost);
    long long sum = 0;
    for (int column = 0; column < N; column++) sum += (long long)words[4 * column] * (column + 1);
    return sum;
  }
  // The heuristic's status and whether it found anything; then the product's, with what it found or with no algorithm.
  void ask() {
    static Buffer *workspace = new Buffer(CUDA_R_8I, WORKSPACE, 0);
    cublasLtMatmulPreferenceOpaque_t preference;
    size_t size = WORKSPACE;
    cublasLtMatmulPreferenceInit(&preference);
    cublasLtMatmulPreferenceSetAttribute(&preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &size, sizeof size);
    cublasLtMatmulHeuristicResult_t found[4];
    int count = 0, status = cublasLtMatmulAlgoGetHeuristic(light, operation, a, b, c, d, &preference, wanted, found, &count);
    bool has = !status && count && !found[0].state;
    printf(" %d%s/", status, has ? "" : "-");
    status = cublasLtMatmul(light, operation, alpha, A.at(), a, B.at(), b, beta, c_data, c, d_data, d, has ? &found[0].algo : nullptr, workspace->at(), size, 0);
    if (status) printf("e%d", status);
    else if (rounds) printf("~%.7g,~%.7g,%.9g", magnitude(D), magnitude(bias), aux.digest());
    else printf("%.9g,%.9g,%.12g", C.digest() + D.digest(), bias.digest(), is_masked ? (double)mask_digest() : aux.digest());
  }
  // As a digest, but without cancellation, so that it can be compared within a relative bound.
  static double magnitude(const Buffer &buffer) {
    double sum = 0;
    size_t index = 0;
    std::vector<double> values = buffer.values();
    for (int column = 0; column < (buffer.count > 256 ? N : 1); column++)
      for (int row = 0; row < M; row++) sum += std::fabs(values[column * LD + row] + 0.5) * (double)(1 + index++ * 37 % 101);
    return sum;
  }
};

void types() {
  for (cudaDataType in : TYPES)
    for (cudaDataType out : TYPES)
      for (cudaDataType scale : {CUDA_R_16F, CUDA_R_32F, CUDA_R_64F, CUDA_R_32I}) {
        printf("%s to %s by %s:", type_name(in), type_name(out), type_name(scale));
        // With the fast compute types, cuBLASLt accepts any result for floats and writes nonsense.
        for (int compute : {64, 65, 68, 69, 70, 71, 72, 73, 74, 75, 77})
          if (compute < 74 || in != CUDA_R_32F || out == in) Matmul(in, out, compute, scale).ask();
        printf("\n");
      }
}

const struct Kind { cudaDataType in, out; int compute; cudaDataType scale; } KINDS[] = {
    {CUDA_R_32F, CUDA_R_32F, 68, CUDA_R_32F}, {CUDA_R_32F, CUDA_R_32F, 77, CUDA_R_32F}, {CUDA_R_16F, CUDA_R_16F, 68, CUDA_R_32F},
    {CUDA_R_16BF, CUDA_R_16BF, 68, CUDA_R_32F}, {CUDA_R_16BF, CUDA_R_32F, 68, CUDA_R_32F}, {CUDA_R_16F, CUDA_R_16F, 64, CUDA_R_16F},
    {CUDA_R_64F, CUDA_R_64F, 70, CUDA_R_64F}, {CUDA_R_8I, CUDA_R_32I, 72, CUDA_R_32I}, {CUDA_R_8I, CUDA_R_8I, 72, CUDA_R_32F}};

template <int FIRST, int END> void epilogues() {
  for (const Kind *kind = KINDS + FIRST; kind < KINDS + END; kind++)
    for (int epilogue : {1, 2, 130, 4, 6, 134, 136, 152, 32, 160, 36, 164, 192, 208, 256, 512}) {
      if (kind->out == CUDA_R_8I && epilogue & (32 | 128)) continue; // Warpgrind refuses these
      printf("%s to %s in %d, epilogue %d:", type_name(kind->in), type_name(kind->out), kind->compute, epilogue);
      for (int turn = 0; turn < 4; turn++) {
        Matmul matmul(kind->in, kind->out, kind->compute, kind->scale, turn & 1, turn & 2, kind->out == CUDA_R_8I ? CUDA_R_32F : (cudaDataType)-1);
        matmul.epilogue(epilogue), matmul.ask();
      }
      printf("\n");
    }
}

#define ASK(...) ask(#__VA_ARGS__, [](Matmul &m) { __VA_ARGS__; })
#define LAYOUT(name) CUBLASLT_MATRIX_LAYOUT_##name
#define MATMUL(name) CUBLASLT_MATMUL_DESC_##name

void ask(const char *question, void (*change)(Matmul &)) {
  printf("%s:", question);
  for (cudaDataType type : {CUDA_R_32F, CUDA_R_16BF}) {
    Matmul matmul(type, type, CUBLAS_COMPUTE_32F, CUDA_R_32F);
    change(matmul), matmul.ask();
  }
  printf("\n");
}

void layouts() {
  ASK(m.d_data = m.C.at());
  ASK(m.by_rows({m.a, m.b, m.c, m.d}));
  ASK(m.by_rows({m.a}));
  ASK(m.by_rows({m.b}));
  ASK(m.by_rows({m.c, m.d}));
  ASK(m.by_rows({m.d}));
  ASK(m.by_rows({m.a, m.b, m.c, m.d}), m.epilogue(4));
  ASK(m.by_rows({m.a, m.b, m.c, m.d}), m.epilogue(2));
  ASK(m.by_rows({m.a, m.b}), m.epilogue(4));
  ASK(m.set(m.c, LAYOUT(LD), (int64_t)40));
  ASK(m.batch(3));
  ASK(m.batch(3), m.set(m.a, LAYOUT(STRIDED_BATCH_OFFSET), (int64_t)0));
  ASK(m.batch(3), m.epilogue(4));
  ASK(m.batch(3), m.epilogue(4), m.set(MATMUL(BIAS_BATCH_STRIDE), (int64_t)64));
  ASK(m.batch(3), m.epilogue(160), m.set(MATMUL(EPILOGUE_AUX_BATCH_STRIDE), (int64_t)STRIDE));
  ASK(m.batch(3), m.set(m.a, LAYOUT(BATCH_COUNT), 1));
  ASK(m.batch(3), m.set(m.b, LAYOUT(BATCH_COUNT), 2));
  ASK(m.batch(0));
  ASK(m.batch(-1));
  ASK(m.set(MATMUL(POINTER_MODE), 1), m.alpha = m.scalars.at(), m.beta = m.scalars.at(64));
  ASK(m.set(MATMUL(POINTER_MODE), 2), m.alpha = m.scalars.at(), m.beta = m.scalars.at(64));
  ASK(m.set(MATMUL(POINTER_MODE), 3), m.alpha = m.scalars.at());
  ASK(m.set(MATMUL(POINTER_MODE), 4), m.alpha = m.scalars.at());
  ASK(m.set(MATMUL(POINTER_MODE), 4), m.alpha = m.scalars.at(), m.batch(3), m.set(MATMUL(ALPHA_VECTOR_BATCH_STRIDE), (int64_t)64));
  ASK(m.set(m.a, LAYOUT(ROWS), 0ull), m.set(m.b, LAYOUT(ROWS), 0ull));
  ASK(m.set(m.a, LAYOUT(COLS), 0ull), m.set(m.c, LAYOUT(ROWS), 0ull), m.set(m.d, LAYOUT(ROWS), 0ull));
  ASK(m.set(m.a, LAYOUT(ROWS), 47ull), m.set(m.b, LAYOUT(ROWS), 47ull), m.set(m.a, LAYOUT(LD), (int64_t)49));
  ASK(m.beta_value = Scalar(CUDA_R_32F, 0), m.c_data = nullptr);
  ASK(m.wanted = 4);
  ASK(m.batch(3), m.epilogue(256), m.set(MATMUL(TRANSA), 0), m.set(m.a, LAYOUT(ROWS), 32ull), m.set(m.a, LAYOUT(COLS), 48ull), m.set(MATMUL(BIAS_BATCH_STRIDE), (int64_t)64));
  for (int mode : {2, 3, 4}) {
    Matmul m(CUDA_R_8I, CUDA_R_8I, CUBLAS_COMPUTE_32I, CUDA_R_32F);
    printf("8-bit integers in pointer mode %d:", mode);
    m.set(MATMUL(POINTER_MODE), mode), m.alpha = m.scalars.at();
    if (mode == 2) m.beta = m.scalars.at(64);
    m.ask(), printf("\n");
  }
  for (cudaDataType out : {CUDA_R_16F, CUDA_R_16BF, CUDA_R_32F}) {
    printf("biases for %s:", type_name(out));
    for (cudaDataType bias : {CUDA_R_16F, CUDA_R_16BF, CUDA_R_32F}) {
      Matmul matmul(out, out, CUBLAS_COMPUTE_32F, CUDA_R_32F, true, false, bias);
      matmul.epilogue(4), matmul.ask();
    }
    printf("\n");
  }
}

void mistakes() {
  ASK(m.wanted = 0);
  ASK(m.light = nullptr);
  ASK(m.set(m.a, LAYOUT(ROWS), 40ull));
  ASK(m.set(m.a, LAYOUT(COLS), 24ull));
  ASK(m.set(m.b, LAYOUT(COLS), 8ull));
  ASK(m.set(m.c, LAYOUT(ROWS), 24ull));
  ASK(m.set(m.d, LAYOUT(COLS), 8ull));
  ASK(m.set(m.a, LAYOUT(LD), (int64_t)40));
  ASK(m.set(m.b, LAYOUT(LD), (int64_t)40));
  ASK(m.set(m.c, LAYOUT(LD), (int64_t)24));
  ASK(m.set(m.d, LAYOUT(LD), (int64_t)24));
  ASK(m.set(m.a, LAYOUT(ORDER), 77));
  ASK(m.set(m.a, LAYOUT(TYPE), 77));
  ASK(m.set(m.b, LAYOUT(TYPE), CUDA_R_16F));
  ASK(m.set(m.c, LAYOUT(TYPE), CUDA_R_16F));
  ASK(m.set(MATMUL(TRANSA), 9));
  ASK(m.set(MATMUL(TRANSC), 1));
  ASK(m.set(MATMUL(POINTER_MODE), 9));
  ASK(m.set(MATMUL(A_SCALE_POINTER), m.scalars.at()));
  ASK(m.set(MATMUL(AMAX_D_POINTER), m.scalars.at()));
  ASK(m.set(m.c, LAYOUT(LD), (int64_t)40), m.d_data = m.C.at());
  ASK(m.epilogue(160), m.set(MATMUL(EPILOGUE_AUX_LD), (int64_t)24));
}

void missing() {
  ASK(m.epilogue(4), m.set(MATMUL(BIAS_POINTER), nullptr));
  ASK(m.epilogue(160), m.set(MATMUL(EPILOGUE_AUX_POINTER), nullptr));
  ASK(m.d_data = nullptr);
  ASK(m.c_data = nullptr);
  ASK(m.beta_value = Scalar(CUDA_R_32F, 0), m.c_data = nullptr, m.c = nullptr);
  ASK(m.set(MATMUL(FILL_MODE), 0));
  ASK(m.set(MATMUL(BIAS_POINTER), m.C.at()));
}

void lists() {
  Matmul m(CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F, CUDA_R_32F);
  Buffer pointers(CUDA_R_64F, 8, 0);
  void *list[] = {m.A.at(STRIDE), m.A.at(), m.B.at(), m.B.at(STRIDE), m.C.at(STRIDE), m.C.at(), m.D.at(), m.D.at(2 * STRIDE)};
  cudaMemcpy(pointers.at(), list, sizeof list, cudaMemcpyHostToDevice);
  for (auto layout : {m.a, m.b, m.c, m.d}) m.set(layout, LAYOUT(BATCH_COUNT), 2), m.set(layout, (cublasLtMatrixLayoutAttribute_t)8, 1);
  cublasLtMatmulPreferenceOpaque_t preference;
  cublasLtMatmulPreferenceInit(&preference);
  cublasLtMatmulHeuristicResult_t found, checked;
  int count;
  SHOW(cublasLtMatmulAlgoGetHeuristic(m.light, m.operation, m.a, m.b, m.c, m.d, &preference, 1, &found, &count)), VALUE(count);
  SHOW(cublasLtMatmulAlgoCheck(m.light, m.operation, m.a, m.b, m.c, m.d, &found.algo, &checked)), VALUE(checked.state);
  SHOW(cublasLtMatmul(m.light, m.operation, m.alpha, pointers.at(0), m.a, pointers.at(2), m.b, m.beta, pointers.at(4), m.c, pointers.at(6), m.d, &found.algo, nullptr, 0, 0));
  VALUE(8 * m.D.digest());
  SHOW(cublasLtMatmulAlgoCheck(m.light, m.operation, m.b, m.a, m.c, m.d, &found.algo, &checked));
}

int main(int argc, char **argv) {
  const Topic topics[] = {{"descriptors", descriptors}, {"types", types}, {"float_epilogues", epilogues<0, 2>}, {"half_epilogues", epilogues<2, 6>},
                          {"other_epilogues", epilogues<6, 9>}, {"layouts", layouts}, {"mistakes", mistakes}, {"missing", missing}, {"lists", lists}};
  return ask_topic(topics, argc, argv);
}
