"""On a GPU: measures seeded cp.async requests whose global and shared addresses both vary, and prints a table.

usage: record_copies.py > copies.hopper.tsv
"""

import csv
import random
import subprocess
import tempfile
from pathlib import Path

# For each kind: its bytes and how many requests to draw. The source page takes them in batches of 256.
KINDS = {"ca.4": (4, 96), "ca.8": (8, 64), "ca.16": (16, 96), "cg.16": (16, 256)}
CONFLICTS = "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ldgsts.sum"
COUNTED_REPEATS = 32  # as in the probe
LANES = range(32)

Request = tuple[int, list[int], list[int]]


def draw_addresses(chance: random.Random, size: int) -> list[int]:
    """Distinct addresses: rows of a tile, plain or swizzled, its columns, or a scatter."""
    start = chance.choice([0, 0, 0, chance.randrange(0, 256, size), chance.randrange(0, 256, 32)])
    width = chance.choice([1, 2, 4, 8, 32, 32])
    pitch = max(width * size + chance.choice([0, 16, 32]), chance.choice([0, 0, 128, 256, 512]))
    rows = [lane // width * pitch + lane % width * size for lane in LANES]
    swizzled = [address ^ (address >> 7 & 7) << 4 for address in rows]
    columns = [rows[lane % 4 * 8 + lane // 4] for lane in LANES]
    scatter = chance.sample(range(0, chance.choice([32, 64, 512]) * size, size), 32)
    return [start + address for address in chance.choice([rows, rows, rows, swizzled, columns, scatter])]


def draw_request(chance: random.Random, size: int) -> Request:
    active = chance.choice([2**32 - 1, 2**32 - 1, 2 ** chance.randrange(1, 32) - 1, chance.getrandbits(32)])
    return active, draw_addresses(chance, size), draw_addresses(chance, size)


def run(command: list[str | Path], requests: list[Request]) -> list[str]:
    given = "\n".join(" ".join(map(str, [active, *targets, *sources])) for active, targets, sources in requests)
    return subprocess.check_output(command, input=given, text=True).splitlines()


def profile(options: list[str], command: list[str | Path], requests: list[Request]) -> list[str]:
    lines = run(["ncu", "--csv", "--clock-control", "none", "--cache-control", "none", *options, *command], requests)
    return [line for line in lines if line.startswith('"') and not line.startswith('"Kernel Name"')]


def counted_wavefronts(probe: Path, kind: str, requests: list[Request]) -> list[int]:
    _units, *launches = csv.DictReader(
        profile(["--page", "raw", "--metrics", CONFLICTS], [probe, "counter", kind], requests)
    )
    lanes = 128 // KINDS[kind][0]
    phases = [len({lane // lanes for lane in LANES if active >> lane & 1}) for active, _, _ in requests]
    conflicts = [round(float(launch[CONFLICTS].replace(",", "")) / COUNTED_REPEATS) for launch in launches]
    return [sum(pair) for pair in zip(phases, conflicts, strict=True)]


def source_page_wavefronts(probe: Path, kind: str, requests: list[Request]) -> list[int]:
    page = profile(["--page", "source", "--section", "SourceCounters"], [probe, "source", kind], requests)
    return [int(row["L1 Wavefronts Shared"]) for row in csv.DictReader(page) if "LDGSTS" in row["Source"]]


def print_kind(probe: Path, kind: str, requests: list[Request]) -> None:
    # No counter sees a copy that bypasses L1.
    measure = counted_wavefronts if kind.startswith("ca") else source_page_wavefronts
    rows = zip(requests, measure(probe, kind, requests), run([probe, "time", kind], requests), strict=True)
    for (active, targets, sources), wavefronts, cycles in rows:
        addresses = (",".join(map(str, side)) for side in (targets, sources))
        print(kind, f"{active:08x}", *addresses, wavefronts, f"{float(cycles):.1f}", sep="\t", flush=True)


def main() -> None:
    chance = random.Random(1)
    with tempfile.TemporaryDirectory() as folder:
        probe, source = Path(folder, "probe"), Path(__file__).with_name("copy_probe.cu")
        subprocess.check_output(["nvcc", "-std=c++17", "-arch=sm_90", source, "-o", probe])
        print("# kind", "active lanes", "shared offsets", "global offsets", "wavefronts", "cycles", sep="\t")
        for kind, (size, count) in KINDS.items():
            print_kind(probe, kind, [draw_request(chance, size) for _ in range(count)])


if __name__ == "__main__":
    main()
