"""Every form of mma, wmma, wgmma, ldmatrix, stmatrix and movmatrix through sm_90a."""

import itertools
import re
from collections.abc import Callable, Iterator

from driver import Driver
from kernels import Case, declare, dump_shared, fill_shared, kernel, load, store, vector
from samples import BITS, CHUNK, EXPONENT_BITS, TRIALS, metadata, pool, ramp

LAYOUTS = ("row", "col")
FP8 = list(itertools.product(("e4m3", "e5m2"), repeat=2))
INT8 = list(itertools.product(("s8", "u8"), repeat=2))
INT4 = list(itertools.product(("s4", "u4"), repeat=2))
WMMA_SHAPES = ("m16n16k16", "m8n32k16", "m32n8k16")
ROUNDS = 4
TILE = 8192  # bytes of shared memory that loads and stores may touch


def sizes(shape: str) -> list[int]:
    return [int(size) for size in re.findall(r"\d+", shape)]


def width(kind: str) -> int:
    return max(BITS[kind], 32)


def registers(elements: int, kind: str) -> int:
    return elements * BITS[kind] // width(kind) // 32


def product(types: list[str], grid: tuple[int, int], threads: int, size: int, *rest: int) -> Callable:
    """Runs a kernel whose parameters are out, the pools of A, B, C and metadata, and the rest."""

    def run(driver: Driver, name: str) -> bytes:
        _, a, b, c = types
        inputs = [driver.constant(pool(a, True)), driver.constant(pool(b, True)) + CHUNK // 4]
        inputs += [driver.constant(pool(c)), driver.constant(metadata(a))]
        out = driver.upload(bytes(grid[0] * grid[1] * size))
        driver.launch(name, grid, threads, [out, *inputs, *rest])
        return driver.take(out, grid[0] * grid[1] * size)

    return run


def in_registers(opcode: str, types: list[str], counts: list[int], selector: int | None = None) -> Case:
    bits = width(types[0])
    body = declare("d", counts[0], bits) + load("e", 1, "meta")
    for name, count in zip("abc", counts[1:], strict=True):
        body += load(name, count, f"{name}_pool", bits=bits)
    operands = [vector(name, count) for name, count in zip("dabc", counts, strict=True)]
    operands += [] if selector is None else ["%e0", str(selector)]
    body += f"{opcode} {', '.join(operands)};\n" + store("d", counts[0], bits=bits)
    run = product(types, (len(TRIALS), ROUNDS), 32, counts[0] * bits * 4)
    name = opcode if selector is None else f"{opcode} {selector}"
    return Case(name, kernel("out a_pool b_pool c_pool meta", body), run)


def mma(shape: str, types: str, mode: str = "row.col", tail: str = "", selector: int | None = None) -> Case:
    m, n, k = sizes(shape)
    kinds = types.split(".")
    products = 4 if (shape, kinds[1]) == ("m8n8k4", "f16") else 1
    elements = [m * n, m * k if selector is None else m * k // 2, k * n, m * n]
    counts = [registers(products * count, kind) for count, kind in zip(elements, kinds, strict=True)]
    name = "mma" if selector is None else "mma.sp" if selector else "mma.sp::ordered_metadata"
    return in_registers(f"{name}.sync.aligned.{shape}.{mode}.{types}{tail}", kinds, counts, selector)


def dense_mma() -> Iterator[Case]:
    for a, b in itertools.product(LAYOUTS, repeat=2):
        for d, c in (("f16", "f16"), ("f32", "f16"), ("f32", "f32")):
            yield mma("m8n8k4", f"{d}.f16.f16.{c}", f"{a}.{b}")
    for k in (8, 16):
        for types in ("f16.f16.f16.f16", "f32.f16.f16.f32", "f32.bf16.bf16.f32"):
            yield mma(f"m16n8k{k}", types)
        yield mma(f"m16n8k{k // 2}", "f32.tf32.tf32.f32")
        for (a, b), d in itertools.product(FP8, ("f16", "f32")):
            yield mma(f"m16n8k{k * 2}", f"{d}.{a}.{b}.{d}")
    for shape, rounding in itertools.product(("m8n8k4", "m16n8k4", "m16n8k8", "m16n8k16"), "nzmp"):
        yield mma(shape, "f64.f64.f64.f64", f"row.col.r{rounding}")
    for m, steps in ((8, 1), (16, 1), (16, 2)):
        for (a, b), mode in itertools.product(INT8 + INT4, ("row.col", "row.col.satfinite")):
            yield mma(f"m{m}n8k{steps * 128 // BITS[a]}", f"s32.{a}.{b}.s32", mode)
        for operation in ("and", "xor"):
            yield mma(f"m{m}n8k{steps * 128}", "s32.b1.b1.s32", tail=f".{operation}.popc")


def sparse_mma() -> Iterator[Case]:
    floats = ["f16.f16.f16.f16", "f32.f16.f16.f32", "f32.bf16.bf16.f32", "f32.tf32.tf32.f32"]
    for types in [*floats, "s32.s8.u8.s32", "s32.u4.s4.s32"]:
        bits = BITS[types.split(".")[1]]
        for steps in (1, 2):
            for selector in range((4 if bits >= 16 else 2) // steps):
                mode = "row.col.satfinite" if bits < 16 and selector == 0 else "row.col"
                yield mma(f"m16n8k{steps * 256 // bits}", types, mode, selector=selector)
    for a, b in FP8:
        yield mma("m16n8k64", f"f32.{a}.{b}.f32", selector=0)


def wmma_registers(shape: str, role: str, kind: str) -> int:
    m, n, k = sizes(shape)
    if kind == "f16" and role in "ab":
        return 8
    return registers({"a": m * k, "b": k * n}.get(role, m * n), kind)


def wmma_mma(shape: str, types: str, mode: str, operation: str = "") -> Case:
    kinds = types.split(".")
    counts = [wmma_registers(shape, role, kind) for role, kind in zip("dabc", kinds, strict=True)]
    written = f"{kinds[0]}.{kinds[3]}" if kinds[1] == "f16" else types
    return in_registers(f"wmma.mma{operation}.sync.aligned.{mode}.{shape}.{written}", kinds, counts)


def wmma_products() -> Iterator[Case]:
    for mode in ("row.col", "col.row"):
        for shape in WMMA_SHAPES:
            for d, c in itertools.product(("f16", "f32"), repeat=2):
                yield wmma_mma(shape, f"{d}.f16.f16.{c}", mode)
            for types in ("f32.bf16.bf16.f32", "s32.s8.s8.s32"):
                yield wmma_mma(shape, types, mode)
            yield wmma_mma(shape, "s32.u8.u8.s32", mode + ".satfinite")
        yield wmma_mma("m16n16k8", "f32.tf32.tf32.f32", mode)
        yield wmma_mma("m8n8k4", "f64.f64.f64.f64", mode)
    yield wmma_mma("m8n8k4", "f64.f64.f64.f64", "row.col.rm")
    yield wmma_mma("m8n8k32", "s32.s4.s4.s32", "row.col")
    yield wmma_mma("m8n8k32", "s32.u4.u4.s32", "row.col.satfinite")
    for operation in (".and.popc", ".xor.popc"):
        yield wmma_mma("m8n8k128", "s32.b1.b1.s32", "row.col", operation)


def movement(name: str, body: str, size: int) -> Case:
    def run(driver: Driver, entry: str) -> bytes:
        out = driver.upload(bytes(2 * size))
        driver.launch(entry, (2, 1), 32, [out, driver.constant(ramp())])
        return driver.take(out, 2 * size)

    return Case(name, kernel("out source", body), run)


def wmma_movement(shape: str, role: str, layout: str, kind: str, space: str) -> Case:
    """Shared tiles have rows 160 bytes apart; global ones, reached by generic addresses, the default stride."""
    count, bits = wmma_registers(shape, role, kind), width(kind)
    opcode = f"wmma.{'store' if role == 'd' else 'load'}.{role}.sync.aligned.{layout}.{shape}{space}.{kind}"
    address, stride = ("[%shared+32]", f", {160 * 8 // BITS[kind]}") if space else ("[%l1]", "")
    if role == "d":
        body = fill_shared("source", TILE) if space else f"mad.wide.u32 %l1, %trial, {TILE}, %out;\n"
        body += load("d", count, "source", bits=bits) + f"{opcode} {address}, {vector('d', count)}{stride};\n"
        return movement(opcode, body + (dump_shared(TILE) if space else ""), TILE)
    body = fill_shared("source", TILE) if space else f"mad.wide.u32 %l1, %trial, {CHUNK}, %source;\n"
    body += declare("d", count, bits) + f"{opcode} {vector('d', count)}, {address}{stride};\n"
    return movement(opcode, body + store("d", count, bits=bits), count * bits * 4)


def wmma_movements() -> Iterator[Case]:
    forms = [(shape, ("f16", "bf16", "s8"), ("f16", "f32", "s32")) for shape in WMMA_SHAPES]
    forms += [("m16n16k8", ("tf32",), ("f32",)), ("m8n8k4", ("f64",), ("f64",))]
    forms += [("m8n8k32", ("u4",), ("s32",)), ("m8n8k128", ("b1",), ("s32",))]
    for shape, factors, sums in forms:
        for role, layout, space in itertools.product("abcd", LAYOUTS, (".shared", "")):
            for kind in factors if role in "ab" else sums:
                if BITS[kind] >= 8 or layout == ("row" if role == "a" else "col"):
                    yield wmma_movement(shape, role, layout, kind, space)


def small_matrices() -> Iterator[Case]:
    rows = fill_shared("source", TILE) + "xor.b32 %r3, %thread, 5; mad.lo.u32 %r3, %r3, 48, %shared;\n"
    for count, trans in itertools.product((1, 2, 4), ("", ".trans")):
        form = f"sync.aligned.m8n8.x{count}{trans}.shared.b16"
        body = declare("d", count) + f"ldmatrix.{form} {vector('d', count)}, [%r3];\n" + store("d", count)
        yield movement(f"ldmatrix.{form}", rows + body, count * 128)
        body = load("d", count, "source") + f"stmatrix.{form} [%r3], {vector('d', count)};\n"
        yield movement(f"stmatrix.{form}", rows + body + dump_shared(TILE), TILE)
    opcode = "movmatrix.sync.aligned.m8n8.trans.b16"
    yield movement(opcode, load("d", 1, "source") + f"{opcode} %d0, %d0;\n" + store("d", 1), 128)


def descriptor(swizzle: int, start: int = 0, leading: int = 144, stride: int = 1024, base: int = 0) -> int:
    return start >> 4 | leading >> 4 << 16 | stride >> 4 << 32 | base << 49 | swizzle << 62


def wgmma(
    n: int,
    types: str,
    tail: str,
    a: int | None = descriptor(1),
    b: int = descriptor(1),
    selector: int | None = None,
    trials: int = len(TRIALS),
) -> Case:
    """`a` is None for registers; `tail` is scale-d and what follows it."""
    d_kind, a_kind, b_kind = types.split(".")[:3]
    count = registers(16 * n, d_kind)
    k = (256 if selector is None else 512) // BITS[a_kind]
    opcode = f"wgmma.mma_async{'' if selector is None else '.sp'}.sync.aligned.m64n{n}k{k}.{types}"
    operands = [vector("d", count), vector("a", 4) if a is None else "%left", "%right"]
    operands += [] if selector is None else ["%e0", str(selector)]
    body = fill_shared("a_pool", 12288) + fill_shared("b_pool", 28672, 12288)
    body += load("a", 4, "a_pool", 128) + load("d", count, "c_pool", 128) + load("e", 1, "meta", 128)
    body += "shr.u32 %r0, %shared, 4; mad.wide.u32 %left, %r0, 1, %left;\n"
    body += "add.u32 %r0, %r0, 768; mad.wide.u32 %right, %r0, 1, %right;\n"
    body += f"wgmma.fence.sync.aligned;\n{opcode} {', '.join(operands)}, {tail};\n"
    body += "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;\n" + store("d", count, 128)
    run = product([d_kind, a_kind, b_kind, d_kind], (trials, 1), 128, count * 512, a or 0, b)
    name = f"{opcode} {'registers' if a is None else hex(a)} {hex(b)} {selector} {tail}"
    return Case(name, kernel("out a_pool b_pool c_pool meta left right", body), run)


def wgmma_types() -> Iterator[Case]:
    forms = ["f32.f16.f16", "f16.f16.f16", "f32.bf16.bf16", "f32.tf32.tf32"]
    forms += [f"{d}.{a}.{b}" for d in ("f32", "f16") for a, b in FP8[:2]] + ["f32.e5m2.e5m2"]
    forms += ["s32.s8.s8", "s32.u8.u8.satfinite", "s32.s8.u8.satfinite", "s32.b1.b1.and.popc"]
    for types in forms:
        kind = types.split(".")[1]
        scales = ", {}, 1" if kind in EXPONENT_BITS else ""
        trans = ", 0" if BITS[kind] == 16 else ""
        yield wgmma(24, types, "1" + scales.format(1) + 2 * trans)
        yield wgmma(8, types, "0" + scales.format(-1) + trans, a=None)
        if kind != "b1":
            yield wgmma(16, types, "1" + scales.format(1) + 2 * trans, selector=0)
            yield wgmma(8, types, "1" + scales.format(1) + trans, a=None, selector=int(BITS[kind] >= 16))
    yield wgmma(256, "f32.f16.f16", "1, 1, -1, 0, 0", b=descriptor(2, stride=512))


def wgmma_layouts() -> Iterator[Case]:
    for swizzle, trans in itertools.product(range(4), (0, 1)):
        for start, base in ((0, 0), (32, 0), (112, 0), (384, 0), (384, 3), (640, 5), (0, 1)):
            a = descriptor(swizzle, start, 1280, 400, base)
            b = descriptor(swizzle, start, 2048, 1024, base)
            yield wgmma(136, "f32.f16.f16", f"1, 1, 1, {trans}, {trans}", a, b, trials=1)
        a, b = descriptor(swizzle, 0, 1280, 512), descriptor(swizzle, 0, 2048, 1024)
        yield wgmma(72, "f32.f16.f16", f"1, 1, 1, {trans}, {trans}", a, b, selector=0, trials=1)


def cases() -> Iterator[Case]:
    for family in (dense_mma, sparse_mma, wmma_products, wmma_movements, small_matrices):
        yield from family()
    yield from wgmma_types()
    yield from wgmma_layouts()
