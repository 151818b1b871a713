// usage: opencl KERNEL N SOURCE...
// Runs a workload on PoCL, and prints the output's checksum and the seconds that one launch took.
#define CL_TARGET_OPENCL_VERSION 120

#include "base/clock.h"
#include "base/file.h"
#include "wide_problem.h"

#include <CL/cl.h>
#include <err.h>
#include <stdlib.h>

static void check(cl_int status, const char *what) {
    if (status != CL_SUCCESS)
        errx(2, "cannot %s: OpenCL error %d", what, status);
}

static void *allocate(size_t bytes) {
    void *memory = calloc(1, bytes + 1);
    if (!memory)
        errx(2, "out of memory");
    return memory;
}

static cl_device_id find_pocl(void) {
    enum { MAX_PLATFORMS = 16 };
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint count;
    check(clGetPlatformIDs(MAX_PLATFORMS, platforms, &count), "list the platforms");
    for (cl_uint i = 0; i < count && i < MAX_PLATFORMS; i++) {
        char name[256] = "";
        cl_device_id device;
        clGetPlatformInfo(platforms[i], CL_PLATFORM_NAME, sizeof name, name, NULL);
        if (!strcmp(name, "Portable Computing Language") &&
            clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_CPU, 1, &device, NULL) == CL_SUCCESS)
            return device;
    }
    errx(2, "PoCL is not installed");
}

static cl_kernel build(cl_context context, cl_device_id device, const char *name, char **paths) {
    WgText source = {0};
    WgError error;
    for (; *paths; paths++)
        if (!wg_file_read(*paths, SIZE_MAX, &source, &error))
            errx(2, "%s", error.message);
    cl_int status;
    const char *text = wg_text_string(&source);
    cl_program program = clCreateProgramWithSource(context, 1, &text, NULL, &status);
    check(status, "create the program");
    check(clBuildProgram(program, 1, &device, "", NULL, NULL), "build the program");
    cl_kernel kernel = clCreateKernel(program, name, &status);
    check(status, "find the kernel");
    wg_text_free(&source);
    return kernel;
}

// Gives the output's buffer.
static cl_mem set_arguments(cl_context context, cl_kernel kernel, const Problem *problem, int n) {
    cl_mem buffer = NULL;
    for (cl_uint i = 0; i < problem->array_count; i++) {
        cl_int status;
        buffer =
            clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, problem->bytes[i], problem->arrays[i], &status);
        check(status, "create a buffer");
        check(clSetKernelArg(kernel, i, sizeof buffer, &buffer), "set an argument");
    }
    check(clSetKernelArg(kernel, problem->array_count, sizeof n, &n), "set an argument");
    return buffer;
}

static double launch(cl_command_queue queue, cl_kernel kernel, const Problem *problem) {
    size_t threads[2] = {problem->grid[0] * problem->block[0], problem->grid[1] * problem->block[1]};
    double start = wg_seconds();
    check(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, threads, problem->block, 0, NULL, NULL), "launch");
    check(clFinish(queue), "finish");
    return wg_seconds() - start;
}

int main(int argc, char **argv) {
    Problem problem = {.allocate = allocate};
    int n = argc > 3 ? atoi(argv[2]) : 0;
    if (n <= 0 || !make_any_problem(&problem, argv[1], (size_t)n))
        errx(2, "usage: opencl KERNEL N SOURCE...");
    cl_int status;
    cl_device_id device = find_pocl();
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "create a context");
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
    check(status, "create a queue");
    cl_kernel kernel = build(context, device, argv[1], argv + 3);
    cl_mem output = set_arguments(context, kernel, &problem, n);

    launch(queue, kernel, &problem); // PoCL compiles at the first launch
    double seconds = launch(queue, kernel, &problem);
    unsigned last = problem.array_count - 1;
    check(clEnqueueReadBuffer(queue, output, CL_TRUE, 0, problem.bytes[last], problem.arrays[last], 0, NULL,
                              NULL),
          "read the output");
    print_output_checksum(&problem);
    printf(" %.6f\n", seconds);
    return 0;
}
