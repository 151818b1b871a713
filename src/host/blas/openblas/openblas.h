// OpenBLAS, loaded at run time: the few of its CBLAS routines that the stand-in for cuBLAS needs.
#pragma once

#include "base/error.h"

// CBLAS's own numbers.
enum {
    WG_CBLAS_COLUMN_MAJOR = 102,
    WG_CBLAS_PLAIN = 111,
    WG_CBLAS_TRANSPOSED,
    WG_CBLAS_UPPER = 121,
    WG_CBLAS_LOWER,
    WG_CBLAS_NON_UNIT = 131,
    WG_CBLAS_LEFT = 141,
    WG_CBLAS_RIGHT,
};

typedef struct WgOpenblas {
    const char *path;
    void (*sgemm)(int order, int turn_a, int turn_b, int m, int n, int k, float alpha, const float *a,
                  int lda, const float *b, int ldb, float beta, float *c, int ldc);
    void (*dgemm)(int order, int turn_a, int turn_b, int m, int n, int k, double alpha, const double *a,
                  int lda, const double *b, int ldb, double beta, double *c, int ldc);
    void (*dtrsm)(int order, int side, int triangle, int turn_a, int diagonal, int m, int n, double alpha,
                  const double *a, int lda, double *b, int ldb);
} WgOpenblas;

// The file that WARPGRIND_OPENBLAS names, or else the system's. It gets a linker namespace of its own, so it
// and a BLAS of the program's never see each other. Each routine runs on the calling thread alone.
bool wg_openblas_load(WgOpenblas *openblas, WgError *error);

#define WG_OPENBLAS_HELP "`apt install libopenblas0-pthread`, or `pip install warpgrind[blas]` for the wheel"
