// The program has been told of the fault by the time that it launches again.
__global__ void faulty(int *nowhere) { *nowhere = 1; }
__global__ void later() {}

int main() {
  faulty<<<1, 1>>>(nullptr);
  cudaDeviceSynchronize();
  later<<<1, 1>>>();
}
