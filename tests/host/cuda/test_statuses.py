"""A run is clean only if its kernels were checked, and its processes end as they do natively."""

import json
import subprocess
from pathlib import Path

from common import PROGRAMS, kernel_named, kinds
from support.command import WARPGRIND, CommandTest, compiled

LAUNCHES = 300


def endings() -> Path:
    return compiled(PROGRAMS / "endings.cu", name="endings")


def words(text: str) -> str:
    return " ".join(text.split())


class Processes(CommandTest):
    def ended_well(self, *topic: str) -> str:
        run, report = self.report("run", endings(), "--", *topic, timeout=120)
        self.assertEqual((report["complete"], kernel_named(report, "reverse")["launches"]), (True, LAUNCHES))
        return run.stdout

    def test_quick_exit_and_pthread_exit(self) -> None:
        self.ended_well("quick_exit")
        self.ended_well("pthread_exit")

    def test_every_exec(self) -> None:
        for how in "execl execlp execv execvp execle execve execvpe fexecve execveat".split():
            with self.subTest(how):
                environment = "inherited" if how[-1] in "lpv" else "given"
                self.assertEqual(self.ended_well("exec", how), f"named {environment}\n")

    def test_a_program_goes_on_after_an_exec_that_fails(self) -> None:
        _, report = self.report("run", endings(), "--", "failed_exec", status=1)
        self.assertEqual((report["complete"], kinds(report)), (True, {"race"}))
        _, report = self.report("run", "sh", "-c", '"$0" failed_exec killed; true', endings(), status=1)
        self.assertFalse(report["complete"])

    def test_what_outlives_main_is_checked(self) -> None:
        for topic in ("orphan",), ("orphan", "daemon"), ("later_thread",):
            with self.subTest(topic):
                _, report = self.report("run", endings(), "--", *topic, status=1, timeout=120)
                self.assertEqual((report["complete"], report["program_exit"], kinds(report)), (True, 0, {"race"}))

    def test_a_child_from_before_the_run_is_not_waited_for(self) -> None:
        script = 'exec "$0" run --json >(cat) "$1" orphan'
        run = subprocess.run(["bash", "-c", script, WARPGRIND, endings()], capture_output=True, timeout=120)
        self.assertEqual(kinds(json.loads(run.stdout)), {"race"})

    def test_one_sigterm_ends_a_run_that_ignores_it(self) -> None:
        saved = self.folder / "report.json"
        for how in "program", "orphan":
            command = [WARPGRIND, "run", "--json", saved, endings(), "deaf", how]
            with self.subTest(how), subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as run:
                assert run.stdout
                self.assertEqual(run.stdout.readline(), b"ready\n")
                run.terminate()
                try:
                    run.communicate(timeout=60)  # the pipe ends with the last process
                finally:
                    run.kill()
                self.assertEqual((run.returncode, json.loads(saved.read_text())["complete"]), (1, False))


class Unchecked(CommandTest):
    def test_no_launch_ran(self) -> None:
        for how, cause in {
            "large_block": "the block (2048",
            "no_kernel": "the function is no kernel",
            "stale_stream": "",
            "forked": "forked",
        }.items():
            with self.subTest(how):
                run, _ = self.report("run", endings(), "--", "vain", how, status=2)
                self.assertIn(cause, words(run.stderr).split("none of the program's launches ran")[1])
                self.assertNotIn("cut short", run.stderr)
                self.warpgrind("report", "report.json", status=2)

    def test_a_program_that_asks_for_no_launch_is_clean(self) -> None:
        self.warpgrind("run", endings(), "--", "vain", "not at all")

    def test_no_room_for_the_record(self) -> None:
        for how in "at_start", "at_launch", "at_end":
            with self.subTest(how):
                run = self.warpgrind("run", "sh", "-c", f'"$0" no_room {how}; true', endings(), status=2)
                self.assertRegex(words(run.stderr), "could not be saved: cannot write .* File too large")

    def test_a_pattern_that_matches_nothing_cuts_nothing_short(self) -> None:
        run = self.warpgrind("run", "--kernel=absent", endings(), "count", status=2)
        self.assertEqual(run.stdout, "5000\n")
        self.assertNotRegex(run.stderr, "cut short|so far")

    def test_asking_for_less_runs_no_more_blocks(self) -> None:
        for options in (), ("--launch-limit=2",), ("--kernel=reverse",):
            with self.subTest(options):
                run = self.warpgrind("run", "--sample-blocks=4", "--skip-unsampled", *options, endings(), "count")
                self.assertEqual(run.stdout, "20\n")
        self.assertEqual(
            self.warpgrind("run", "--sample-blocks=4", "--launch-limit=2", endings(), "count").stdout, "5000\n"
        )


class MachineCode(CommandTest):
    def built(self, *codes: str, flags: tuple[str, ...] = ()) -> Path:
        """Each of `codes` is such as "75:sm_90": the virtual architecture, and what is made of it."""
        targets = (f"-gencode=arch=compute_{code.replace(':', ',code=')}" for code in codes)
        return compiled(PROGRAMS / "older_ptx.cu", flags=(*targets, *flags))

    def test_it_was_built_from_other_ptx(self) -> None:
        for wanted, program in (
            ("90", self.built("90:sm_90", "75:compute_75")),
            ("75", self.built("75:sm_90", "90:compute_90", flags=("-Xfatbin=-compress-all",))),
            ("90a", self.built("90a:sm_90a", "90:compute_90")),
        ):
            with self.subTest(wanted):
                run = self.warpgrind("run", program, status=2)
                self.assertIn(f"-gencode arch=compute_{wanted},code=compute_{wanted} ", words(run.stderr))

    def test_with_line_information_it_holds_its_own_ptx(self) -> None:
        program = self.built("90:sm_90", "75:compute_75", flags=("-lineinfo",))
        self.assertIn("error[race]", self.warpgrind("run", program, status=1).stderr)

    def test_another_gpu_would_run_the_ptx(self) -> None:
        self.warpgrind("run", "--arch=sm_75", self.built("90:sm_90", "75:compute_75"))

    def test_the_ptx_that_it_was_built_from_is_chosen(self) -> None:
        self.warpgrind("run", self.built("75:sm_90", "75:compute_75", "80:compute_80"))


class Options(CommandTest):
    def test_an_option_of_ours_after_the_file_is_refused(self) -> None:
        for option in "--fail-on warning", "--json=a.json", "--no-progress", "--kernel k", "--threads 1":
            with self.subTest(option):
                run = self.warpgrind("run", "echo", "1", *option.split(), status=2)
                self.assertIn(f"warpgrind run {option} echo\n", run.stderr)
                self.assertIn(f"warpgrind run echo -- {option}\n", run.stderr)
                self.assertEqual(run.stdout, "")
        self.assertIn("warpgrind fix --write a.cu", self.warpgrind("fix", "a.cu", "--write", status=2).stderr)

    def test_the_rest_is_the_programs(self) -> None:
        for line in "echo -- --all", "-- echo --all", "echo --allow --help --kernels=1":
            with self.subTest(line):
                self.assertEqual(
                    self.warpgrind("run", *line.split()).stdout, line.split("echo ")[1].removeprefix("-- ") + "\n"
                )
