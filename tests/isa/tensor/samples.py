"""Seeded inputs. A pool holds one chunk for each trial, and each trial stresses another part of the arithmetic."""

import functools
import random

CHUNK = 1 << 16
TRIALS = ("integers", "narrow", "wide", "tiny", "special", "sparse", "huge", "bits", "extremes", "zeros")

BITS = {"b1": 1, "u4": 4, "s4": 4, "u8": 8, "s8": 8, "e4m3": 8, "e5m2": 8, "f16": 16, "bf16": 16}
BITS |= {"tf32": 32, "f32": 32, "s32": 32, "u32": 32, "b32": 32, "f64": 64, "u64": 64, "s64": 64, "b64": 64}
EXPONENT_BITS = {"e4m3": 4, "e5m2": 5, "f16": 5, "bf16": 8, "tf32": 8, "f32": 8, "f64": 11}


def float_sample(rng: random.Random, kind: str, trial: str, factor: bool) -> int:
    """A factor's exponents are chosen so that products, rather than the values, come to the edges."""
    fraction_bits = BITS[kind] - 1 - EXPONENT_BITS[kind]
    top = (1 << EXPONENT_BITS[kind]) - 1
    bias = top // 2
    edge = bias // 2 if factor else bias
    fraction = rng.getrandbits(fraction_bits)
    exponent = bias + rng.randint(-2, 2)
    chance = rng.random()
    if trial == "integers":
        exponent, fraction = bias + 1, fraction >> (fraction_bits - 1) << (fraction_bits - 1)
    elif trial in ("wide", "sparse"):
        exponent = bias + rng.randint(-7, 6)
    elif trial == "tiny":
        exponent = bias - edge + rng.randint(-8, 1)
    elif trial == "huge":
        exponent = min(bias + edge + rng.randint(-2, 0), top - 1)
    elif trial == "special" and chance < 0.03:
        exponent, fraction = top, rng.choice((0, 0, 1, fraction, (1 << fraction_bits) - 1))
    elif trial == "bits":
        exponent = rng.randint(0, top)
    elif trial == "extremes":
        exponent, fraction = rng.choice((0, 0, 1, bias, top - 4)), fraction >> rng.randint(0, fraction_bits)
    if chance > {"special": 0.9, "sparse": 0.3, "extremes": 0.5, "zeros": 0.02}.get(trial, 1):
        exponent = fraction = 0
    sign = rng.random() < 0.9 if trial == "zeros" else rng.getrandbits(1)
    return (sign << EXPONENT_BITS[kind] | max(exponent, 0)) << fraction_bits | fraction


def sample(rng: random.Random, kind: str, trial: str, factor: bool) -> bytes:
    size = max(BITS[kind] // 8, 1)
    if kind in EXPONENT_BITS:
        value = float_sample(rng, kind, trial, factor)
    elif size > 1 and trial in ("huge", "extremes"):
        value = (1 << (8 * size - 1)) + rng.randint(-1, 1) * rng.getrandbits(rng.randint(1, 17))
    else:
        value = rng.getrandbits(3 if size > 1 and trial == "integers" else 8 * size)
    return value.to_bytes(size, "little")


@functools.cache
def pool(kind: str, factor: bool = False) -> bytes:
    rng = random.Random(f"{kind} {factor}")
    chunks = []
    for trial in TRIALS:
        values = [sample(rng, kind, trial, factor) for _ in range(1024)]
        chunks += rng.choices(values, k=CHUNK // len(values[0]))
    return b"".join(chunks)


@functools.cache
def metadata(kind: str) -> bytes:
    """Valid positions of the stored elements of a sparse matrix."""
    nibbles = (0b0100, 0b1110) if kind == "tf32" else (0b0100, 0b1000, 0b1001, 0b1100, 0b1101, 0b1110)
    pairs = [low | high << 4 for low in nibbles for high in nibbles]
    return bytes(random.Random(kind).choices(pairs, k=CHUNK)) * len(TRIALS)


@functools.cache
def ramp() -> bytes:
    """Two trials, the low and the high byte of each byte's offset: together they show where a byte came from."""
    return bytes(offset >> shift & 255 for shift in (0, 8) for offset in range(CHUNK))
