"""Tensor maps, and tensor and bulk copies with their swizzles, fills, steps and reductions."""

import functools
from collections.abc import Callable, Iterator

from driver import Driver, TensorMap
from kernels import Case, dump_shared, fill_shared, kernel
from samples import CHUNK, TRIALS, pool, ramp

# In the order of CUtensorMapDataType, each with the pool that suits it.
ELEMENTS = ("u8", "f16", "u32", "s32", "u64", "s64", "f16", "f32", "f64", "bf16", "f32", "f32", "f32")
ELEMENT_BYTES = (1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4)
U8, U16, U32, S32, U64, S64, F16, F32, F64, BF16, F32_FTZ, TF32, TF32_FTZ = range(13)
TILE = 8192
STORED = 32768  # bytes of the tensor that a store may touch


def coordinates(rank: int) -> tuple[str, str]:
    setup = "".join(f"cvt.u32.u64 %r{3 + axis}, %x{axis};\n" for axis in range(rank))
    setup += "cvt.u32.u64 %r0, %offset; add.u32 %r0, %r0, %shared; setp.eq.u32 %p1, %thread, 0;\n"
    return setup, "[%map, {" + ", ".join(f"%r{3 + axis}" for axis in range(rank)) + "}]"


def load_kernel(rank: int) -> str:
    """The wait gives up in the end, and the tile's last word tells whether the expected bytes had come."""
    setup, box = coordinates(rank)
    body = f"""{fill_shared("background", TILE)}{setup}
cvt.u32.u64 %r1, %bytes; mov.u32 %r2, 0;
@!%p1 bra done;
mbarrier.init.shared.b64 [tile+{TILE}], 1; fence.proxy.async;
mbarrier.arrive.expect_tx.shared.b64 _, [tile+{TILE}], %r1;
cp.async.bulk.tensor.{rank}d.shared::cluster.global.mbarrier::complete_tx::bytes [%r0], {box}, [tile+{TILE}];
again: mbarrier.test_wait.parity.shared.b64 %p0, [tile+{TILE}], 0;
@%p0 bra waited;
add.u32 %r2, %r2, 1; setp.lt.u32 %p1, %r2, 20000; @%p1 bra again;
waited: selp.u32 %r2, 1, 0, %p0; st.shared.u32 [tile+{TILE - 4}], %r2;
done:
{dump_shared(TILE)}"""
    return kernel("out background map offset bytes x0 x1 x2 x3 x4", body)


def store_kernel(rank: int, operation: str) -> str:
    setup, box = coordinates(rank)
    opcode = f"cp{'.reduce' if operation else ''}.async.bulk.tensor.{rank}d.global.shared::cta{operation}"
    body = fill_shared("source", TILE) + setup + f"@%p1 {opcode}.bulk_group {box}, [%r0];\n"
    body += "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"
    return kernel("source map offset x0 x1 x2 x3 x4", body)


def box_bytes(tensor: TensorMap) -> int:
    size = 8 << tensor.interleave if tensor.interleave else ELEMENT_BYTES[tensor.element]
    for axis, (extent, step) in enumerate(zip(tensor.box, tensor.steps, strict=False)):
        size *= 1 if tensor.interleave and axis == len(tensor.box) - 2 else -(-extent // step)
    return size


def map_address(driver: Driver, tensor: TensorMap, address: int) -> int:
    opaque = driver.encode(tensor, address)
    assert opaque, tensor
    return driver.upload(opaque)


def describe(tensor: TensorMap) -> str:
    fields = tensor._replace(steps=tensor.steps[: len(tensor.sizes)])
    return " ".join("x".join(map(str, field)) if isinstance(field, tuple) else str(field) for field in fields)


def padded(at: tuple[int, ...]) -> list[int]:
    return [*at, 0, 0, 0, 0][:5]


def tensor_load(tensor: TensorMap, at: tuple[int, ...], offset: int = 0, values: Callable[[], bytes] = ramp) -> Case:
    def run(driver: Driver, name: str) -> bytes:
        source = values()
        result = b""
        for start in range(0, len(source), CHUNK):
            address = map_address(driver, tensor, driver.constant(source) + start)
            out, background = driver.upload(bytes(TILE)), driver.constant(b"\xee" * TILE)
            driver.launch(name, (1, 1), 128, [out, background, address, offset, box_bytes(tensor), *padded(at)])
            result += driver.take(out, TILE)
        return result

    return Case(f"load {describe(tensor)} at {at} to {offset}", load_kernel(len(at)), run)


def tensor_store(tensor: TensorMap, at: tuple[int, ...], offset: int = 0, operation: str | None = None) -> Case:
    """An operation, even an empty one, asks for the element's own values rather than the ramp."""

    def run(driver: Driver, name: str) -> bytes:
        source = ramp() if operation is None else pool(ELEMENTS[tensor.element])
        result = b""
        for start in range(0, len(source), CHUNK):
            out = driver.upload(b"\xee" * STORED if operation is None else source[start + STORED :][:STORED])
            arguments = [driver.constant(source) + start, map_address(driver, tensor, out), offset]
            driver.launch(name, (1, 1), 128, [*arguments, *padded(at)])
            result += driver.take(out, STORED)
        return result

    name = f"store{operation or ''} {describe(tensor)} at {at} from {offset}"
    return Case(name, store_kernel(len(at), operation or ""), run)


def layouts() -> Iterator[Case]:
    boxes = [
        (TensorMap(U8, (1000,), (), (256,)), (784,)),
        (TensorMap(U32, (30, 9, 7), (128, 1280), (8, 4, 3)), (24, 7, 5)),
        (TensorMap(U16, (24, 5, 4, 3), (64, 320, 2048), (16, 2, 3, 2)), (8, 1, 2, 1)),
        (TensorMap(U64, (6, 3, 3, 3, 3), (48, 160, 512, 2048), (4, 2, 2, 2, 2)), (2, 1, 2, 0, 1)),
        (TensorMap(U32, (32, 30, 6), (128, 4096), (8, 11, 5), (1, 3, 2)), (4, 22, 1)),
        (TensorMap(U8, (21, 9), (32,), (32, 4)), (0, 7)),
    ]
    for swizzle in (1, 2, 3):
        for row in (16, 32, 48, 64, 128):
            if row <= 16 << swizzle:
                boxes.append((TensorMap(U16, (70, 40), (256,), (row // 2, 19), swizzle=swizzle), (16, 25)))
    for interleave, swizzle in ((1, 0), (1, 3), (2, 1)):
        tensor = TensorMap(F16, (20, 5, 3), (1024, 8192), (16, 2, 2), interleave=interleave, swizzle=swizzle)
        boxes += [(tensor, (8, 1, 1)), (tensor._replace(steps=(2, 1, 1)), (0, 1, 0))]
    for sizes, strides, box in (
        ((9, 5, 3, 4), (160, 1024, 4096), (8, 3, 2, 2)),
        ((9, 3, 3, 3, 2), (160, 512, 2048, 8192), (8, 2, 2, 2, 2)),
    ):
        tensor = TensorMap(F16, sizes, strides, box, (3, 1, 1, 1, 1), interleave=1)
        boxes += [(tensor._replace(swizzle=swizzle), (2, 1, 1, 1, 0)[: len(box)]) for swizzle in (0, 2)]
    boxes.append((TensorMap(U8, (1000,), (), (48,), swizzle=2), (64,)))
    for tensor, at in boxes:
        for offset in (0, 384) if tensor.swizzle else (128,):
            yield tensor_load(tensor, at, offset)
            yield tensor_store(tensor, at, offset)
    yield tensor_store(TensorMap(U32, (64, 30), (256,), (16, 4), (2, 1)), (4, 2), 128)  # the first step is ignored
    for at in ((-8, -3), (-64, 0), (0, 100)):
        yield tensor_load(TensorMap(U16, (70, 40), (256,), (32, 8)), at)


def tf32_ties() -> bytes:
    words = [high | low for high in (0, 0x3F800000, 0xBF800000, 0x7F7FC000) for low in range(0, 0x4000, 0x800)]
    return b"".join(word.to_bytes(4, "little") for word in words)


def conversions() -> Iterator[Case]:
    for element in range(F16, TF32_FTZ + 1):
        values = functools.partial(pool, ELEMENTS[element])
        tensor = TensorMap(element, (29, 14), (256,), (32, 16))
        yield tensor_load(tensor, (0, 0), values=values)
        yield tensor_load(tensor._replace(fill=1), (0, -1), values=values)
        yield tensor_store(tensor, (0, 0), operation="")
    yield tensor_load(TensorMap(TF32, (32,), (), (32,)), (0,), values=tf32_ties)


def bulk_reduction(form: str) -> Case:
    opcode = f"cp.reduce.async.bulk.global.shared::cta.bulk_group.{form}"
    body = fill_shared("source", 1024) + f"mad.wide.u32 %at, %trial, {CHUNK}, %out;\n"
    body += f"setp.eq.u32 %p1, %thread, 0; @%p1 {opcode} [%at], [%shared], 1024;\n"
    body += "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"

    def run(driver: Driver, name: str) -> bytes:
        values = pool(form.split(".")[-1])
        out = driver.upload(values)
        driver.launch(name, (len(TRIALS), 1), 128, [out, driver.constant(values) + 1024])
        result = driver.take(out, len(values))
        return b"".join(result[start : start + 1040] for start in range(0, len(values), CHUNK))

    return Case(opcode, kernel("out source", body), run)


def reductions() -> Iterator[Case]:
    elements = {"add": (U32, S32, U64, F16, BF16, F32, F32_FTZ, TF32, TF32_FTZ, F64), "inc": (U32,), "dec": (U32,)}
    elements |= dict.fromkeys(("min", "max"), (U32, S32, U64, S64, F16, BF16))
    elements |= dict.fromkeys(("and", "or", "xor"), (U32, U64))
    for operation, allowed in elements.items():
        for element in allowed:
            yield tensor_store(TensorMap(element, (32, 14), (256,), (32, 16)), (0, 1), operation=f".{operation}")
    forms = [f"add.{kind}" for kind in ("u32", "s32", "u64", "f32", "f64", "noftz.f16", "noftz.bf16")]
    forms += [f"{op}.{kind}" for op in ("min", "max") for kind in ("u32", "s32", "u64", "s64", "f16", "bf16")]
    for form in [*forms, "inc.u32", "dec.u32", "and.b32", "or.b64", "xor.b32"]:
        yield bulk_reduction(form)


def validation(tensor: TensorMap, offset: int = 0) -> Case:
    def run(driver: Driver, _: str) -> bytes:
        return b"accepted" if driver.encode(tensor, driver.constant(ramp()) + offset) else b"refused"

    return Case(f"encode {describe(tensor)} at {offset}", "", run)


def validations() -> Iterator[Case]:
    good = TensorMap(F16, (64, 64, 4), (128, 8192), (16, 8, 1))
    changes = {
        "element": (12, 13, 16),
        "sizes": ((), (0, 64, 4), (1 << 32, 1, 1), ((1 << 32) + 1, 1, 1), (8, 2, 1), (8,) * 6),
        "strides": ((0, 0), (16, 16), (136, 8192), (128, (1 << 40) - 16), (128, 1 << 40)),
        "box": ((0, 8, 1), (4, 8, 1), (256, 8, 1), (264, 8, 1), (8, 257, 1), (256, 256, 1), (256, 256, 2)),
        "steps": ((0, 1, 1), (8, 8, 8), (9, 1, 1), (1, 9, 1)),
        "interleave": (1, 2, 3),
        "swizzle": (1, 4, 7),
        "promotion": (3, 4),
        "fill": (1, 2),
    }
    for field, values in changes.items():
        for value in values:
            yield validation(good._replace(**{field: value}))
    for rows in (227, 228, 229):
        yield validation(good._replace(box=(256, rows, 2)))
    yield validation(good._replace(box=(256, 256, 4), steps=(1, 2, 2)))
    yield validation(good._replace(box=(256, 256, 2), steps=(2, 1, 1)))
    yield validation(good._replace(box=(256, 256, 3), steps=(1, 1, 2)))
    yield validation(good._replace(box=(32, 8, 1), swizzle=1))
    yield validation(good._replace(element=U16, fill=1))
    yield validation(good._replace(sizes=(64, 64), interleave=1))
    yield validation(good._replace(interleave=1, box=(3, 1, 1)))
    yield validation(good._replace(interleave=2, swizzle=1, strides=(144, 8192)))
    for offset in (8, 16):
        yield validation(good, offset)
        yield validation(good._replace(interleave=2, swizzle=1), offset)


def cases() -> Iterator[Case]:
    for family in (validations, layouts, conversions, reductions):
        yield from family()
