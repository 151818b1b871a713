"""The few calls of CUDA's driver API that the cases need. They reach a GPU or Warpgrind's stand-in alike."""

import ctypes
from ctypes import byref, c_size_t, c_uint32, c_uint64, c_void_p
from typing import NamedTuple


class TensorMap(NamedTuple):
    """The arguments of cuTensorMapEncodeTiled, but for the address."""

    element: int
    sizes: tuple[int, ...]
    strides: tuple[int, ...]
    box: tuple[int, ...]
    steps: tuple[int, ...] = (1, 1, 1, 1, 1)
    interleave: int = 0
    swizzle: int = 0
    promotion: int = 0
    fill: int = 0


class Driver:
    def __init__(self) -> None:
        self.library = ctypes.CDLL("libcuda.so.1")
        self.module = c_void_p()
        self.uploaded: dict[bytes, int] = {}
        context = c_void_p()
        self.call("cuInit", 0)
        self.call("cuDevicePrimaryCtxRetain", byref(context), 0)
        self.call("cuCtxSetCurrent", context)

    def call(self, name: str, *arguments: object) -> None:
        if status := getattr(self.library, name)(*arguments):
            raise RuntimeError(f"{name} gave error {status}")

    def load(self, ptx: str) -> None:
        self.call("cuModuleLoadData", byref(self.module), ptx.encode())

    def upload(self, content: bytes) -> int:
        address = c_uint64()
        self.call("cuMemAlloc_v2", byref(address), c_size_t(len(content)))
        self.call("cuMemcpyHtoD_v2", address, content, c_size_t(len(content)))
        return address.value

    def constant(self, content: bytes) -> int:
        """The address of bytes that no kernel writes."""
        if content not in self.uploaded:
            self.uploaded[content] = self.upload(content)
        return self.uploaded[content]

    def take(self, address: int, size: int) -> bytes:
        """Reads an allocation and frees it."""
        content = ctypes.create_string_buffer(size)
        self.call("cuMemcpyDtoH_v2", content, c_uint64(address), c_size_t(size))
        self.call("cuMemFree_v2", c_uint64(address))
        return content.raw

    def launch(self, kernel: str, grid: tuple[int, int], threads: int, arguments: list[int]) -> None:
        """Every parameter is a .u64."""
        function = c_void_p()
        self.call("cuModuleGetFunction", byref(function), self.module, kernel.encode())
        values = [c_uint64(argument) for argument in arguments]
        pointers = (c_void_p * len(values))(*map(ctypes.addressof, values))
        self.call("cuLaunchKernel", function, *grid, 1, threads, 1, 1, 0, None, pointers, None)
        self.call("cuCtxSynchronize")

    def encode(self, tensor: TensorMap, address: int) -> bytes | None:
        """The 128 bytes of a map, or None if the driver refuses it."""
        room = ctypes.create_string_buffer(256)
        opaque = (ctypes.addressof(room) + 127) & -128
        status = self.library.cuTensorMapEncodeTiled(
            c_void_p(opaque),
            tensor.element,
            len(tensor.sizes),
            c_void_p(address),
            (c_uint64 * 8)(*tensor.sizes),
            (c_uint64 * 8)(*tensor.strides),
            (c_uint32 * 8)(*tensor.box),
            (c_uint32 * 8)(*tensor.steps),
            tensor.interleave,
            tensor.swizzle,
            tensor.promotion,
            tensor.fill,
        )
        return None if status else ctypes.string_at(opaque, 128)
