// For --default-stream per-thread, where the default stream can be captured.
#include "column.cuh"
#include <cstdio>

int main() {
  int *out;
  cudaGraph_t graph;
  cudaGraphExec_t runnable;
  cudaMallocManaged(&out, 32 * sizeof *out);
  cudaStreamBeginCapture(0, cudaStreamCaptureModeGlobal);
  column<<<1, 32>>>(out);
  cudaStreamEndCapture(0, &graph);
  cudaGraphInstantiate(&runnable, graph);
  printf("%d ", out[0]);
  cudaGraphLaunch(runnable, 0);
  cudaStreamSynchronize(0);
  printf("%d %d\n", out[0], launch_column());
}
