"""A tiny framework over the driver's API, for tests that must do without the real ones."""

import ctypes
import functools
import os

cuda = ctypes.CDLL("libcuda.so.1")


def call(name, *arguments):
    code = getattr(cuda, name)(*arguments)
    assert code == 0, f"{name} gave {code}"


def handle(name, *arguments):
    result = ctypes.c_void_p()
    call(name, ctypes.byref(result), *arguments)
    return result


@functools.cache
def start():
    call("cuInit", 0)
    call("cuCtxSetCurrent", handle("cuDevicePrimaryCtxRetain", 0))


@functools.cache
def module(image=None):
    start()
    if image is None:
        with open(os.environ["KERNELS"], "rb") as file:
            image = file.read()
    return handle("cuModuleLoadData", image)


def launch(name, *arguments, image=None):
    pointers = (ctypes.c_void_p * len(arguments))(*map(ctypes.addressof, arguments))
    kernel = handle("cuModuleGetFunction", module(image), name.encode())
    call("cuLaunchKernel", kernel, 1, 1, 1, 32, 1, 1, 0, None, pointers, None)
    call("cuCtxSynchronize")


def column(stride):
    launch("column", ctypes.c_int(stride))


def mirror(waits):
    start()
    launch("mirror", ctypes.c_int(waits), handle("cuMemAlloc_v2", ctypes.c_size_t(128)))


def cubin_of(source):
    nvrtc, program, size = ctypes.CDLL(os.environ["NVRTC"]), ctypes.c_void_p(), ctypes.c_size_t()
    assert not nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.encode(), None, 0, None, None)
    assert not nvrtc.nvrtcCompileProgram(program, 1, (ctypes.c_char_p * 1)(b"-arch=sm_90"))
    assert not nvrtc.nvrtcGetCUBINSize(program, ctypes.byref(size))
    cubin = ctypes.create_string_buffer(size.value)
    assert not nvrtc.nvrtcGetCUBIN(program, cubin)
    return cubin.raw
