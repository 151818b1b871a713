// The stand-in for cuBLAS and cuBLASLt. A call takes three steps:
//
//   exports.c, cublaslt.c  the exported names, which only gather their arguments
//   routines.c             checks them as cuBLAS does, and describes the work as one of the few tasks below
//   compute.c              runs a task when its stream or graph comes to it, by OpenBLAS where it is heavy
//
// Few kinds of task suffice because every operand is a strided matrix (matrix.h): gemv, ger, symm, syrk and
// trmm are all products.
#pragma once

#include "host/blas/matrix.h"

typedef enum WgBlasTaskKind {
    WG_TASK_PRODUCT, // d = epilogue(alpha a b + beta c)
    WG_TASK_SOLVE,   // d = alpha a^-1 d, for a triangle a
    WG_TASK_SUM,     // d = alpha a + beta c
    WG_TASK_SCALE,   // d = alpha a, where even a zero alpha reads a
    WG_TASK_ROTATE,  // a, b = alpha a + beta b, alpha b - beta a
    WG_TASK_COPY,    // b = a, bit for bit
    WG_TASK_SWAP,
    // These reduce the vector a, or a and b, to the one element of d:
    WG_TASK_DOT,
    WG_TASK_NORM,
    WG_TASK_SUM_OF_MAGNITUDES,
    WG_TASK_INDEX_OF_LARGEST,
    WG_TASK_INDEX_OF_SMALLEST,
} WgBlasTaskKind;

// Alpha or beta: a number from the host, or else numbers on the device, as a matrix of the result's size that
// repeats them.
typedef struct WgFactor {
    double value;
    WgMatrix on_device;
} WgFactor;

typedef struct WgBlasTask {
    WgBlasTaskKind kind;
    int64_t batch;
    WgFactor alpha, beta;
    WgMatrix a, b, c, d;
    // Of a product:
    bool in_doubles; // which also hold every sum of 8-bit integers exactly
    cublasLtEpilogue_t epilogue;
    WgMatrix bias, auxiliary;
} WgBlasTask;

// The bits of cublasLtEpilogue_t.
enum {
    WG_RELU = CUBLASLT_EPILOGUE_RELU,
    WG_BIAS = CUBLASLT_EPILOGUE_BIAS,
    WG_GELU = CUBLASLT_EPILOGUE_GELU,
    WG_AUXILIARY = CUBLASLT_EPILOGUE_RELU_AUX & ~WG_RELU,
    WG_RELU_GRADIENT = CUBLASLT_EPILOGUE_DRELU & ~WG_AUXILIARY,
    WG_GELU_GRADIENT = CUBLASLT_EPILOGUE_DGELU & ~WG_AUXILIARY,
    WG_BIAS_GRADIENT_OF_D = CUBLASLT_EPILOGUE_DRELU_BGRAD & ~CUBLASLT_EPILOGUE_DRELU,
    WG_BIAS_GRADIENT_OF_A = CUBLASLT_EPILOGUE_BGRADA,
    WG_BIAS_GRADIENT_OF_B = CUBLASLT_EPILOGUE_BGRADB,
    WG_BIAS_GRADIENT = WG_BIAS_GRADIENT_OF_D | WG_BIAS_GRADIENT_OF_A | WG_BIAS_GRADIENT_OF_B,
};
