#include "column.cuh"
#include <cstdio>

// Named like the runtime's functions, and not one of them.
extern "C" __attribute__((noinline)) int cudaMallocOrDie(int value) { return value + 1; }

int main() { printf("%d\n", cudaMallocOrDie(launch_column()) - 1); }
