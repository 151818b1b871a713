"""Whatever a GPU could run at once makes progress; what cannot end is told from what only takes long."""

import subprocess
from pathlib import Path

from common import PROGRAMS, kinds
from support.command import WARPGRIND, CommandTest, compiled

SHAPES = 7  # of waiting loops, in waits.cu. The last looks like plain work, and takes seconds to give way.


def waits(*flags: str) -> Path:
    return compiled(PROGRAMS / "waits.cu", *flags)


class Progress(CommandTest):
    def output(self, topic: str, threads: int = 1, *flags: str, shapes: int = 0) -> str:
        # The last shape's weak load is a race.
        checks = ["--no-check=global"] if shapes == SHAPES else []
        options = ["--timeout=100", f"--threads={threads}", *checks]
        return self.warpgrind("run", *options, waits(*flags), "--", topic, shapes).stdout

    def test_waiting_loops_of_every_shape(self) -> None:
        for topic, done in ("lanes", 32), ("blocks", 20), ("kernels", 4), ("branches", 4), ("host", 2):
            for threads, flags in (1, ()), (3, ()), (1, ("-G",)):
                with self.subTest(topic, threads=threads, flags=flags):
                    shapes = SHAPES if threads == 1 and not flags and topic in ("lanes", "kernels") else SHAPES - 1
                    self.assertEqual(
                        self.output(topic, threads, *flags, shapes=shapes), f"cudaSuccess {done}\n" * shapes
                    )

    def test_as_many_blocks_as_fit(self) -> None:
        self.assertEqual(self.output("whole_card"), "cudaDeviceSynchronize(): cudaSuccess\n")

    def test_two_kernels_take_turns(self) -> None:
        self.assertEqual(self.output("hand_offs"), "cudaDeviceSynchronize(): cudaSuccess\ncells->flag = 200\n")

    def test_a_live_thread_may_yet_launch_what_is_waited_for(self) -> None:
        self.assertEqual(self.output("late_partner"), "cudaStreamSynchronize(left): cudaSuccess\n")

    def test_copies_queue_up_behind_a_kernel(self) -> None:
        self.assertEqual(self.output("copies_behind"), "value = 5\n")

    def test_kernels_of_one_stream_do_not_overlap(self) -> None:
        run, report = self.report("run", waits(), "--", "same_stream", status=1)
        self.assertEqual(
            (kinds(report), run.stdout), ({"barrier"}, "cudaDeviceSynchronize(): cudaErrorLaunchTimeout\n")
        )

    def test_a_fault_ends_the_kernel_that_waits(self) -> None:
        run, report = self.report("run", waits(), "--", "partner_fails", status=1)
        self.assertEqual((kinds(report), run.stdout), (set(), "cudaDeviceSynchronize(): cudaErrorLaunchFailure\n"))


class LongLaunches(CommandTest):
    def test_the_progress_line_names_the_loop(self) -> None:
        spins = (PROGRAMS / "waits.cu").read_text().split("// spins")[0].count("\n") + 1
        expected: dict[tuple[str | Path, ...], str] = {
            (compiled(PROGRAMS / "endless_loop.cu"),): "block, in the loop at endless_loop.cu:6 (see --timeout)",
            (waits(), "--", "idle_host"): f"waiting in the loop at waits.cu:{spins} for the host or another kernel",
        }
        runs = [subprocess.Popen([WARPGRIND, "run", *words], stderr=subprocess.PIPE, text=True) for words in expected]
        for run in runs:
            self.addCleanup(run.wait)
            self.addCleanup(run.terminate)
        for run, text in zip(runs, expected.values(), strict=True):
            assert run.stderr
            line = run.stderr.readline()
            run.terminate()
            self.assertIn("was interrupted", run.communicate()[1])
            self.assertIn(text, line)

    def test_a_timeout_names_the_loop(self) -> None:
        run = self.warpgrind("run", "--timeout=0.5", compiled(PROGRAMS / "timeout_names_wrong_line.cu"), status=2)
        self.assertRegex(run.stderr, r"ran past the --timeout\s+--> \S*timeout_names_wrong_line.cu:(9|10)\b")
