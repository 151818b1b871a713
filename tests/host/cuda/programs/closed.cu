#include "column.cuh"
extern "C" int cublasCreate_v2(void **handle);

int main() {
  launch_column();
  void *handle;
  return cublasCreate_v2(&handle);
}
