// Questions to the driver API and NVRTC, asked as in answers.cu.
#include "show.cuh"
#include <cuda.h>
#include <cudaTypedefs.h>
#include <nvrtc.h>
#include <string>

static void show(const char *question, CUresult answer) {
  const char *name = "?";
  cuGetErrorName(answer, &name);
  printf("%s: %s\n", question, name);
}

static const char ptx[] = R"(
.version 7.0
.target sm_75
.address_size 64
.global .u32 offset = 40;
.visible .entry store(.param .u64 out, .param .u32 value) {
  .reg .u32 %r<2>;
  .reg .u64 %out;
  ld.param.u64 %out, [out];
  ld.param.u32 %r0, [value];
  ld.global.u32 %r1, [offset];
  add.u32 %r0, %r0, %r1;
  st.global.u32 [%out], %r0;
  ret;
})";

__global__ void negate(int *cell) { *cell = -*cell; }

static int peek(CUdeviceptr address) {
  int value = -1;
  cuMemcpyDtoH(&value, address, sizeof value);
  return value;
}

static CUdeviceptr start() {
  CUcontext context;
  CUdeviceptr out;
  cuInit(0), cuCtxCreate(&context, nullptr, 0, 0), cuMemAlloc(&out, 4096);
  return out;
}

static void contexts() {
  int n;
  unsigned flags;
  CUdevice device;
  CUcontext primary, own, current;
  CUdeviceptr out, base;
  size_t size;
  SHOW(cuDeviceGetCount(&n));
  SHOW(cuInit(1));
  SHOW(cuInit(0));
  SHOW(cuDeviceGet(&device, 1));
  SHOW(cuDeviceGet(&device, 0));
  SHOW(cuDeviceGetAttribute(&n, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device)), VALUE(n);
  SHOW(cuCtxGetCurrent(&current)), VALUE(current == nullptr);
  SHOW(cuMemAlloc(&out, 4));
  SHOW(cuCtxPopCurrent(&current));
  SHOW(cuDevicePrimaryCtxGetState(device, &flags, &n)), VALUE(n);
  SHOW(cuDevicePrimaryCtxRetain(&primary, device));
  SHOW(cuCtxSetCurrent(primary));
  SHOW(cuCtxCreate(&own, nullptr, 0, device));
  SHOW(cuCtxPopCurrent(&current)), VALUE(current == own);
  SHOW(cuCtxGetCurrent(&current)), VALUE(current == primary);
  SHOW(cuMemAlloc(&out, 0));
  SHOW(cuMemAlloc(&out, 400));
  SHOW(cuMemGetAddressRange(&base, &size, out + 8)), VALUE(base == out), VALUE(size);
  SHOW(cuPointerGetAttribute(&n, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, out)), VALUE(n);
  SHOW(cuPointerGetAttribute(&n, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, (CUdeviceptr)&n));
  SHOW(cuMemsetD32(out, 77, 100));
  SHOW(cuMemsetD32(out, 77, 101));
  SHOW(cuMemsetD32(out + 1, 77, 1));
  SHOW(cuMemsetD16(out + 4, 1, 2)), VALUE(peek(out + 4));
  negate<<<1, 1>>>((int *)out), VALUE(peek(out));
  SHOW(cuMemFree(out));
  SHOW(cuMemFree(out));
  SHOW(cuCtxDestroy(own));
  for (int code : {0, 1, 2, 3, 101, 200, 201, 218, 301, 400, 500, 700, 701, 719}) {
    const char *name, *text;
    cuGetErrorName(CUresult(code), &name), cuGetErrorString(CUresult(code), &text);
    printf("%s: %s\n", name, text);
  }
}

static void modules() {
  CUdeviceptr out = start(), variable;
  CUmodule module;
  CUfunction store;
  int value = 2, n;
  size_t size;
  void *arguments[] = {&out, &value};
  SHOW(cuModuleLoad(&module, "no such file"));
  SHOW(cuModuleLoadData(&module, ptx));
  SHOW(cuModuleGetFunction(&store, module, "absent"));
  SHOW(cuModuleGetFunction(&store, module, "store"));
  SHOW(cuFuncGetAttribute(&n, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, store)), VALUE(n);
  SHOW(cuLaunchKernel(store, 1, 1, 1, 2000, 1, 1, 0, 0, arguments, nullptr));
  SHOW(cuLaunchKernel(store, 1, 1, 1, 1, 1, 1, 0, 0, nullptr, nullptr));
  SHOW(cuLaunchKernel(store, 1, 1, 1, 1, 1, 1, 0, 0, arguments, nullptr)), VALUE(peek(out));
  SHOW(cuModuleGetGlobal(&variable, &size, module, "absent"));
  SHOW(cuModuleGetGlobal(&variable, &size, module, "offset")), VALUE(size);
  SHOW(cuMemcpyHtoD(variable, &value, 4));
  struct { CUdeviceptr out; int value; } packed = {out, 9};
  size = 12;
  void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
  SHOW(cuLaunchKernel(store, 1, 1, 1, 1, 1, 1, 0, 0, nullptr, extra)), VALUE(peek(out));
  SHOW(cuModuleUnload(module));

  CUlibrary library;
  CUkernel kernel;
  SHOW(cuLibraryLoadData(&library, ptx, nullptr, nullptr, 0, nullptr, nullptr, 0));
  SHOW(cuLibraryGetKernel(&kernel, library, "store"));
  SHOW(cuLaunchKernel((CUfunction)kernel, 1, 1, 1, 1, 1, 1, 0, 0, arguments, nullptr)), VALUE(peek(out));

  CUlinkState link;
  void *image;
  value = 3;
  SHOW(cuLinkCreate(0, nullptr, nullptr, &link));
  SHOW(cuLinkAddData(link, CU_JIT_INPUT_PTX, (void *)ptx, sizeof ptx, "store.ptx", 0, nullptr, nullptr));
  SHOW(cuLinkComplete(link, &image, &size));
  SHOW(cuModuleLoadData(&module, image));
  SHOW(cuLinkDestroy(link));
  cuModuleGetFunction(&store, module, "store");
  SHOW(cuLaunchKernel(store, 1, 1, 1, 1, 1, 1, 0, 0, arguments, nullptr)), VALUE(peek(out));
}

static void rows_and_events() {
  CUdeviceptr out = start(), managed;
  SHOW(cuMemsetD2D32(out, 64, 7, 2, 3)), VALUE(peek(out + 132));
  SHOW(cuMemsetD2D8(out, 64, 1, 2, 3)), VALUE(peek(out + 128));
  CUDA_MEMCPY2D rows = {};
  rows.srcMemoryType = rows.dstMemoryType = CU_MEMORYTYPE_DEVICE;
  rows.srcDevice = out, rows.srcPitch = 64, rows.dstDevice = out + 1024, rows.dstPitch = 12;
  rows.WidthInBytes = 8, rows.Height = 3;
  SHOW(cuMemcpy2DUnaligned(&rows)), VALUE(peek(out + 1024 + 28));
  SHOW(cuMemAllocManaged(&managed, 64, CU_MEM_ATTACH_GLOBAL));
  SHOW(cuMemPrefetchAsync(managed, 64, {CU_MEM_LOCATION_TYPE_DEVICE, 0}, 0, 0));
  CUevent event;
  SHOW(cuEventCreate(&event, 0));
  SHOW(cuEventRecordWithFlags(event, 0, CU_EVENT_RECORD_DEFAULT));
  SHOW(cuEventSynchronize(event));

  CUlibrary library;
  CUkernel kernel;
  CUfunction function;
  const char *name;
  size_t offset, size;
  int blocks;
  cuLibraryLoadData(&library, ptx, nullptr, nullptr, 0, nullptr, nullptr, 0);
  cuLibraryGetKernel(&kernel, library, "store");
  SHOW(cuKernelGetName(&name, kernel)), puts(name);
  SHOW(cuKernelGetParamInfo(kernel, 1, &offset, &size)), VALUE(offset), VALUE(size);
  SHOW(cuKernelGetFunction(&function, kernel));
  SHOW(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(&blocks, function, 256, 0, 0)), VALUE(blocks);
}

static void entry_points() {
  void *found;
  cudaDriverEntryPointQueryResult result;
  SHOW(cudaGetDriverEntryPointByVersion("cuAbsent", &found, 12000, cudaEnableDefault, &result));
  VALUE(result), VALUE(found == nullptr);
  CUdriverProcAddressQueryResult status;
  SHOW(cuGetProcAddress("cuAbsent", &found, 12000, 0, &status)), VALUE(status);
  SHOW(cudaGetDriverEntryPointByVersion("cuMemAlloc", &found, 12000, cudaEnableDefault, &result)), VALUE(result);
  CUdeviceptr out;
  cudaFree(nullptr);
  SHOW(((PFN_cuMemAlloc_v3020)found)(&out, 4096));
  cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &found, 12000, cudaEnableDefault, &result);
  auto encode = [&](cuuint64_t stride) {
    CUtensorMap map;
    cuuint64_t sizes[] = {32, 32};
    cuuint32_t box[] = {8, 8}, steps[] = {1, 1};
    return ((PFN_cuTensorMapEncodeTiled_v12000)found)(
        &map, CU_TENSOR_MAP_DATA_TYPE_INT32, 2, (void *)out, sizes, &stride, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
        CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  };
  SHOW(encode(128));
  SHOW(encode(130));
}

static void run_compiled(bool as_machine_code) {
  CUdeviceptr out = start();
  nvrtcProgram program;
  nvrtcCreateProgram(&program,
                     "extern \"C\" __global__ void column(int *out) {\n"
                     "  __shared__ int tile[32][32];\n"
                     "  tile[threadIdx.x][0] = threadIdx.x;\n"
                     "  __syncwarp();\n"
                     "  out[threadIdx.x] = tile[31 - threadIdx.x][0];\n"
                     "}\n",
                     "column.cu", 0, nullptr, nullptr);
  const char *options[] = {as_machine_code ? "-arch=sm_90" : "-arch=compute_90", "-lineinfo"};
  VALUE(nvrtcCompileProgram(program, 2, options));
  size_t size;
  (as_machine_code ? nvrtcGetCUBINSize : nvrtcGetPTXSize)(program, &size);
  std::string image(size, 0);
  (as_machine_code ? nvrtcGetCUBIN : nvrtcGetPTX)(program, image.data());
  nvrtcDestroyProgram(&program);
  CUmodule module;
  CUfunction column;
  void *arguments[] = {&out};
  SHOW(cuModuleLoadDataEx(&module, image.data(), 0, nullptr, nullptr));
  cuModuleGetFunction(&column, module, "column");
  SHOW(cuLaunchKernel(column, 1, 1, 1, 32, 1, 1, 0, 0, arguments, nullptr)), VALUE(peek(out + 4));
}

int main(int argc, char **argv) {
  static const Topic topics[] = {{"contexts", contexts},
                                 {"modules", modules},
                                 {"rows_and_events", rows_and_events},
                                 {"entry_points", entry_points},
                                 {"nvrtc_ptx", [] { run_compiled(false); }},
                                 {"nvrtc_cubin", [] { run_compiled(true); }}};
  return ask_topic(topics, argc, argv);
}
