"""Device work that Python does on the CPU, as an operation in a stream. This mirrors src/host/cuda/served.h."""

import ctypes
import enum
import struct
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from warpgrind.process import library

_RANK = 8
_RANGE = struct.Struct(f"PIIQQ{_RANK}Q{_RANK}q")
_CALL = struct.Struct("PPPPPN")
_Callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p)

library.warpgrind_serve.argtypes = [ctypes.c_void_p, ctypes.c_char_p]
library.warpgrind_await_turn.argtypes = [ctypes.c_void_p]
library.warpgrind_host_address.argtypes = [ctypes.c_void_p]
library.warpgrind_host_address.restype = ctypes.c_void_p
library.warpgrind_allocate.argtypes = [ctypes.c_void_p, ctypes.c_size_t]
library.warpgrind_free.argtypes = [ctypes.c_void_p]
library.cudaStreamSynchronize.argtypes = [ctypes.c_void_p]
library.cudaGetErrorString.restype = ctypes.c_char_p

host_address: Callable[[int], int] = library.warpgrind_host_address


class Use(enum.IntEnum):
    READ = 0  # the result is computed from all of it
    MOVED = 1  # it may only be passed on, or left out in part
    WRITTEN = 2
    UPDATED = 3


class Range(NamedTuple):
    """The elements of a strided array, with the strides in elements."""

    name: bytes
    use: Use
    address: int
    element_bytes: int
    shape: Sequence[int]
    strides: Sequence[int]


def _check(code: int) -> None:
    if code:
        library.cudaGetLastError()
        raise RuntimeError(f"CUDA error: {library.cudaGetErrorString(code).decode()}")


def _address_of(data: bytes) -> int:
    return ctypes.c_void_p.from_buffer(ctypes.c_char_p(data)).value or 0


def _pack(part: Range, address: int, run: int, axes: list[tuple[int, int]]) -> Iterator[bytes]:
    if len(axes) > _RANK:
        stride, count = axes[-1]
        for i in range(count):
            yield from _pack(part, address + i * stride, run, axes[:-1])
        return
    strides, counts = zip(*axes, *[(0, 0)] * (_RANK - len(axes)), strict=True)
    yield _RANGE.pack(_address_of(part.name), part.use, len(axes), address, run, *counts, *strides)


def _packed(part: Range) -> Iterator[bytes]:
    """Axes that continue one another become one run of bytes."""
    run, axes = part.element_bytes, []
    for stride, count in sorted(zip(part.strides, part.shape, strict=True)):
        if stride * part.element_bytes == run:
            run *= count
        elif stride and count > 1:
            axes.append((stride * part.element_bytes, count))
    return _pack(part, part.address, run, axes)


def _serve(stream: int, name: bytes, ranges: Sequence[Range], run: int = 0, release: int = 0, context: int = 0) -> None:
    packed = [record for part in ranges if 0 not in part.shape for record in _packed(part)]
    table = b"".join(packed)
    call = _CALL.pack(_address_of(name), run, release, context, _address_of(table), len(packed))
    _check(library.warpgrind_serve(stream, call))


def await_turn(stream: int) -> None:
    """Until `declare`, the caller may then do the stream's next operation, through `host_address`."""
    _check(library.warpgrind_await_turn(stream))


def declare(stream: int, name: bytes, ranges: Sequence[Range]) -> None:
    _serve(stream, name, ranges)


def synchronize(stream: int) -> None:
    _check(library.cudaStreamSynchronize(stream))


def allocate(size: int) -> int:
    """In the place of a framework's pool, which would hide overruns. Gives 0 if there is no room."""
    pointer = ctypes.c_void_p()
    if library.warpgrind_allocate(ctypes.byref(pointer), size):
        library.cudaGetLastError()
    return pointer.value or 0


free: Callable[[int], int] = library.warpgrind_free

# ---- Work in a graph ----

# By the address of its flag, which the runtime sets when the last graph lets go. It then holds its lock, under which
# no Python code may run.
_captured: dict[int, tuple[ctypes.c_int, Callable[[], None]]] = {}


_run_captured = _Callback(lambda context: _captured[context][1]())


def capture(stream: int, name: bytes, ranges: Sequence[Range], work: Callable[[], None]) -> None:
    """`work` runs at each launch of the graph, on any thread."""
    for context in [context for context, (released, _) in list(_captured.items()) if released]:
        del _captured[context]
    flag = ctypes.c_int()
    _captured[ctypes.addressof(flag)] = flag, work
    run, release = (ctypes.cast(f, ctypes.c_void_p).value or 0 for f in (_run_captured, library.warpgrind_set_flag))
    _serve(stream, name, ranges, run, release, ctypes.addressof(flag))
