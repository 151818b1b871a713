"""On a GPU: measures seeded requests to global memory, and prints a table.

usage: record_global.py > global_requests.hopper.tsv
"""

import csv
import random
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

# For each op: its bytes and how many requests to draw.
OPS = {
    **{"ld.b8": (1, 24), "ld.b16": (2, 24), "ld.b32": (4, 128), "ld.b64": (8, 72), "ld.b128": (16, 72)},
    **{"st.b8": (1, 12), "st.b16": (2, 12), "st.b32": (4, 64), "st.b64": (8, 32), "st.b128": (16, 32)},
    **{"atom.add.b32": (4, 32), "atom.exch.b64": (8, 24), "red.add.f32": (4, 32), "atom.cas.b32": (4, 16)},
}
COUNTERS = ["l1tex__t_sectors_pipe_lsu.sum", "l1tex__data_pipe_lsu_wavefronts.sum"]
REQUESTS = 16 * 256  # of one launch of the probe
LANES = range(32)
ALL = 0xFFFFFFFF


def draw_elements(chance: random.Random, size: int) -> list[int]:
    """Indices: a stride, the rows or columns of a tile, or a scatter."""
    line = 128 // size
    start = chance.choice([0, 0, 0, 1, chance.randrange(line)])
    stride = chance.choice([0, 1, 1, 2, 3, 4, 5, line // 2, line, line + 1, line + line // 4, 4 * line, 32 * line + 1])
    width = chance.choice([2, 4, 8, 16])
    pitch = chance.choice([line, 2 * line, 8 * line, 32 * line]) + chance.choice([0, 0, 1, width])
    span = chance.choice([1, 2, 4, 16, 64, 1024]) * line
    strided = [lane * stride for lane in LANES]
    rows = [lane // width * pitch + lane % width for lane in LANES]
    columns = [lane % width * pitch + lane // width for lane in LANES]
    repeated = [lane // width * stride for lane in LANES]
    scatter = [chance.randrange(span) for _ in LANES]
    return [start + i for i in chance.choice([strided, strided, rows, rows, columns, repeated, scatter, scatter])]


def draw_rows() -> Iterator[str]:
    chance, seen = random.Random(1), set()
    for op, (size, count) in OPS.items():
        while count:
            active = chance.choice([*[ALL] * 12, 0xFFFF, 0xFF00FF, 0x55555555, chance.getrandbits(32) | 1])
            row = f"{op}\t{active:08x}\t{','.join(str(i * size) for i in draw_elements(chance, size))}"
            if row not in seen:
                seen.add(row)
                count -= 1
                yield row


def main() -> None:
    rows = list(draw_rows())
    with tempfile.TemporaryDirectory() as folder:
        program, table, report = (Path(folder, name) for name in ("probe", "rows", "report.ncu-rep"))
        table.write_text("\n".join(rows))
        source = Path(__file__).with_name("global_probe.cu")
        subprocess.check_output(["nvcc", "-std=c++17", "-arch=sm_90", source, "-o", program])
        subprocess.check_output(["ncu", "--metrics", ",".join(COUNTERS), "-o", report, program, table])
        page = subprocess.check_output(["ncu", "-i", report, "--page", "raw", "--csv"], text=True)
    _units, *launches = csv.DictReader(page.splitlines())
    print("# op", "active lanes", "byte offset of each lane", "sectors", "wavefronts in L1", sep="\t")
    for row, launch in zip(rows, launches, strict=True):
        print(row, *(round(float(launch[name].replace(",", "")) / REQUESTS) for name in COUNTERS), sep="\t")


if __name__ == "__main__":
    main()
