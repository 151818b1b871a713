// Prints what CUDA answers, one line a question, so that a run can be compared with a GPU's.
#pragma once
#include <cstdio>
#include <cstring>

// A call's result, and then the error that it left behind if that is another.
#define SHOW(...) show(#__VA_ARGS__, (__VA_ARGS__))
// The same for a launch.
#define LAUNCH(...) do { __VA_ARGS__; show(#__VA_ARGS__, cudaPeekAtLastError()); } while (0)
#define VALUE(...) printf("%s = %lld\n", #__VA_ARGS__, (long long)(__VA_ARGS__))

inline void show(const char *question, cudaError_t answer) {
  cudaError_t last = cudaGetLastError();
  printf("%s: %s", question, cudaGetErrorName(answer));
  if (last != answer) printf(", leaving %s", cudaGetErrorName(last));
  printf("\n");
}

struct Topic {
  const char *name;
  void (*ask)();
};

template <size_t N> int ask_topic(const Topic (&topics)[N], int argc, char **argv) {
  setvbuf(stdout, nullptr, _IOLBF, 0);
  for (const Topic &topic : topics) {
    if (argc < 2) printf("%s\n", topic.name);
    else if (!strcmp(topic.name, argv[1])) topic.ask();
  }
  return 0;
}
