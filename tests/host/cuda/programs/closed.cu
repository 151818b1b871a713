#include "column.cuh"
extern "C" int cudnnCreate(void **handle);

int main() {
  launch_column();
  void *handle;
  return cudnnCreate(&handle);
}
