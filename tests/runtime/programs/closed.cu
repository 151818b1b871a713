#include "column.cuh"
#include <cublas_v2.h>

int main() {
  launch_column();
  cublasHandle_t handle;
  return cublasCreate(&handle);
}
