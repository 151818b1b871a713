// Stands for cuBLAS where the toolkit lacks it.
int cublasCreate_v2(void **handle);

int cublasCreate_v2(void **handle) {
    *handle = 0;
    return 0;
}
