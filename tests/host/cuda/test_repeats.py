"""Launches that repeat are counted and not run; --stop-after and --skip-kernel serve the loops that remain."""

import os
from pathlib import Path

from common import PROGRAMS, kernel_named
from support.command import CommandTest, Json, compiled

SEEDED_PROGRAMS = int(os.environ.get("WARPGRIND_REPEAT_PROGRAMS", "400"))
BATCH = 200


def program() -> Path:
    return compiled(PROGRAMS / "repeats.cu")


def timeless(report: Json) -> Json:
    for kernel in report["kernels"]:
        del kernel["seconds"]
    return report


class Repeats(CommandTest):
    maxDiff = 4000

    def test_seeded_programs_give_the_same_memory_and_report_either_way(self) -> None:
        for first in range(0, SEEDED_PROGRAMS, BATCH):
            (skipped, short), (plain, long) = (
                self.report("run", program(), "--", "seeded", first, BATCH, status=1, env={"WARPGRIND_PLAIN": switch})
                for switch in ("", "repeats")
            )
            self.assertEqual(len(plain.stdout.splitlines()), BATCH, plain.stderr)
            self.assertEqual(skipped.stdout.splitlines(), plain.stdout.splitlines())
            self.assertEqual(timeless(short), timeless(long))

    def test_a_benchmark_loop_is_counted_in_full(self) -> None:
        """Run one by one, these launches and memsets would take many times the test's limit."""
        launches = 50_000
        _, once = self.report("run", program(), "--", "benchmark", 1)
        _, often = self.report("run", program(), "--", "benchmark", launches, timeout=240)
        one, all_of_them = kernel_named(once, "heavy"), kernel_named(often, "heavy")
        for field in "launches", "checked_blocks", "instructions":
            self.assertEqual(all_of_them[field], launches * one[field], field)

    def test_a_launch_that_reads_a_clock_or_allocates_runs_each_time(self) -> None:
        self.assertEqual(self.warpgrind("run", program(), "--", "effects").stdout, "5\n5\n")

    def test_untouched_memory_costs_nothing(self) -> None:
        self.assertLess(int(self.warpgrind("run", program(), "--", "untouched").stdout), 64)


class Options(CommandTest):
    def launches(self, report: Json) -> dict[str, tuple[int, int]]:
        return {
            kernel["name"].split("(")[0]: (kernel["launches"], kernel["skipped_blocks"]) for kernel in report["kernels"]
        }

    def test_stop_after(self) -> None:
        run, report = self.report("run", "--stop-after", 5, program(), "--", "loop")
        self.assertEqual(self.launches(report), {"turn": (3, 0), "add": (2, 0)})
        self.assertEqual(run.stdout, "1010102\n" * 2)
        self.assertIn("after launch 5", run.stderr)

    def test_stop_after_counts_the_kernels_that_are_checked(self) -> None:
        _, report = self.report("run", "--kernel=add", "--stop-after=2", program(), "--", "loop")
        self.assertEqual(self.launches(report), {"turn": (2, 0), "add": (2, 0)})

    def test_stop_after_lets_a_launch_wait_for_a_later_one(self) -> None:
        run = self.warpgrind("run", "--stop-after=1", program(), "--", "hand_off", status=0)
        self.assertNotIn("interrupted", run.stderr)

    def test_stop_after_more_than_there_are(self) -> None:
        self.assertNotIn("--stop-after", self.warpgrind("run", "--stop-after=9", program(), "--", "loop").stderr)

    def test_a_skipped_kernel_does_not_run_and_causes_no_finding(self) -> None:
        run, report = self.report("run", "--skip-kernel=other", "--skip-kernel=tu*", program(), "--", "loop")
        self.assertEqual(self.launches(report), {"turn": (4, 4), "add": (4, 0)})
        self.assertEqual((run.stdout, report["findings"]), ("1\n2\n3\n4\n", []))
        self.assertIn("results may be wrong", run.stderr)

    def test_what_cannot_be_done_is_refused(self) -> None:
        for options, cause in [
            (["--skip-kernel=*"], "left no launch to check"),
            (["--stop-after=0"], "--stop-after takes a number from 1"),
            (["--gpu", "--stop-after=1"], "with --gpu the whole program runs"),
        ]:
            self.assertIn(cause, self.warpgrind("run", *options, program(), "--", "loop", status=2).stderr)
