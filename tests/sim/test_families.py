"""Shuffles, votes, barriers, atomics, address spaces, calls, grid groups and printf give what a GPU gave."""

from pathlib import Path

from support.command import NVCC_FLAGS, CommandTest, compiled

SOURCE = Path(__file__).parent / "families.cu"


class Families(CommandTest):
    def check(self, program, plain=""):
        run = self.warpgrind("run", program, env={"WARPGRIND_PLAIN": plain})
        self.assertEqual(run.stdout, SOURCE.with_suffix(".txt").read_text())

    def test_with_fast_paths(self):
        self.check(compiled(SOURCE))

    def test_lane_by_lane(self):
        self.check(compiled(SOURCE), plain="all")

    def test_unoptimised(self):
        self.check(compiled(SOURCE, flags=(*NVCC_FLAGS[:-1], "-G")))
