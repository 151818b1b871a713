// Asks cuBLAS questions, good and bad, and prints each status with a digest of what the call wrote.
// A number after `~` is rounded in cuBLAS's own way.
#include "buffers.cuh"

#include <cmath>
#include <cublas_v2.h>
#include <functional>
#include <string>

void show(const char *question, cublasStatus_t answer) { printf("%s: %s\n", question, cublasGetStatusName(answer)); }

cublasHandle_t new_handle() {
  cublasHandle_t handle;
  cublasCreate(&handle);
  return handle;
}

void handles() {
  for (int status : {0, 1, 3, 7, 8, 11, 13, 14, 15, 16, 2})
    printf("%s: %s\n", cublasGetStatusName((cublasStatus_t)status), cublasGetStatusString((cublasStatus_t)status));
  cublasHandle_t h;
  SHOW(cublasCreate(&h));
  int number = 0;
  SHOW(cublasGetVersion(h, &number)), VALUE(number >= 120000);
  SHOW(cublasGetVersion(nullptr, &number));
  SHOW(cublasGetVersion(h, nullptr));
  SHOW(cublasGetProperty(MAJOR_VERSION, &number)), VALUE(number >= 12);
  SHOW(cublasGetProperty((libraryPropertyType)9, &number));
  VALUE(cublasGetCudartVersion() >= 12000);
  cudaStream_t stream, held;
  cudaStreamCreate(&stream);
  SHOW(cublasGetStream(h, &held)), VALUE(held == nullptr);
  SHOW(cublasSetStream(h, stream));
  SHOW(cublasGetStream(h, &held)), VALUE(held == stream);
  SHOW(cublasSetStream(nullptr, stream));
  SHOW(cublasGetStream(nullptr, &held));
  SHOW(cublasGetStream(h, nullptr));
  cublasPointerMode_t pointers;
  cublasAtomicsMode_t atomics;
  cublasMath_t math;
  cublasGetPointerMode(h, &pointers), cublasGetAtomicsMode(h, &atomics), cublasGetMathMode(h, &math);
  cublasGetSmCountTarget(h, &number);
  printf("at first: %d %d %d %d\n", pointers, atomics, math, number);
  for (int value : {1, 2, 3, 4, 5, 8, 12, 16, 17, 18, 19, 32, 1000, -1, 0}) {
    printf("%d:", value);
    printf(" pointers %d", cublasSetPointerMode(h, (cublasPointerMode_t)value));
    printf(" atomics %d", cublasSetAtomicsMode(h, (cublasAtomicsMode_t)value));
    printf(" math %d", cublasSetMathMode(h, (cublasMath_t)value));
    printf(" target %d", cublasSetSmCountTarget(h, value));
    cublasGetPointerMode(h, &pointers), cublasGetAtomicsMode(h, &atomics), cublasGetMathMode(h, &math);
    cublasGetSmCountTarget(h, &number);
    printf(", leaving %d %d %d %d\n", pointers, atomics, math, number);
  }
  SHOW(cublasSetMathMode(nullptr, CUBLAS_DEFAULT_MATH));
  SHOW(cublasSetPointerMode(nullptr, CUBLAS_POINTER_MODE_HOST));
  SHOW(cublasGetMathMode(h, nullptr));
  SHOW(cublasGetPointerMode(h, nullptr));
  Buffer workspace(CUDA_R_8I, 4096, 1);
  float one = 1, *some = workspace.at<float>();
  SHOW(cublasSdot(nullptr, 4, some, 1, some, 1, &one));
  SHOW(cublasSgemm(nullptr, CUBLAS_OP_N, CUBLAS_OP_N, 4, 4, 4, &one, some, 4, some, 4, &one, some + 16, 4));
  SHOW(cublasSgemm(h, CUBLAS_OP_N, CUBLAS_OP_N, 4, 4, 4, nullptr, some, 4, some, 4, &one, some + 16, 4));
  SHOW(cublasSgemm(h, CUBLAS_OP_N, CUBLAS_OP_N, 4, 4, 4, &one, some, 4, some, 4, nullptr, some + 16, 4));
  SHOW(cublasSetWorkspace(h, workspace.at(), 4096));
  SHOW(cublasSetWorkspace(h, workspace.at(128), 1024));
  SHOW(cublasSetWorkspace(h, workspace.at(4), 0));
  SHOW(cublasSetWorkspace(h, nullptr, 0));
  SHOW(cublasSetWorkspace(h, nullptr, 1024));
  SHOW(cublasSetWorkspace(nullptr, workspace.at(), 4096));
  SHOW(cublasDestroy(h));
  SHOW(cublasDestroy(nullptr));
}

// cuBLAS blames a later copy for the failure of an earlier one, so those that fail come last.
template <bool MATRICES> void transfers() {
  Buffer device(CUDA_R_32F, 256, 1);
  float host[256];
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  auto ask = [&](const char *name, auto call) {
    for (int i = 0; i < 256; i++) host[i] = i;
    device.fill(1);
    int status = call();
    cudaDeviceSynchronize(), cudaGetLastError();
    double sum = 0;
    for (int i = 0; i < 256; i++) sum += host[i] * (i + 1);
    printf(" %s %d %.0f %.0f", name, status, device.digest(), sum);
  };
  const int vectors[][4] = {{9, 4, 1, 1}, {9, 4, 2, 3}, {5, 8, 3, 1}, {0, 4, 1, 1}, {9, 0, 1, 1},
                            {9, 4, 0, 1}, {9, 4, 1, 0}, {9, 4, -1, 1}, {0, 4, 0, 1}, {-1, 4, 1, 1}};
  for (auto &v : vectors) {
    if (MATRICES) break;
    printf("vector %d %d %d %d:", v[0], v[1], v[2], v[3]);
    ask("set", [&] { return cublasSetVector(v[0], v[1], host, v[2], device.at(), v[3]); });
    ask("get", [&] { return cublasGetVector(v[0], v[1], device.at(), v[2], host, v[3]); });
    ask("async", [&] { return cublasSetVectorAsync(v[0], v[1], host, v[2], device.at(), v[3], stream); });
    ask("async", [&] { return cublasGetVectorAsync(v[0], v[1], device.at(), v[2], host, v[3], stream); });
    ask("wide", [&] { return cublasSetVector_64(v[0], v[1], host, v[2], device.at(), v[3]); });
    ask("wide", [&] { return cublasGetVector_64(v[0], v[1], device.at(), v[2], host, v[3]); });
    ask("wide", [&] { return cublasSetVectorAsync_64(v[0], v[1], host, v[2], device.at(), v[3], stream); });
    ask("wide", [&] { return cublasGetVectorAsync_64(v[0], v[1], device.at(), v[2], host, v[3], stream); });
    printf("\n");
  }
  const int matrices[][5] = {{3, 4, 4, 3, 3}, {3, 4, 4, 5, 7}, {0, 4, 4, 3, 3}, {3, 0, 4, 3, 3}, {-1, 4, 4, 3, 3}, {3, -1, 4, 3, 3},
                             {3, 4, 0, 3, 3}, {3, 4, 4, 0, 3}, {3, 4, 4, 3, 0}, {3, 4, 4, 2, 3}, {3, 4, 4, 3, 2}, {3, 1, 4, 2, 2}};
  for (auto &m : matrices) {
    if (!MATRICES) break;
    printf("matrix %d %d %d %d %d:", m[0], m[1], m[2], m[3], m[4]);
    ask("set", [&] { return cublasSetMatrix(m[0], m[1], m[2], host, m[3], device.at(), m[4]); });
    ask("get", [&] { return cublasGetMatrix(m[0], m[1], m[2], device.at(), m[3], host, m[4]); });
    ask("async", [&] { return cublasSetMatrixAsync(m[0], m[1], m[2], host, m[3], device.at(), m[4], stream); });
    ask("async", [&] { return cublasGetMatrixAsync(m[0], m[1], m[2], device.at(), m[3], host, m[4], stream); });
    ask("wide", [&] { return cublasSetMatrix_64(m[0], m[1], m[2], host, m[3], device.at(), m[4]); });
    ask("wide", [&] { return cublasGetMatrix_64(m[0], m[1], m[2], device.at(), m[3], host, m[4]); });
    ask("wide", [&] { return cublasSetMatrixAsync_64(m[0], m[1], m[2], host, m[3], device.at(), m[4], stream); });
    ask("wide", [&] { return cublasGetMatrixAsync_64(m[0], m[1], m[2], device.at(), m[3], host, m[4], stream); });
    printf("\n");
  }
}

// ---- Each routine, with each of a list of changes to one good set of arguments ----

enum { STRIDE = 128, BATCH = 3, ELEMENTS = 1024, START = 256 };

template <class T> struct Arguments {
  cublasHandle_t h;
  const T *alpha, *beta;
  T *A, *B, *C, *result;
  void *index;
  T **As, **Bs, **Cs;
  int m = 5, n = 4, k = 3, lda = 7, ldb = 8, ldc = 9, incx = 1, incy = 1, batch = BATCH, stride = STRIDE;
  cublasOperation_t ta = CUBLAS_OP_N, tb = CUBLAS_OP_N;
  cublasFillMode_t fill = CUBLAS_FILL_MODE_LOWER;
  cublasSideMode_t side = CUBLAS_SIDE_LEFT;
  cublasDiagType_t diagonal = CUBLAS_DIAG_NON_UNIT;
  bool on_device = false;
  bool collides = false; // or is undefined in another way, so that only the status counts
  float alpha_value = 2, beta_value = -3;
};

template <class T> struct Change {
  const char *name;
  void (*apply)(Arguments<T> &a);
};
#define CHANGE(name, ...) {name, [](Arguments<T> &a) { __VA_ARGS__; }}

template <class T> std::vector<Change<T>> changes() {
  return {CHANGE("plain", ), CHANGE("device", a.on_device = true),
          CHANGE("At", a.ta = CUBLAS_OP_T), CHANGE("Bt", a.tb = CUBLAS_OP_T), CHANGE("AcBc", a.ta = a.tb = CUBLAS_OP_C),
          CHANGE("upper", a.fill = CUBLAS_FILL_MODE_UPPER), CHANGE("right", a.side = CUBLAS_SIDE_RIGHT),
          CHANGE("unit", a.diagonal = CUBLAS_DIAG_UNIT),
          CHANGE("all", a.ta = CUBLAS_OP_T, a.fill = CUBLAS_FILL_MODE_UPPER, a.side = CUBLAS_SIDE_RIGHT, a.diagonal = CUBLAS_DIAG_UNIT),
          CHANGE("steps", a.incx = 2, a.incy = 3), CHANGE("backx", a.incx = -2), CHANGE("backy", a.incy = -3),
          CHANGE("alpha0", a.alpha_value = 0), CHANGE("beta0", a.beta_value = 0), CHANGE("shared", a.stride = 0),
          CHANGE("m0", a.m = 0), CHANGE("n0", a.n = 0), CHANGE("k0", a.k = 0), CHANGE("batch0", a.batch = 0),
          CHANGE("m-1", a.m = -1), CHANGE("n-1", a.n = -1), CHANGE("k-1", a.k = -1), CHANGE("batch-1", a.batch = -1),
          CHANGE("lda4", a.lda = 4), CHANGE("lda3", a.lda = 3), CHANGE("ldb4", a.ldb = 4), CHANGE("ldb2", a.ldb = 2),
          CHANGE("ldc4", a.ldc = 4), CHANGE("ldc3", a.ldc = 3), CHANGE("Atlda3", a.ta = CUBLAS_OP_T, a.lda = 3),
          CHANGE("Btldb3", a.tb = CUBLAS_OP_T, a.ldb = 3), CHANGE("rightlda4", a.side = CUBLAS_SIDE_RIGHT, a.lda = 4),
          CHANGE("emptylda0", a.m = a.n = a.k = a.lda = 0), CHANGE("emptyldb0", a.m = a.n = a.k = a.ldb = 0),
          CHANGE("emptyldc0", a.m = a.n = a.k = a.ldc = 0), CHANGE("n0lda1", a.n = 0, a.lda = 1),
          CHANGE("incx0", a.incx = 0, a.collides = true), CHANGE("incy0", a.incy = 0, a.collides = true),
          CHANGE("A9", a.ta = (cublasOperation_t)9, a.collides = true), CHANGE("B9", a.tb = (cublasOperation_t)9), CHANGE("Aconj", a.ta = CUBLAS_OP_CONJG, a.collides = true),
          CHANGE("full", a.fill = CUBLAS_FILL_MODE_FULL, a.collides = true), CHANGE("fill9", a.fill = (cublasFillMode_t)9), CHANGE("side9", a.side = (cublasSideMode_t)9),
          CHANGE("diag9", a.diagonal = (cublasDiagType_t)9)};
}

// One line for each routine: what `plain` gives, and then each change that gives something else.
template <class T> struct Sweep {
  cudaDataType type;
  cublasHandle_t handle = new_handle();
  Buffer A{type, ELEMENTS, 1}, B{type, ELEMENTS, 2}, C{type, ELEMENTS, 3}, scalars{type, 16, 4}, index{CUDA_R_32I, 2, 5};
  Buffer pointers{CUDA_R_64F, 3 * BATCH, 0};

  explicit Sweep(cudaDataType type) : type(type) {
    T *list[3 * BATCH];
    for (int i = 0; i < 3 * BATCH; i++) list[i] = (i < BATCH ? A : i < 2 * BATCH ? B : C).template at<T>(START + STRIDE * (i * 2 % BATCH));
    cudaMemcpy(pointers.at(), list, sizeof list, cudaMemcpyHostToDevice);
  }

  std::string answer(const Change<T> &change, const std::function<cublasStatus_t(Arguments<T> &)> &call) {
    A.fill(1), B.fill(2), C.fill(3);
    Arguments<T> a{handle};
    change.apply(a);
    T host[3] = {(T)a.alpha_value, (T)a.beta_value, (T)77.f};
    long long host_index = 77;
    cudaMemcpy(scalars.at(), host, sizeof host, cudaMemcpyHostToDevice);
    cudaMemcpy(index.at(), &host_index, 8, cudaMemcpyHostToDevice);
    T *where = a.on_device ? scalars.at<T>() : host, **list = pointers.at<T *>();
    a.alpha = where, a.beta = where + 1, a.result = where + 2;
    a.index = a.on_device ? index.at() : &host_index;
    a.A = A.at<T>(START), a.B = B.at<T>(START), a.C = C.at<T>(START), a.As = list, a.Bs = list + BATCH, a.Cs = list + 2 * BATCH;
    cublasSetPointerMode(handle, a.on_device ? CUBLAS_POINTER_MODE_DEVICE : CUBLAS_POINTER_MODE_HOST);
    if (int status = call(a)) return "e" + std::to_string(status);
    if (a.collides) return "ok";
    double result = a.on_device ? scalars.values()[2] + index.values()[0] : (sizeof(T) == 2 ? (double)(float)host[2] : (double)host[2]) + host_index;
    char text[64];
    snprintf(text, sizeof text, "%.9g", A.digest() + B.digest() + C.digest() + std::round(result * 64) / 64);
    return text;
  }

  void ask(const char *name, const std::function<cublasStatus_t(Arguments<T> &)> &call) {
    std::string plain, line;
    for (auto &change : changes<T>()) {
      std::string given = answer(change, call);
      if (given != plain) line += std::string(" ") + change.name + "=" + given;
      if (plain.empty()) plain = given;
    }
    printf("%s:%s\n", name, line.c_str());
  }
};

#define ASK(routine, ...) sweep.ask(#routine, [](auto &a) { return routine(a.h, __VA_ARGS__); })
#define PRODUCT a.ta, a.tb, a.m, a.n, a.k, a.alpha
#define TRIANGLE a.fill, a.ta, a.diagonal

#define ASK_VECTORS(S, s, wide, Index)                                  \
  ASK(cublas##S##nrm2##wide, 5 * a.n, a.A, a.incx, a.result);               \
  ASK(cublas##S##asum##wide, 5 * a.n, a.A, a.incx, a.result);               \
  ASK(cublasI##s##amax##wide, 5 * a.n, a.A + 1, a.incx, (Index *)a.index);  \
  ASK(cublasI##s##amin##wide, 5 * a.n, a.A + 2, a.incx, (Index *)a.index);  \
  ASK(cublas##S##dot##wide, 5 * a.n, a.A, a.incx, a.B, a.incy, a.result);   \
  ASK(cublas##S##scal##wide, 5 * a.n, a.alpha, a.A, a.incx);                \
  ASK(cublas##S##axpy##wide, 5 * a.n, a.alpha, a.A, a.incx, a.B, a.incy);   \
  ASK(cublas##S##copy##wide, 5 * a.n, a.A, a.incx, a.B, a.incy);            \
  ASK(cublas##S##swap##wide, 5 * a.n, a.A, a.incx, a.B, a.incy);            \
  ASK(cublas##S##rot##wide, 5 * a.n, a.A, a.incx, a.B, a.incy, a.alpha, a.beta)

#define ASK_MATRICES(S, wide)                                                                                            \
  ASK(cublas##S##gemv##wide, a.ta, a.m, a.n, a.alpha, a.A, a.lda, a.B, a.incx, a.beta, a.C, a.incy);                      \
  ASK(cublas##S##gemvBatched##wide, a.ta, a.m, a.n, a.alpha, a.As, a.lda, a.Bs, a.incx, a.beta, a.Cs, a.incy, a.batch);   \
  ASK(cublas##S##gemvStridedBatched##wide, a.ta, a.m, a.n, a.alpha, a.A, a.lda, a.stride, a.B, a.incx, STRIDE, a.beta,    \
      a.C, a.incy, STRIDE, a.batch);                                                                                      \
  ASK(cublas##S##ger##wide, a.m, a.n, a.alpha, a.B, a.incx, a.C, a.incy, a.A, a.lda);                                     \
  ASK(cublas##S##symv##wide, a.fill, a.n, a.alpha, a.A, a.lda, a.B, a.incx, a.beta, a.C, a.incy);                         \
  ASK(cublas##S##syr##wide, a.fill, a.n, a.alpha, a.B, a.incx, a.A, a.lda);                                               \
  ASK(cublas##S##trmv##wide, TRIANGLE, a.n, a.A, a.lda, a.B, a.incx);                                                     \
  ASK(cublas##S##trsv##wide, TRIANGLE, a.n, a.A, a.lda, a.B, a.incx);                                                     \
  ASK(cublas##S##geam##wide, a.ta, a.tb, a.m, a.n, a.alpha, a.A, a.lda, a.beta, a.B, a.ldb, a.C, a.ldc);                  \
  ASK(cublas##S##dgmm##wide, a.side, a.m, a.n, a.A, a.lda, a.B, a.incx, a.C, a.ldc);                                      \
  ASK(cublas##S##symm##wide, a.side, a.fill, a.m, a.n, a.alpha, a.A, a.lda, a.B, a.ldb, a.beta, a.C, a.ldc);              \
  ASK(cublas##S##syrk##wide, a.fill, a.ta, a.n, a.k, a.alpha, a.A, a.lda, a.beta, a.C, a.ldc);                            \
  ASK(cublas##S##trmm##wide, a.side, TRIANGLE, a.m, a.n, a.alpha, a.A, a.lda, a.B, a.ldb, a.C, a.ldc);                    \
  ASK(cublas##S##trsm##wide, a.side, TRIANGLE, a.m, a.n, a.alpha, a.A, a.lda, a.B, a.ldb);                                \
  ASK(cublas##S##trsmBatched##wide, a.side, TRIANGLE, a.m, a.n, a.alpha, a.As, a.lda, a.Bs, a.ldb, a.batch)

#define ASK_PRODUCTS(S, wide)                                                                                 \
  ASK(cublas##S##gemm##wide, PRODUCT, a.A, a.lda, a.B, a.ldb, a.beta, a.C, a.ldc);                             \
  ASK(cublas##S##gemmBatched##wide, PRODUCT, a.As, a.lda, a.Bs, a.ldb, a.beta, a.Cs, a.ldc, a.batch);          \
  ASK(cublas##S##gemmStridedBatched##wide, PRODUCT, a.A, a.lda, a.stride, a.B, a.ldb, STRIDE, a.beta, a.C, a.ldc, STRIDE, a.batch)

#define F32 CUDA_R_32F
#define ASK_TYPED_AT_RUN_TIME(wide)                                                                                          \
  ASK(cublasNrm2Ex##wide, a.n, a.A, F32, a.incx, a.result, F32, F32);                                                         \
  ASK(cublasDotEx##wide, a.n, a.A, F32, a.incx, a.B, F32, a.incy, a.result, F32, F32);                                        \
  ASK(cublasScalEx##wide, a.n, a.alpha, F32, a.A, F32, a.incx, F32);                                                          \
  ASK(cublasAxpyEx##wide, a.n, a.alpha, F32, a.A, F32, a.incx, a.B, F32, a.incy, F32);                                        \
  ASK(cublasSgemmEx##wide, PRODUCT, a.A, F32, a.lda, a.B, F32, a.ldb, a.beta, a.C, F32, a.ldc);                               \
  ASK(cublasGemmEx##wide, PRODUCT, a.A, F32, a.lda, a.B, F32, a.ldb, a.beta, a.C, F32, a.ldc, CUBLAS_COMPUTE_32F,             \
      CUBLAS_GEMM_DEFAULT);                                                                                                   \
  ASK(cublasGemmBatchedEx##wide, PRODUCT, (void **)a.As, F32, a.lda, (void **)a.Bs, F32, a.ldb, a.beta, (void **)a.Cs, F32,   \
      a.ldc, a.batch, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);                                                               \
  ASK(cublasGemmStridedBatchedEx##wide, PRODUCT, a.A, F32, a.lda, a.stride, a.B, F32, a.ldb, STRIDE, a.beta, a.C, F32, a.ldc, \
      STRIDE, a.batch, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT)

void floats() {
  Sweep<float> sweep(CUDA_R_32F);
  ASK_VECTORS(S, s, , int), ASK_MATRICES(S, ), ASK_PRODUCTS(S, ), ASK_TYPED_AT_RUN_TIME();
  sweep.ask("cublasSgeam in place", [](auto &a) { return cublasSgeam(a.h, a.ta, a.tb, a.m, a.n, a.alpha, a.C, a.lda, a.beta, a.B, a.ldb, a.C, 7); });
  sweep.ask("cublasSgeam into B", [](auto &a) { return cublasSgeam(a.h, a.ta, a.tb, a.m, a.n, a.alpha, a.A, a.lda, a.beta, a.C, a.ldb, a.C, 8); });
  sweep.ask("cublasStrmm in place", [](auto &a) { return cublasStrmm(a.h, a.side, TRIANGLE, a.m, a.n, a.alpha, a.A, a.lda, a.B, a.ldb, a.B, a.ldb); });
}

void doubles() {
  Sweep<double> sweep(CUDA_R_64F);
  ASK_VECTORS(D, d, , int), ASK_MATRICES(D, ), ASK_PRODUCTS(D, );
}

void halves() {
  Sweep<__half> sweep(CUDA_R_16F);
  ASK_PRODUCTS(H, ), ASK_PRODUCTS(H, _64);
}

void wide_floats() {
  Sweep<float> sweep(CUDA_R_32F);
  ASK_VECTORS(S, s, _64, int64_t), ASK_MATRICES(S, _64), ASK_PRODUCTS(S, _64), ASK_TYPED_AT_RUN_TIME(_64);
}

void wide_doubles() {
  Sweep<double> sweep(CUDA_R_64F);
  ASK_VECTORS(D, d, _64, int64_t), ASK_MATRICES(D, _64), ASK_PRODUCTS(D, _64);
}

// ---- Types ----

void print_answer(int status, const Buffer &written) { status ? printf(" e%d", status) : printf(" %.9g", written.digest()); }

cudaDataType scalar_type(int compute) {
  return compute == 64 || compute == 65 ? CUDA_R_16F : compute == 70 || compute == 71 ? CUDA_R_64F
       : compute == 72 || compute == 73 ? CUDA_R_32I : CUDA_R_32F;
}

void types() {
  cublasHandle_t h = new_handle();
  const cublasOperation_t N = CUBLAS_OP_N, T = CUBLAS_OP_T;
  for (cudaDataType in : TYPES)
    for (cudaDataType out : TYPES) {
      Buffer A(in, 1024, 1), B(in, 1024, 2), C(out, 1024, 3);
      printf("gemm %s to %s:", type_name(in), type_name(out));
      for (int compute : {64, 65, 68, 69, 70, 71, 72, 73, 74, 75, 77, 0, 1, 2, 10, 99}) {
        cudaDataType scalars = compute < 64 ? (cudaDataType)compute : scalar_type(compute);
        Scalar alpha(scalars, 2), beta(scalars, -3);
        C.fill(3);
        print_answer(cublasGemmEx(h, T, N, 8, 12, 16, alpha.bytes, A.at(), in, 16, B.at(), in, 16, beta.bytes, C.at(), out, 8,
                                  (cublasComputeType_t)compute, CUBLAS_GEMM_DEFAULT), C);
      }
      float alpha = 2, beta = -3;
      C.fill(3);
      printf(", SgemmEx");
      print_answer(cublasSgemmEx(h, T, N, 8, 12, 16, &alpha, A.at(), in, 16, B.at(), in, 16, &beta, C.at(), out, 8), C);
      printf(", mixed");
      print_answer(cublasGemmEx(h, T, N, 8, 8, 8, &alpha, A.at(), in, 8, C.at(512), out, 8, &beta, C.at(), out, 8, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT), C);
      printf("\n");
    }
  for (cudaDataType data : TYPES)
    for (cudaDataType other : {CUDA_R_16F, CUDA_R_16BF, CUDA_R_32F, CUDA_R_64F})
      for (cudaDataType execution : {CUDA_R_16F, CUDA_R_32F, CUDA_R_64F}) {
        Buffer x(data, 64, 1), y(data, 64, 2), result(other, 4, 3);
        Scalar alpha(other, 2);
        printf("vectors of %s with %s in %s:", type_name(data), type_name(other), type_name(execution));
        cublasSetPointerMode(h, CUBLAS_POINTER_MODE_DEVICE);
        print_answer(cublasDotEx(h, 20, x.at(), data, 1, y.at(), data, 1, result.at(), other, execution), result);
        print_answer(cublasNrm2Ex(h, 1, x.at(), data, 1, result.at(), other, execution), result);
        cublasSetPointerMode(h, CUBLAS_POINTER_MODE_HOST);
        print_answer(cublasAxpyEx(h, 20, alpha.bytes, other, x.at(), data, 1, y.at(), data, 1, execution), y);
        print_answer(cublasScalEx(h, 20, alpha.bytes, other, x.at(), data, 1, execution), x);
        printf("\n");
      }
  Buffer A(CUDA_R_8I, 1024, 1), B(CUDA_R_8I, 1024, 2), C(CUDA_R_32I, 1024, 3);
  const int shapes[][8] = {{8, 8, 8, 16, 16, 16}, {7, 8, 8, 16, 16, 16}, {8, 7, 8, 16, 16, 16}, {8, 8, 7, 16, 16, 16}, {8, 8, 8, 17, 16, 16},
                           {8, 8, 8, 16, 18, 16}, {8, 8, 8, 12, 12, 17}, {8, 8, 8, 16, 16, 16, 1}, {8, 8, 8, 16, 16, 16, 0, 2}};
  for (auto &s : shapes) {
    printf("int8 %d %d %d, %d %d %d, +%d +%d:", s[0], s[1], s[2], s[3], s[4], s[5], s[6], s[7]);
    for (int turn = 0; turn < 4; turn++) {
      int alpha = 2, beta = -3;
      C.fill(3);
      print_answer(cublasGemmEx(h, turn & 1 ? T : N, turn & 2 ? T : N, s[0], s[1], s[2], &alpha, A.at(s[6]), CUDA_R_8I, s[3], B.at(s[7]), CUDA_R_8I,
                                s[4], &beta, C.at(), CUDA_R_32I, s[5], CUBLAS_COMPUTE_32I, CUBLAS_GEMM_DEFAULT), C);
    }
    printf("\n");
  }
  Buffer X(F32, 64, 1), Y(F32, 64, 2);
  float one = 1;
  for (int algorithm : {-2, -1, 0, 23, 24, 98, 99, 100, 115, 116, 999})
    printf("algorithm %d: %d\n", algorithm,
           cublasGemmEx(h, N, N, 4, 4, 4, &one, X.at(), F32, 4, X.at(), F32, 4, &one, Y.at(), F32, 4, CUBLAS_COMPUTE_32F, (cublasGemmAlgo_t)algorithm));
}

// ---- What a call leaves unread, large shapes, streams and graphs ----

void unread() {
  cublasHandle_t h = new_handle();
  const cublasOperation_t N = CUBLAS_OP_N;
  Buffer A(F32, 64, 1), B(F32, 64, 2), C(F32, 64, 3), nans(F32, 64, 0);
  float zero = 0, two = 2, *a = A.at<float>(), *b = B.at<float>(), *c = C.at<float>(), *nan = nans.at<float>();
  auto ask = [&](const char *name, bool into_nans, auto call) {
    C.fill(3), cudaMemset(nan, 0xff, 256);
    if (into_nans) cudaMemset(c, 0xff, 256);
    int status = call();
    double digest = C.digest();
    std::isnan(digest) ? printf("%s: %d nan\n", name, status) : printf("%s: %d %.9g\n", name, status, digest);
  };
  ask("gemm, beta 0", true, [&] { return cublasSgemm(h, N, N, 8, 8, 8, &two, a, 8, b, 8, &zero, c, 8); });
  ask("gemm, alpha 0", false, [&] { return cublasSgemm(h, N, N, 8, 8, 8, &zero, nan, 8, nan, 8, &two, c, 8); });
  ask("gemv, beta 0", true, [&] { return cublasSgemv(h, N, 64, 1, &two, a, 64, b, 1, &zero, c, 1); });
  ask("geam, beta 0", true, [&] { return cublasSgeam(h, N, N, 8, 8, &two, a, 8, &zero, nan, 8, c, 8); });
  ask("geam, alpha 0", true, [&] { return cublasSgeam(h, N, N, 8, 8, &zero, nan, 8, &two, b, 8, c, 8); });
  ask("geam, no B", true, [&] { return cublasSgeam(h, CUBLAS_OP_T, N, 8, 8, &two, a, 8, &zero, nullptr, 8, c, 8); });
  ask("scal by 0", true, [&] { return cublasSscal(h, 64, &zero, c, 1); });
  ask("axpy by 0", false, [&] { return cublasSaxpy(h, 64, &zero, nan, 1, c, 1); });
  ask("axpy of one", false, [&] { return cublasSaxpy(h, 64, &two, a, 0, c, 1); });
  ask("copy of one", false, [&] { return cublasScopy(h, 64, a, 0, c, 1); });
  ask("dgmm by one", false, [&] { return cublasSdgmm(h, CUBLAS_SIDE_LEFT, 8, 8, a, 8, b, 0, c, 8); });
  float result = 77;
  int index = 77;
  SHOW(cublasSdot(h, 64, a, 1, b, 0, &result)), VALUE(result);
  SHOW(cublasSasum(h, 64, a, 0, &result)), VALUE(result);
  SHOW(cublasSnrm2(h, 64, a, 0, &result)), VALUE(result);
  SHOW(cublasIsamax(h, 64, a, 0, &index)), VALUE(index);
  const float distinct[] = {3, -4, 0.5f, 9, -12, 12, -0.5f, 7};
  cudaMemcpy(a, distinct, sizeof distinct, cudaMemcpyHostToDevice);
  SHOW(cublasIsamax(h, 8, a, 1, &index)), VALUE(index);
  SHOW(cublasIsamin(h, 8, a, 1, &index)), VALUE(index);
  SHOW(cublasIsamin(h, 4, a + 1, 2, &index)), VALUE(index);
}

void large() {
  cublasHandle_t h = new_handle();
  for (cudaDataType type : {CUDA_R_16F, CUDA_R_16BF, CUDA_R_32F, CUDA_R_64F}) {
    const int m = 301, n = 1100, k = 67;
    Buffer A(type, m * k, 1), B(type, k * n, 2), C(type, m * n, 3);
    cudaDataType scalars = type == CUDA_R_64F ? type : F32;
    Scalar alpha(scalars, 0.5), beta(scalars, -1);
    printf("%s:", type_name(type));
    for (int turn = 0; turn < 4; turn++) {
      C.fill(3);
      print_answer(cublasGemmEx(h, (cublasOperation_t)(turn & 1), (cublasOperation_t)(turn >> 1), m, n, k, alpha.bytes, A.at(), type, turn & 1 ? k : m, B.at(), type,
                                turn & 2 ? n : k, beta.bytes, C.at(), type, m, type == CUDA_R_64F ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT), C);
    }
    printf("\n");
  }
  Buffer A(F32, 600 * 40, 1), C(F32, 600 * 600, 2);
  float two = 2, norm;
  printf("syrk:");
  print_answer(cublasSsyrk(h, CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_N, 600, 40, &two, A.at<float>(), 600, &two, C.at<float>(), 600), C);
  cublasSnrm2(h, 600 * 600, C.at<float>(), 1, &norm);
  printf("\nnrm2: ~%.7g\n", norm);
}

#if CUBLAS_VER_MAJOR >= 13
void groups() {
  Sweep<float> sweep(F32);
  auto grouped = [](auto &a, auto width, auto call) {
    cublasOperation_t ta[] = {a.ta, CUBLAS_OP_T}, tb[] = {a.tb, CUBLAS_OP_N};
    decltype(width) m[] = {a.m, 2}, n[] = {a.n, 6}, k[] = {a.k, 4}, lda[] = {a.lda, 5}, ldb[] = {a.ldb, 4}, ldc[] = {a.ldc, 3}, sizes[] = {a.batch - 1, 1};
    std::remove_reference_t<decltype(*a.A)> alpha[] = {a.alpha_value, 1}, beta[] = {a.beta_value, 2};
    if (a.on_device) cublasSetPointerMode(a.h, CUBLAS_POINTER_MODE_HOST);
    return call(a.h, ta, tb, m, n, k, alpha, a.As, lda, a.Bs, ldb, beta, a.Cs, ldc, 2, sizes);
  };
#define ASK_GROUPS(sweep, routine, width) sweep.ask(#routine, [&](auto &a) { return grouped(a, width, routine); })
#define ASK_GROUPS_EX(routine, width)                                                                                                 \
  sweep.ask(#routine, [&](auto &a) {                                                                                                  \
    return grouped(a, width, [](auto h, auto ta, auto tb, auto m, auto n, auto k, auto alpha, auto A, auto lda, auto B, auto ldb,     \
                                auto beta, auto C, auto ldc, int count, auto sizes) {                                                 \
      return routine(h, ta, tb, m, n, k, alpha, (void **)A, F32, lda, (void **)B, F32, ldb, beta, (void **)C, F32, ldc, count, sizes, \
                     CUBLAS_COMPUTE_32F);                                                                                             \
    });                                                                                                                               \
  })
  Sweep<double> doubles(CUDA_R_64F);
  ASK_GROUPS(sweep, cublasSgemmGroupedBatched, int()), ASK_GROUPS(sweep, cublasSgemmGroupedBatched_64, int64_t());
  ASK_GROUPS(doubles, cublasDgemmGroupedBatched, int()), ASK_GROUPS(doubles, cublasDgemmGroupedBatched_64, int64_t());
  ASK_GROUPS_EX(cublasGemmGroupedBatchedEx, int()), ASK_GROUPS_EX(cublasGemmGroupedBatchedEx_64, int64_t());
  cublasEmulationStrategy_t strategy;
  SHOW(cublasSetEmulationStrategy(sweep.handle, CUBLAS_EMULATION_STRATEGY_EAGER));
  SHOW(cublasSetEmulationStrategy(sweep.handle, (cublasEmulationStrategy_t)9));
  SHOW(cublasGetEmulationStrategy(sweep.handle, &strategy)), VALUE(strategy);
}
#else
void groups() {}
#endif

__global__ void add_one(float *values) { values[threadIdx.x] += 1; }

void graphs() {
  cublasHandle_t h = new_handle();
  cudaStream_t stream;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  Buffer A(F32, 64, 1), C(F32, 64, 3), scalars(F32, 4, 4), workspace(CUDA_R_8I, 1 << 20, 0);
  cudaDeviceSynchronize();
  cublasSetStream(h, stream), cublasSetWorkspace(h, workspace.at(), 1 << 20);
  float alpha = 2, beta = 1, *a = A.at<float>(), *c = C.at<float>(), sum = 0;
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  add_one<<<1, 64, 0, stream>>>(a);
  SHOW(cublasSgemm(h, CUBLAS_OP_N, CUBLAS_OP_T, 8, 8, 8, &alpha, a, 8, a, 8, &beta, c, 8));
  cublasSetPointerMode(h, CUBLAS_POINTER_MODE_DEVICE);
  SHOW(cublasSasum(h, 64, a, 1, scalars.at<float>()));
  SHOW(cublasSaxpy(h, 64, scalars.at<float>(), a, 1, c, 1));
  cublasSetPointerMode(h, CUBLAS_POINTER_MODE_HOST);
  SHOW(cudaStreamEndCapture(stream, &graph));
  alpha = 100;
  VALUE(C.digest());
  cudaGraphInstantiate(&executable, graph, 0);
  cudaGraphDestroy(graph);
  for (int i = 0; i < 3; i++) cudaGraphLaunch(executable, stream);
  SHOW(cublasSasum(h, 64, c, 1, &sum)), VALUE(sum), VALUE(C.digest());
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  SHOW(cublasSasum(h, 64, c, 1, &sum));
  SHOW(cudaStreamEndCapture(stream, &graph));
}

int main(int argc, char **argv) {
  const Topic topics[] = {{"handles", handles}, {"vectors", transfers<false>}, {"matrices", transfers<true>}, {"floats", floats}, {"doubles", doubles}, {"halves", halves},
                          {"wide_floats", wide_floats}, {"wide_doubles", wide_doubles}, {"types", types}, {"unread", unread},
                          {"large", large}, {"groups", groups}, {"graphs", graphs}};
  return ask_topic(topics, argc, argv);
}
