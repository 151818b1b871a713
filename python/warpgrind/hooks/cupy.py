"""CuPy: its own kernels are told from the user's, and each array is an allocation of its own."""

import sys
from types import FrameType
from typing import Any

import cupy

from warpgrind.hooks import replace, sources


def _is_cupys_own(source: str) -> bool:
    """Its array operations are generated around one header, and its raw kernels are compiled from its own modules."""
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__name__", "").startswith("warpgrind."):
        frame = frame.f_back
    caller = frame.f_globals.get("__name__", "") if frame else ""
    is_jit = caller.startswith("cupyx.jit")
    return not is_jit and ("cupy/carray.cuh" in source or caller.partition(".")[0] in ("cupy", "cupyx"))


def keep_sources() -> None:
    @replace(cupy.cuda.compiler, "_compile_module_with_cache", "source")
    def keep_source(original: Any, source: str, *args: Any, **kwargs: Any) -> Any:
        folder = "frameworks/cupy-kernels" if _is_cupys_own(source) else "sources"
        return original(sources.kept(source, "cupy.cu", folder), *args, **kwargs)


def bypass_pool() -> None:
    from warpgrind import served

    def allocate(size: int, _device: int) -> int:
        pointer = served.allocate(size)
        if size and not pointer:
            raise cupy.cuda.memory.OutOfMemoryError(size, 0)
        return pointer

    cupy.cuda.set_allocator(cupy.cuda.PythonFunctionAllocator(allocate, lambda pointer, _: served.free(pointer)).malloc)
