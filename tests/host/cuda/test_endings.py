"""What was found is reported, however the program ends."""

import contextlib
import json
import os
import pty
import signal
import subprocess

from common import PROGRAMS, column_totals, kinds, line_of, lives, totals
from support.command import WARPGRIND, CommandTest, compiled


class Endings(CommandTest):
    def test_every_launch_is_counted(self) -> None:
        for topic in "many", "_exit":
            with self.subTest(topic):
                _, report = self.report("run", lives(), "--", topic)
                self.assertEqual(totals(report), column_totals(3000))
                self.assertTrue(report["complete"])

    def test_crash_loses_nothing(self) -> None:
        for topic, number in ("segfault", signal.SIGSEGV), ("abort", signal.SIGABRT):
            with self.subTest(topic):
                run, report = self.report("run", lives(), "--", topic, status=1)
                self.assertEqual(totals(report), column_totals(3000))
                self.assertEqual((report["complete"], report["program_exit"]), (False, 128 + number))
                self.assertIn(number.name, run.stderr)

    def test_killed_child_makes_the_report_incomplete(self) -> None:
        _, report = self.report("run", "sh", "--", "-c", '"$0" kill; true', lives(), status=1)
        self.assertEqual(totals(report), column_totals(1))
        self.assertEqual((report["complete"], report["program_exit"]), (False, 0))

    def test_failing_program(self) -> None:
        _, report = self.report("run", lives(), "--", "fail", status=1)
        self.assertEqual((report["complete"], report["program_exit"]), (True, 7))

    def test_launch_while_exiting(self) -> None:
        _, report = self.report("run", lives(), "--", "at_exit")
        self.assertEqual(totals(report), column_totals(1))

    def test_interrupt_in_a_kernel_keeps_its_findings(self) -> None:
        saved = self.folder / "report.json"
        for send, number in (os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM):
            with (
                self.subTest(number.name),
                subprocess.Popen(
                    [WARPGRIND, "run", "--timeout=120", "--json", saved, lives(), "--", "spin"],
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,
                    preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
                ) as process,
            ):
                assert process.stdout
                self.assertEqual(process.stdout.readline(), b"spinning\n")
                send(process.pid, number)
                self.assertEqual(process.stdout.read(), b"")
                self.assertEqual(process.wait(), 1)
                report = json.loads(saved.read_text())
                self.assertEqual((report["complete"], report["program_exit"]), (False, 128 + number))
                self.assertEqual(kinds(report), {"bank-conflict", "race"})

    def test_timeout(self) -> None:
        run, report = self.report("run", "--timeout=0.5", lives(), "--", "spin", status=2)
        self.assertFalse(report["complete"])
        self.assertIn("cudaErrorLaunchTimeout", run.stdout)
        self.assertIn(f"lives.cu:{line_of('spins')}", run.stderr)

    def test_a_stopped_loop_is_not_replayed_to_its_end(self) -> None:
        run, report = self.report("run", "--timeout=4", lives(), "--", "spin", status=2)
        self.assertIn("race", kinds(report))
        self.assertIn("only at the start of the stopped launch", " ".join(run.stderr.split()))

    def test_progress_line_on_a_terminal(self) -> None:
        for options, expected in ((), True), (("--no-progress",), False):
            screen, terminal = pty.openpty()
            command = [WARPGRIND, "run", "--timeout=2", *options, lives(), "--", "spin"]
            shown = b""
            with subprocess.Popen(
                command, stdout=subprocess.DEVNULL, stderr=terminal, env={**os.environ, "TERM": "xterm"}
            ):
                os.close(terminal)
                with contextlib.suppress(OSError), open(screen, "rb", buffering=0) as output:
                    while chunk := output.read(4096):
                        shown += chunk
            self.assertEqual(b"endless(int volatile*), launch 1: 0% of 1 block" in shown, expected, shown)

    def test_deadlock_fails_with_or_without_its_check(self) -> None:
        _, report = self.report("run", lives(), "--", "deadlock", status=1)
        self.assertEqual(kinds(report), {"barrier"})
        run = self.warpgrind("run", "--checks=none", lives(), "--", "deadlock", status=1)
        self.assertIn("stuck() is deadlocked", run.stderr)

    def test_a_deadlock_cannot_be_suppressed(self) -> None:
        patterns = self.write("patterns.txt", "barrier\n")
        run = self.warpgrind("run", "--suppressions", patterns, lives(), "--", "deadlock", status=1)
        self.assertIn("error[barrier]: deadlock", run.stderr)

    def test_a_launch_after_a_known_fault_is_listed(self) -> None:
        _, report = self.report("run", compiled(PROGRAMS / "after_fault.cu"), status=1)
        self.assertIn("later() did not run", " ".join(gap["message"] for gap in report["unchecked"]))

    def test_diff_doubts_what_was_not_checked(self) -> None:
        self.warpgrind("run", "--json", "new.json", "--checks=race", lives(), "--", "children")
        self.warpgrind("run", "--json", "old.json", lives(), "--", "children")
        self.assertIn("gone (its check was off)", self.warpgrind("diff", "old.json", "new.json").stdout)

    def test_a_kernel_may_wait_for_the_host(self) -> None:
        run = self.warpgrind("run", lives(), "--", "handshake")
        self.assertEqual(run.stdout, "flag[1] = 0\ncudaDeviceSynchronize(): cudaSuccess\nflag[1] = 11\n")
        run = self.warpgrind("run", lives(), "--", "handshake_by_copy")
        self.assertEqual([line.split()[-1] for line in run.stdout.splitlines()], ["cudaSuccess", "cudaSuccess", "10"])

    def test_a_kernel_that_is_never_released_is_deadlocked(self) -> None:
        run, report = self.report("run", lives(), "--", "never_released", status=1)
        self.assertEqual(kinds(report), {"barrier"})
        self.assertIn("spins here", run.stderr)

    def test_no_kernel(self) -> None:
        run = self.warpgrind("run", lives(), "--", "describe", status=None)
        self.assertIn("no kernel", run.stderr)
        self.assertNotIn("clean", run.stderr)

    def test_forked_children(self) -> None:
        # As with NVIDIA's runtime, only a child that was forked before its parent's first call can use the GPU.
        run, report = self.report("run", lives(), "--", "children")
        self.assertEqual([line.split()[-1] for line in run.stdout.splitlines()], ["31", "31", "-1", "31"])
        self.assertEqual(totals(report), column_totals(3))


class Mistakes(CommandTest):
    def with_lines(self, topic: str, status: int) -> tuple[str, str]:
        run = self.warpgrind(
            "run", compiled(PROGRAMS / "lives.cu", "-O2", "-Xcompiler=-g1"), "--", topic, status=status
        )
        return run.stdout, " ".join(run.stderr.split())

    def test_ignored_errors_get_notes(self) -> None:
        _, text = self.with_lines("ignore", 0)
        self.assertRegex(text, rf"cudaSetDevice failed with cudaErrorInvalidDevice[^/]*\S*cu:{line_of('bad device')}\b")
        self.assertRegex(text, rf"column\(int\*\) did not run: the block \(2048[^/]*\S*cu:{line_of('bad launch')}\b")

    def test_a_refused_launch_is_listed_as_unchecked(self) -> None:
        _, report = self.report("run", lives(), "--", "notice")
        self.assertIn("column(int*) did not run", " ".join(gap["message"] for gap in report["unchecked"]))

    def test_noticed_errors_get_none(self) -> None:
        self.assertNotIn("never asked", self.with_lines("notice", 0)[1])
        self.assertNotIn("never asked", self.with_lines("compare", 0)[1])
        self.assertNotIn("never asked", self.warpgrind("run", lives(), "--", "compare").stderr)

    def test_unsupported_call(self) -> None:
        output, text = self.with_lines("unsupported_call", 2)
        self.assertEqual(output, "")
        self.assertRegex(text, rf"`cudaMallocArray`[^/]*\S*lives.cu:{line_of('unsupported')}\b")
        self.assertIn("warning[bank-conflict]", text)

    def test_unsupported_instruction(self) -> None:
        output, text = self.with_lines("unsupported_instruction", 2)
        self.assertEqual(output, "")
        self.assertIn("tex.1d", text)
        self.assertIn(f"lives.cu:{line_of('fetches')}", text)
