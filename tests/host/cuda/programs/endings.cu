// Ways for a process to end, and to launch in vain. The first argument chooses one.
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fcntl.h>
#include <pthread.h>
#include <string>
#include <sys/resource.h>
#include <unistd.h>

__global__ void reverse(int *out, bool waits) {
  __shared__ int cells[64];
  cells[threadIdx.x] = threadIdx.x;
  if (waits) __syncthreads();
  out[threadIdx.x] = cells[63 - threadIdx.x];
}

__global__ void count(unsigned *blocks) { atomicAdd(blocks, 1); }

static void launch(bool waits = true, int threads = 64, cudaStream_t stream = 0) {
  int *out = nullptr;
  cudaMalloc(&out, 256);
  reverse<<<1, threads, 0, stream>>>(out, waits);
  cudaDeviceSynchronize();
}

static void *launch_after(void *main_thread) {
  pthread_join((pthread_t)main_thread, nullptr);
  usleep(500000);
  launch(false);
  return nullptr;
}

static void hang() {
  puts("ready");
  fflush(stdout);
  for (;;) pause();
}

static void replace(const std::string &how) {
  const char *script = "echo $0 $WORD";
  char *argv[] = {(char *)"sh", (char *)"-c", (char *)script, (char *)"named", nullptr};
  char *given[] = {(char *)"WORD=given", nullptr};
  setenv("WORD", "inherited", 1);
  if (how == "execl") execl("/bin/sh", "sh", "-c", script, "named", (char *)nullptr);
  if (how == "execlp") execlp("sh", "sh", "-c", script, "named", (char *)nullptr);
  if (how == "execle") execle("/bin/sh", "sh", "-c", script, "named", (char *)nullptr, given);
  if (how == "execv") execv("/bin/sh", argv);
  if (how == "execvp") execvp("sh", argv);
  if (how == "execve") execve("/bin/sh", argv, given);
  if (how == "execvpe") execvpe("sh", argv, given);
  if (how == "fexecve") fexecve(open("/bin/sh", O_RDONLY), argv, given);
  if (how == "execveat") execveat(AT_FDCWD, "/bin/sh", argv, given, 0);
}

static void launch_in_vain(const std::string &how) {
  if (how == "large_block") launch(true, 2048);
  if (how == "no_kernel") cudaLaunchKernel((void *)hang, 1, 1, nullptr, 0, 0);
  if (how == "stale_stream") {
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    cudaStreamDestroy(stream);
    launch(true, 64, stream);
  }
  if (how == "forked") {
    cudaFree(nullptr);
    if (!fork()) launch();
  }
}

int main(int, char **argv) {
  std::string topic = argv[1], how = argv[2] ? argv[2] : "";
  rlimit no_room = {0, 0};
  if (topic == "vain") {
    launch_in_vain(how);
  } else if (topic == "orphan") {
    if (fork() || (how == "daemon" && (setsid(), fork()))) return 0;
    usleep(300000);
    launch(false);
  } else if (topic == "later_thread") {
    pthread_t thread;
    cudaFree(nullptr);
    pthread_create(&thread, nullptr, launch_after, (void *)pthread_self());
    pthread_exit(nullptr);
  } else if (topic == "no_room") {
    if (how != "at_start") cudaFree(nullptr);
    if (how == "at_end") launch();
    setrlimit(RLIMIT_FSIZE, &no_room);
    how == "at_end" ? (void)cudaSetDevice(9) : launch(false, 64);
    if (how == "at_end") launch(false);
  } else if (topic == "count") {
    unsigned *blocks;
    cudaMallocManaged(&blocks, sizeof *blocks);
    for (int i = 0; i < 5; i++) count<<<1000, 1>>>(blocks);
    launch();
    printf("%u\n", *blocks);
  } else {
    for (int i = 0; i < 300; i++) launch();
  }
  if (topic == "quick_exit") quick_exit(0);
  if (topic == "pthread_exit") pthread_exit(nullptr);
  if (topic == "exec") replace(how);
  if (topic == "failed_exec") {
    execl("/", "/", (char *)nullptr);
    launch(false);
    if (how == "killed") raise(SIGKILL);
  }
  if (topic == "deaf") {
    signal(SIGTERM, SIG_IGN);
    if (how != "orphan" || !fork()) hang();
  }
}
