// Calls library.cu, which is linked with it or named by its argument.
#include <cstdio>
#include <dlfcn.h>

int main(int argc, char **argv) {
  for (int round = 0; round < 2; round++) {
    void *library = dlopen(argc > 1 ? argv[1] : nullptr, RTLD_NOW);
    printf("%d\n", ((int (*)())dlsym(library, "from_library"))());
    dlclose(library);
  }
}
