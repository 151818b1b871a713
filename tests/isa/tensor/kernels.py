"""Pieces of PTX that the cases share."""

from collections.abc import Callable
from typing import NamedTuple

from driver import Driver
from samples import CHUNK

HEADER = ".version 8.7\n.target sm_90a\n.address_size 64\n"
NAME = "KERNEL"


class Case(NamedTuple):
    name: str
    ptx: str  # one kernel, called NAME; cases with the same text share it
    run: Callable[[Driver, str], bytes]  # given the kernel's real name


def kernel(parameters: str, body: str) -> str:
    """Each parameter is loaded into the register of its name. The shared array is at %shared."""
    names = parameters.split()
    loads = "".join(f".reg .b64 %{name}; ld.param.u64 %{name}, [{name}];\n" for name in names)
    return f""".visible .entry {NAME}({", ".join(f".param .u64 {name}" for name in names)}) {{
.reg .b32 %thread, %trial, %round, %rounds, %shared, %r<8>;
.reg .b64 %at, %l<4>;
.reg .pred %p<2>;
.shared .align 1024 .b8 tile[40960];
mov.u32 %thread, %tid.x; mov.u32 %trial, %ctaid.x; mov.u32 %round, %ctaid.y; mov.u32 %rounds, %nctaid.y;
mov.u32 %shared, tile;
{loads}{body}
ret;
}}
"""


def vector(name: str, count: int) -> str:
    return "{" + ", ".join(f"%{name}{index}" for index in range(count)) + "}"


def declare(name: str, count: int, bits: int = 32) -> str:
    return f".reg .b{bits} %{name}<{count}>;\n"


def load(name: str, count: int, source: str, threads: int = 32, bits: int = 32) -> str:
    """Declares registers and fills them from the trial's chunk. Each round starts 1 KiB further."""
    size = bits // 8
    text = declare(name, count, bits)
    text += f"mad.wide.u32 %at, %trial, {CHUNK}, %{source}; mad.wide.u32 %at, %round, 1024, %at;\n"
    text += f"mad.wide.u32 %at, %thread, {size}, %at;\n"
    return text + "".join(f"ld.global.b{bits} %{name}{i}, [%at+{i * threads * size}];\n" for i in range(count))


def store(name: str, count: int, threads: int = 32, bits: int = 32) -> str:
    """Writes registers to %out, by trial, round, register and thread."""
    size = bits // 8
    text = f"mad.lo.u32 %r0, %trial, %rounds, %round; mad.wide.u32 %at, %r0, {count * threads * size}, %out;\n"
    text += f"mad.wide.u32 %at, %thread, {size}, %at;\n"
    return text + "".join(f"st.global.b{bits} [%at+{i * threads * size}], %{name}{i};\n" for i in range(count))


def copy_loop(move: str, memory: str, trial_bytes: int, size: int, offset: int) -> str:
    return f"""{{
mov.u32 %r1, %ntid.x; shl.b32 %r0, %thread, 3;
next: mad.wide.u32 %at, %trial, {trial_bytes}, %{memory}; mad.wide.u32 %at, %r0, 1, %at;
add.u32 %r2, %shared, %r0; add.u32 %r2, %r2, {offset};
{move}
mad.lo.u32 %r0, %r1, 8, %r0; setp.lt.u32 %p0, %r0, {size}; @%p0 bra next;
}}
fence.proxy.async; bar.sync 0;
"""


def fill_shared(source: str, size: int, offset: int = 0) -> str:
    return copy_loop("ld.global.b64 %l0, [%at]; st.shared.b64 [%r2], %l0;", source, CHUNK, size, offset)


def dump_shared(size: int) -> str:
    move = "ld.shared.b64 %l0, [%r2]; st.global.b64 [%at], %l0;"
    return "bar.sync 0;\n" + copy_loop(move, "out", size, size, 0)
