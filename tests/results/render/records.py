"""Saved runs spelt out in full, so that the formats are tested without a compiler."""

import json
from collections.abc import Iterable
from pathlib import Path

from support.command import CommandTest, Json

SOURCE = """\
__global__ void flip(int *out) {
  __shared__ int tile[32][32];
  tile[threadIdx.y][threadIdx.x] = out[0];

  out[1] = tile[threadIdx.x][threadIdx.y];
}
"""
STORE_LINE, LOAD_LINE = 3, 5
TILE_ADDRESS = 1024


def site(line: int, op: str, lane_step: int, warp_step: int, ways: int, file: str = "flip.cu") -> Json:
    """32 warps, each making one 4-byte request."""
    lanes = [lane * lane_step for lane in range(32)]
    return {
        "file": file, "line": line, "column": 3, "variable": "tile", "variable_index": 0, "op": op, "bytes": 4,
        "written_bytes": 4, "requests": 32, "wavefronts": 32 * ways, "conflicts": 32 * (ways - 1), "exact": True,
        "ways": ways,
        "worst": {"op": op, "bytes": 4, "lanes": [TILE_ADDRESS + offset for offset in lanes], "warp": 0},
        "patterns": [{"op": op, "bytes": 4, "lanes": lanes,
                      "uses": [[TILE_ADDRESS + warp * warp_step, warp, 1] for warp in range(32)]}],
    }  # fmt: skip


def kernel(name: str = "flip", file: str = "flip.cu", shift: int = 0, ways: int = 32) -> Json:
    """Writes rows, and reads with a stride of `ways` words."""
    declaration = {"file": file, "line": 2 + shift, "type": "int", "element_bytes": 4, "dimensions": [32, 32]}
    return {
        "name": f"{name}(int*)", "symbol": f"_Z{len(name)}{name}Pi", "file": file, "line": 1 + shift,
        "launches": 1, "seconds": 0.5, "blocks": 1, "counted_blocks": 1, "checked_blocks": 1,
        "block": [32, 32, 1], "static_bytes": 4096,
        "variables": [{"name": "tile", "symbol": "tile", "offset": TILE_ADDRESS, "bytes": 4096, "alignment": 4,
                       "declaration": declaration}],
        "sites": [site(STORE_LINE + shift, "store", 4, 128, 1, file),
                  site(LOAD_LINE + shift, "load", 4 * ways, 4, ways, file)],
    }  # fmt: skip


def race(file: str = "flip.cu", shift: int = 0, launch: int = 0, thread: int = 1) -> Json:
    def location(line: int, label: str, writes: bool, index: list[int]) -> Json:
        access = {"variable_index": 0, "offset": 128 * thread, "bytes": 4, "writes": writes, "thread": index}
        return {"file": file, "line": line + shift, "column": 3, "label": label, "access": access}

    return {
        "kind": "race", "severity": "error", "kernel": "_Z4flipPi", "variable_index": 0, "cause": "write-read",
        "message": "race on `tile`", "count": 992, "order": [launch, 0, 0], "help": "put __syncthreads() between",
        "locations": [location(LOAD_LINE, f"thread ({thread},0) reads {{0}}", False, [thread, 0, 0]),
                      location(STORE_LINE, f"thread (0,{thread}) writes {{1}}", True, [0, thread, 0])],
    }  # fmt: skip


def run(kernels: Iterable[Json] | None = None, findings: Iterable[Json] = (), **fields: object) -> Json:
    return {
        "format": 1, "arch": "sm_90", "complete": True, "unchecked": [], "program_exit": 0,
        "kernels": [kernel()] if kernels is None else list(kernels), "findings": list(findings),
        "sources": {"flip.cu": SOURCE}, **fields,
    }  # fmt: skip


class RecordTest(CommandTest):
    def save(self, record: Json, name: str = "run.json") -> Path:
        return self.write(name, json.dumps(record))

    def finished(self, record: Json, name: str) -> Path:
        """The record as `run --json` would have saved it."""
        self.warpgrind("report", "--json", name, self.save(record, "draft.json"), status=None)
        return self.folder / name
