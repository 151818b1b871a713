"""Correct kernels that take the executor's rare turns."""

from pathlib import Path

from support.command import CommandTest, compiled

CORNERS = Path(__file__).parent / "corners.cu"


class Corners(CommandTest):
    def test_an_inactive_thread_may_have_any_address(self):
        self.assertEqual(self.warpgrind("run", compiled(CORNERS), "--", "far").stdout, "0 5\n")

    def test_blocks_may_wait_for_each_other_with_weak_loads(self):
        for threads in (1, 2):
            run, report = self.report("run", "--threads", threads, compiled(CORNERS), "--", "chain", status=1)
            self.assertEqual([finding["kind"] for finding in report["findings"]], ["race"])
            self.assertEqual(run.stdout, f"0 {20 - 5}\n")

    def test_copies_in_a_ragged_loop(self):
        _, report = self.report("run", compiled(CORNERS), "--", "copies")
        (site,) = report["kernels"][0]["sites"]
        # Each of four groups of lanes copies one line to one row, 1, 32, 5 and 15 times.
        self.assertEqual((site["wavefronts"], site["conflicts"], site["exact"]), (1 + 32 + 5 + 15, 0, False))
