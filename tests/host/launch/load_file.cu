// Loads the module that its argument names.
int main(int, char **argv) {
  cudaLibrary_t library;
  return cudaLibraryLoadFromFile(&library, argv[1], 0, 0, 0, 0, 0, 0);
}
