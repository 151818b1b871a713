"""Tests that hold `run --gpu` against the CPU mode. They run on the mock driver in CI, and on a real card."""

import json
import operator
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from cases.cases import HARMLESS, marks_of
from support import command
from support.command import CASES, NVCC_FLAGS, Argument, Json, compiled, warpgrind

SCENES = Path(__file__).parent / "programs" / "scenes.cu"
BLOCKS, SAMPLED = 24, 8
ALWAYS_COUNT = {"WARPGRIND_ALWAYS_COUNT_ON_GPU": "1"}


def sum_sites(report: Json, key: str, fields: tuple[str, ...]) -> dict[tuple[object, ...], tuple[int, ...]]:
    """Over the calls of a function, as a GPU cannot tell apart those that were not inlined."""
    sums: dict[tuple[object, ...], tuple[int, ...]] = {}
    for kernel in report["kernels"]:
        for site in kernel[key]:
            line = (kernel["symbol"], *(site.get(name) for name in ("file", "line", "op", "bytes", "variable")))
            figures = [not site["exact"] if field == "inexact" else site[field] for field in fields]
            sums[line] = tuple(map(operator.add, sums.get(line, (0,) * len(fields)), figures))
    return sums


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str
    report: Json

    def costs(self) -> dict[tuple[object, ...], tuple[int, ...]]:
        return sum_sites(self.report, "sites", ("requests", "wavefronts", "conflicts"))

    def sectors(self) -> dict[tuple[object, ...], tuple[int, ...]]:
        """Of the lines that are exact."""
        fields = ("inexact", "requests", "sectors", "ideal_sectors", "lookups", "wavefronts")
        return {line: sums for line, sums in sum_sites(self.report, "global_sites", fields).items() if not sums[0]}

    def findings(self) -> set[tuple[object, ...]]:
        return {
            (finding["kind"], finding["kernel"], *((place["file"], place["line"]) for place in finding["locations"]))
            for finding in self.report["findings"]
        }

    def errors(self) -> set[tuple[str, int]]:
        errors = [finding for finding in self.report["findings"] if finding["severity"] == "error"]
        return {(finding["kind"], place["line"]) for finding in errors for place in finding["locations"]}

    def total(self, field: str) -> int:
        return sum(kernel[field] for kernel in self.report["kernels"])

    def unchecked(self) -> str:
        """Beyond what no replay can see."""
        return "\n".join(gap["message"] for gap in self.report["unchecked"] if gap["reason"] != "replayed")


def run(*arguments: Argument, env: dict[str, str] | None = None) -> Outcome:
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder, "report.json")
        process = warpgrind("run", "--json", saved, *arguments, env={"MOCK_FOLDER": folder, **(env or {})}, timeout=300)
        assert saved.exists(), process.stderr
        return Outcome(process.returncode, process.stdout, process.stderr, json.loads(saved.read_text()))


def line_of(comment: str) -> int:
    return next(number for number, line in enumerate(SCENES.read_text().splitlines(), 1) if f"// {comment}" in line)


class Comparisons(command.CommandTest):
    driver: dict[str, str] = {}  # the environment that chooses it
    flags = NVCC_FLAGS
    jobs = 1

    def on_gpu(self, *arguments: Argument, **env: str) -> Outcome:
        return run("--gpu", *arguments, env={**self.driver, **env})

    def scene(self, *arguments: Argument, options: tuple[Argument, ...] = ()) -> tuple[Outcome, Outcome]:
        """Runs it in both modes, and requires the same output and exit status."""
        words = (*options, compiled(SCENES, flags=self.flags), "--", *arguments)
        gpu, cpu = self.on_gpu(*words), run(*words)
        self.assertEqual((gpu.stdout, gpu.status), (cpu.stdout, cpu.status), gpu.stderr)
        return gpu, cpu

    def assert_same_costs(self, gpu: Outcome, cpu: Outcome) -> None:
        self.assertEqual(gpu.total("counted_blocks"), cpu.total("blocks"), gpu.stderr)
        self.assertEqual(set(gpu.costs().items()), set(cpu.costs().items()))
        counted, simulated = gpu.sectors(), cpu.sectors()
        exact = counted.keys() & simulated.keys()
        self.assertEqual({site: counted[site] for site in exact}, {site: simulated[site] for site in exact})

    # ---- The cases ----

    def check_case(self, case: Path) -> None:
        program = compiled(case, flags=self.flags)
        measured = json.loads(case.with_suffix(".json").read_text())
        cpu = run(program)
        harmless = {kind for kind, _ in marks_of(case)} <= HARMLESS
        for env in ({}, ALWAYS_COUNT) if measured["kernels"] else ({},):
            gpu = self.on_gpu(program, **env)
            self.assertEqual(gpu.status, cpu.status, gpu.stderr)
            self.assertEqual(gpu.findings(), cpu.findings(), gpu.stderr)
            if harmless:
                self.assertEqual(gpu.stdout, measured["stdout"])
            if measured["kernels"]:
                self.assert_same_costs(gpu, cpu)

    def test_cases(self) -> None:
        """Small grids are counted by the replay, so each case runs again instrumented, and must count alike."""
        sources = (case for folder in ("classic", "modern") for case in sorted((CASES / folder).glob("*.cu")))
        cases = [case for case in sources if case.with_suffix(".json").exists()]
        self.assertGreater(len(cases), 30)
        with ThreadPoolExecutor(self.jobs) as pool:
            for case, result in [(case, pool.submit(self.check_case, case)) for case in cases]:
                with self.subTest(case.stem):
                    result.result()

    # ---- Counting ----

    def test_whole_grid_is_counted_and_a_sample_is_checked(self) -> None:
        gpu, cpu = self.scene("costs")
        self.assert_same_costs(gpu, cpu)
        self.assertEqual(gpu.findings(), cpu.findings())
        self.assertGreater(len(gpu.sectors()), gpu.total("launches"))
        self.assertAlmostEqual(gpu.total("instructions") / cpu.total("instructions"), 1, delta=0.05)
        self.assertEqual(gpu.total("checked_blocks"), SAMPLED * gpu.total("launches"))
        self.assertRegex(gpu.stderr, rf"histogram\(.*\): the checks saw blocks 0, (\d+, ){{6}}{BLOCKS - 1}\n")

    def test_global_addresses_of_copies_are_counted(self) -> None:
        def copies(outcome: Outcome) -> list[tuple[int, bool]]:
            sites = [site for kernel in outcome.report["kernels"] for site in kernel["sites"]]
            return [(site["global_wavefronts"], site["exact"]) for site in sites if site["op"] == "async-copy"]

        gpu, cpu = self.scene("copies")
        self.assert_same_costs(gpu, cpu)
        self.assertEqual(copies(gpu), copies(cpu))
        self.assertEqual([exact for _, exact in copies(gpu)], [True] * 5 + [False] * 2)
        self.assertTrue(all(extra for extra, _ in copies(gpu)))

    def test_lanes_that_are_apart_are_not_exact(self) -> None:
        gpu = self.on_gpu(compiled(CASES / "runtime" / "lanes_rejoin_late.cu", flags=self.flags), **ALWAYS_COUNT)
        self.assertEqual([site["exact"] for site in gpu.report["kernels"][0]["sites"] if site["op"] == "load"], [False])

    def test_conflict_outside_the_sample_is_counted(self) -> None:
        gpu, _ = self.scene("rare", options=("--all",))
        self.assertIn((3 * BLOCKS, 3 * BLOCKS + 3 * 31, 3 * 31), gpu.costs().values())
        self.assertIn("no replayed block has this conflict", gpu.stderr)

    def test_instrumented_kernel_shares_variables_and_attributes_with_the_program(self) -> None:
        gpu, cpu = self.scene("variables")
        self.assertTrue(gpu.stdout.startswith("4 launches\n13 launches\n22 launches\n"))
        self.assert_same_costs(gpu, cpu)
        self.assertEqual(gpu.total("checked_blocks"), 1 + 15 * SAMPLED)

    def test_kernels_left_out_run_untouched(self) -> None:
        gpu, cpu = self.scene("costs", options=("--kernel", "histogram"))
        self.assertEqual(gpu.costs(), cpu.costs())
        self.assertEqual(gpu.total("counted_blocks"), BLOCKS)

    def test_launch_that_nobody_waits_for_is_counted(self) -> None:
        gpu, cpu = self.scene("unawaited", 100)
        self.assert_same_costs(gpu, cpu)

    # ---- Checking ----

    def test_replay_sees_memory_as_it_is_before_the_launch(self) -> None:
        gpu, cpu = self.scene("streams")
        self.assertEqual(gpu.errors(), set())
        self.assertEqual(gpu.total("checked_blocks"), SAMPLED * gpu.total("launches"), gpu.stderr)
        self.assert_same_costs(gpu, cpu)

    def test_race_in_the_last_block(self) -> None:
        gpu, cpu = self.scene("race")
        self.assertIn(("race", line_of("the race")), gpu.errors())

    def test_kernel_that_faults_gets_its_finding(self) -> None:
        gpu, _ = self.scene("fault", BLOCKS - 1)
        self.assertIn("misaligned address", gpu.stdout)
        self.assertIn(("misaligned", line_of("the fault")), gpu.errors())

    def test_trap_that_the_program_ignores_fails_the_run(self) -> None:
        gpu, _ = self.scene("ignored")
        self.assertEqual((gpu.status, gpu.unchecked().splitlines()[0]), (1, "traps() trapped in the replay"))

    def test_fault_outside_the_sample(self) -> None:
        gpu, _ = self.scene("fault", 1)
        self.assertNotIn(", 1, ", gpu.stderr)
        self.assertIn("the GPU faulted", gpu.unchecked())
        gpu, _ = self.scene("fault", 1, options=("--sample-blocks", BLOCKS))
        self.assertIn(("misaligned", line_of("the fault")), gpu.errors())

    def test_blocks_that_wait_for_others_are_unchecked(self) -> None:
        for scene, most_checked in (("chain", 2), ("together", 0)):
            with self.subTest(scene):
                gpu, cpu = self.scene(scene)
                self.assertEqual(gpu.errors(), set())
                self.assertRegex(gpu.unchecked(), rf"only the start of blocks .* {BLOCKS - 1}: .* waits for others")
                self.assertLessEqual(gpu.total("checked_blocks"), most_checked)
                self.assert_same_costs(gpu, cpu)

    def test_replay_that_runs_out_of_time_keeps_what_it_found(self) -> None:
        gpu = self.on_gpu("--timeout", 2, compiled(SCENES, flags=self.flags), "--", "long")
        self.assertEqual({kind for kind, _ in gpu.errors()}, {"race"})
        self.assertRegex(gpu.unchecked(), r"only the start of blocks? 0.*: the replay took more than 2 s")
        self.assertEqual((gpu.total("checked_blocks"), gpu.total("counted_blocks")), (0, BLOCKS))

    def test_graph_is_unchecked_and_its_capture_survives(self) -> None:
        gpu, _ = self.scene("graph")
        self.assertRegex(gpu.unchecked(), r"gather<short>.* captured in a graph")
        self.assertEqual(gpu.total("counted_blocks"), BLOCKS)

    def test_memory_of_an_earlier_kernels_malloc_is_no_finding(self) -> None:
        gpu, _ = self.scene("heap")
        self.assertEqual(gpu.errors(), set())

    def test_other_generation_is_refused(self) -> None:
        program = compiled(SCENES, flags=self.flags)
        env = {**self.driver, "MOCK_FOLDER": str(self.folder)}
        refused = self.warpgrind("run", "--gpu", "--arch", "sm_35", program, "--", "race", status=2, env=env)
        self.assertRegex(refused.stderr, r"this GPU is sm_\d+, so --gpu cannot count the costs of sm_35")
