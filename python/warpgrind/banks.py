"""What one warp's access to shared memory costs. This mirrors include/warpgrind.h, and needs no run."""

import ctypes
import functools
import operator
from collections.abc import Iterable
from typing import Literal, NamedTuple, SupportsIndex, get_args

from warpgrind import installation

LANES = 32
# In the order of WgBankOp.
Op = Literal["load", "store", "matrix", "atomic", "compare-swap", "increment", "async-copy"]
_OPS: tuple[Op, ...] = get_args(Op)


class BankCost(NamedTuple):
    wavefronts: int
    conflicts: int  # the wavefronts beyond the fewest that the access could take
    ways: int  # of its worst phase


class _Access(ctypes.Structure):
    _fields_ = [
        ("op", ctypes.c_int),
        ("bytes", ctypes.c_uint32),
        ("active", ctypes.c_uint32),
        ("address", ctypes.c_uint32 * LANES),
    ]


class _Cost(ctypes.Structure):
    _fields_ = [(name, ctypes.c_uint32) for name in ("wavefronts", "conflicts", "ways", "best_ways")]


@functools.cache
def _library() -> ctypes.CDLL:
    library = ctypes.CDLL(str(installation.BANK_LIBRARY))
    library.wg_arch_find.argtypes, library.wg_arch_find.restype = [ctypes.c_char_p], ctypes.c_void_p
    library.wg_bank_cost.argtypes, library.wg_bank_cost.restype = [ctypes.c_void_p, ctypes.POINTER(_Access)], _Cost
    return library


def bank_cost(
    addresses: Iterable[SupportsIndex | None], *, width: int = 4, op: Op = "load", arch: str = "sm_90"
) -> BankCost:
    """`addresses` has the byte offset for each lane, from lane 0, or None for one that takes no part.

    Each lane accesses `width` bytes. `arch` is a name such as "sm_86", "Hopper" or "RTX 4090".
    """
    generation = _library().wg_arch_find(arch.encode())
    if not generation:
        raise ValueError(f"{arch!r} names no GPU")
    if op not in _OPS:
        raise ValueError(f"op is one of {', '.join(_OPS)}, not {op!r}")
    if width not in ((16,) if op == "matrix" else (1, 2, 4, 8, 16)):
        raise ValueError(f"a lane accesses 1, 2, 4, 8 or 16 bytes, and a row of a matrix has 16; not {width}")
    access = _Access(_OPS.index(op), width)
    for lane, given in enumerate(addresses):
        if lane == LANES:
            raise ValueError(f"a warp has only {LANES} lanes")
        if given is None:
            continue
        address = operator.index(given)
        if not 0 <= address < 2**32 or address % width:
            raise ValueError(f"lane {lane}: {address} is no offset in bytes that is a multiple of {width}")
        access.active |= 1 << lane
        access.address[lane] = address
    cost = _library().wg_bank_cost(generation, access)
    return BankCost(cost.wavefronts, cost.conflicts, cost.ways)
