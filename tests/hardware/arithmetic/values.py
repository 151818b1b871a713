"""The operands that each instruction is recorded with: edge values in every combination, then seeded ones."""

import itertools
import random
import struct

Row = tuple[int, ...]
FLOAT_FIELDS = {"f16": (5, 10), "bf16": (8, 7), "f32": (8, 23), "f64": (11, 52)}
PAIRS = {"f16x2": "f16", "bf16x2": "bf16", "u16x2": "u16", "s16x2": "s16"}
FIXED = {
    "pred": [0, 1],
    "count": [0, 1, 31, 32, 33, 8, 255, 256, 7, 15, 16, 17, 24, 63, 64, 65, 257, 0x80000000, 0xFFFFFFFF],
    "position": [0, 31, 1, 7, 16, 30],
    "offset": [0, 1, 0xFFFFFFFF, 2, 0xFFFFFFFE, 5, 32, 33, 0xFFFFFFE0],
    "f8x2": [byte * 256 + (byte * 7 + 3) % 256 for byte in range(256)],
}


def width(kind: str) -> int:
    """Of the register that holds the kind."""
    if kind == "pred":
        return 1
    if kind == "f8x2" or kind.endswith("16"):
        return 16
    return 64 if kind.endswith("64") else 32


def integer_edges(bits: int) -> list[int]:
    """The most telling come first, since instructions with many operands take only the first few."""
    top = 1 << bits - 1
    values = [0, 1, -1, top, top - 1, 2, 7, -7, top + 1, -2, 127, 128, 255, 256, -128, -129, 0x7FFF, 0x8000]
    values += [0xFFFF, 0x10000, 0x7FFFFF, 0x800000, 0x80FF017F, 0xFFFFFFFF, 1 << 31, 1 << 32, -(1 << 31) - 1]
    # Ties, and near ties, when converted to each floating-point type.
    for digits in (8, 11, 24, 53):
        values += [(1 << digits) + 1, (1 << digits) + 3, -(1 << digits) - 1]
        values += [(top >> 1) + (top >> 1 >> digits) + nudge for nudge in (0, 1)]
    values += [65504, 65519, 65520, -65520]
    return list(dict.fromkeys(value % (1 << bits) for value in values))


def truncated(kind: str, value: float) -> int | None:
    """The bits of a normal number of the kind at or just under the value's magnitude."""
    exponent_bits, fraction_bits = FLOAT_FIELDS[kind]
    (bits,) = struct.unpack("<Q", struct.pack("<d", abs(value)))
    exponent = (bits >> 52) - 1023 + (1 << exponent_bits - 1) - 1
    if not 0 < exponent < (1 << exponent_bits) - 1:
        return None
    return int(exponent << fraction_bits | bits % (1 << 52) >> 52 - fraction_bits)


def float_edges(kind: str) -> list[int]:
    exponent_bits, fraction_bits = FLOAT_FIELDS[kind]
    sign, normal = 1 << exponent_bits + fraction_bits, 1 << fraction_bits
    infinity, one = sign - normal, (sign >> 1) - normal
    quiet, half_step = infinity | normal >> 1, one - (fraction_bits + 1) * normal
    values = [0, sign, one - 1, normal, infinity, quiet + 5, sign | infinity + 3, sign | 1]
    values += [one, sign | one, one + 1, infinity - 1, sign | infinity, normal - 1, half_step, sign | half_step]
    values += [one - normal, one + normal + (normal >> 1), sign | infinity - 1, normal + 1, one - 2, sign - 9]
    # Where a conversion to an integer or to a narrower type ties, overflows or underflows.
    marks = [0.5, 1.5, 2.5, 127.5, 255.5, 448, 464, 57344, 61440, 32767.5, 65504, 65520, 65535.5, 3.14159, 126, 149]
    marks += [2.0**n for n in (7, 8, 31, 32, 63, 64, 126, 128, -6, -10, -14, -17, -24, -25, -126, -134, -149, -150)]
    for digits, exponent in ((3, 0), (4, 0), (8, 0), (11, 0), (24, 0)):
        marks += [(1 + odd * 2.0**-digits) * 2.0**exponent for odd in (1, 3)]
    for digits, exponent in ((8, 128), (11, 128), (24, 128), (11, -14), (23, -126), (24, -126)):
        marks.append((1 - 2.0 ** -(digits + 1)) * 2.0**exponent)
    for mark in marks:
        if (bits := truncated(kind, mark)) is not None:
            values += [bits, bits + 1, sign | bits, sign | bits - 1]
    return list(dict.fromkeys(values))


def edges(kind: str) -> list[int]:
    if kind in FIXED:
        return FIXED[kind]
    if kind in PAIRS:
        halves = edges(PAIRS[kind])
        return [low | halves[(i + 3) % len(halves)] << 16 for i, low in enumerate(halves)]
    return float_edges(kind) if kind in FLOAT_FIELDS else integer_edges(width(kind))


def seeded(kind: str, generator: random.Random) -> int:
    if kind in FIXED:
        return generator.choice(FIXED[kind])
    if kind in PAIRS:
        return seeded(PAIRS[kind], generator) << 16 | seeded(PAIRS[kind], generator)
    if generator.random() < 0.3:
        return generator.choice(edges(kind))
    if kind not in FLOAT_FIELDS:
        return generator.getrandbits(generator.choice([width(kind), generator.randint(1, width(kind))]))
    exponent_bits, fraction_bits = FLOAT_FIELDS[kind]
    exponent = (1 << exponent_bits - 1) + generator.randint(-6, 5)
    return (generator.getrandbits(1) << exponent_bits | exponent) << fraction_bits | generator.getrandbits(
        fraction_bits
    )


def hard_products(kind: str) -> list[Row]:
    """Products at a tie or at the edge of the subnormals, with an addend too small for a double to keep."""
    element = PAIRS.get(kind, kind)
    exponent_bits, fraction_bits = FLOAT_FIELDS[element]
    sign, normal = 1 << exponent_bits + fraction_bits, 1 << fraction_bits
    one = (sign >> 1) - normal
    products = [(one + 1, one + (normal >> 1)), (one + 3, one + (normal >> 1)), (one - 2, normal + 1)]
    products += [(one - 1, normal), (sign - 9, one), (one, sign - 9), (sign * 2 - 9, one), (0, 0)]
    return [(a, b, c) for a, b in products for c in (0, normal, sign | normal, 1, sign | 1, sign - 9)]


def rows(kinds: tuple[str, ...]) -> list[Row]:
    generator = random.Random(" ".join(kinds))
    free = sum(kind != "pred" for kind in kinds)
    each = {0: 2, 1: 1000, 2: 22 if free == len(kinds) else 9, 3: 8, 4: 4}[free]
    result = list(itertools.product(*(edges(kind)[:each] for kind in kinds)))
    result += [tuple(seeded(kind, generator) for kind in kinds) for _ in range(24 * free)]
    if len(kinds) == 3 and len(set(kinds)) == 1 and PAIRS.get(kinds[0], kinds[0]) in FLOAT_FIELDS:
        result += hard_products(kinds[0])
    return result
