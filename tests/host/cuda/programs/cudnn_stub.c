// Stands for cuDNN where the toolkit lacks it.
int cudnnCreate(void **handle);

int cudnnCreate(void **handle) {
    *handle = 0;
    return 0;
}
