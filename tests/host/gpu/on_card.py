"""What needs a real H100 or H200: `make test-gpu`."""

import os
import re
import subprocess
from pathlib import Path

import comparisons
from comparisons import SCENES
from support.command import CASES, CommandTest, compiled

WORKLOADS = CASES / "classic" / "workloads.cu"


def native(program: Path, *arguments: str) -> str:
    return subprocess.check_output([program, *arguments], text=True, timeout=60)


class OnCard(comparisons.Comparisons):
    flags = ("-std=c++17", "-gencode=arch=compute_90a,code=[sm_90a,compute_90a]", "-lineinfo")
    jobs = os.cpu_count() or 1

    def test_results_are_the_native_ones(self) -> None:
        program = compiled(SCENES, flags=self.flags)
        self.assertEqual(self.on_gpu(program, "--", "costs").stdout, native(program, "costs"))

    def test_full_size(self) -> None:
        """Each of 128 * 128 * 32 warps, at each of 128 steps: 2 stores, 32 loads and 8 loads of 2 wavefronts."""
        program = compiled(WORKLOADS, flags=self.flags)
        gpu = self.on_gpu(program, "--", "sgemm", 4096)
        self.assertEqual(gpu.stdout, native(program, "sgemm", "4096"))
        self.assertEqual(sum(wavefronts for _, wavefronts, _ in gpu.costs().values()), 128**3 * 32 * (2 + 32 + 16))

    def test_cublas_between_kernels(self) -> None:
        program = compiled(SCENES.with_name("with_cublas.cu"), "-lcublas", flags=self.flags)
        gpu = self.on_gpu(program)
        self.assertEqual((gpu.stdout, gpu.status), (native(program), 0), gpu.stderr)
        warps = 512 * 512 // 32
        self.assertEqual(sorted(gpu.costs().values()), [(warps, warps, 0)] * 3 + [(warps, 32 * warps, 31 * warps)])
        self.assertRegex(gpu.unchecked(), r"libcublas\S* is a closed library")

    def test_kernel_with_no_ptx_runs_and_is_listed(self) -> None:
        program = compiled(WORKLOADS, flags=("-gencode=arch=compute_90,code=sm_90",))
        gpu = self.on_gpu(program)
        self.assertEqual((gpu.stdout, gpu.status), (native(program), 2))
        self.assertRegex(gpu.unchecked(), r"sgemm\(.* no PTX")

    def test_other_ways_to_build(self) -> None:
        for program in (
            WORKLOADS,
            compiled(WORKLOADS, flags=("-lineinfo",)),
            compiled(WORKLOADS, "-cudart=shared", "--default-stream=per-thread", flags=self.flags),
            compiled(WORKLOADS, "-rdc=true", flags=self.flags),
            compiled(WORKLOADS, flags=("-arch=sm_90", "-G")),
        ):
            with self.subTest(program):
                gpu, cpu = self.on_gpu(program), comparisons.run(program)
                self.assertEqual(gpu.stdout, cpu.stdout)
                self.assert_same_costs(gpu, cpu)

    def test_hidden_device(self) -> None:
        program = compiled(WORKLOADS, flags=self.flags)
        for words in (["calibrate"], ["run", "--gpu", program]):
            process = self.warpgrind(*words, status=2, env={"CUDA_VISIBLE_DEVICES": ""})
            self.assertIn("the NVIDIA device is missing", process.stderr)


class Calibration(CommandTest):
    def test_card_agrees_with_its_rule(self) -> None:
        self.assertIn("The card agrees", self.warpgrind("calibrate").stdout)

    def test_card_disagrees_with_older_rules(self) -> None:
        for generation in ("sm_13", "sm_35"):
            printed = self.warpgrind("calibrate", "--arch", generation, status=1).stdout
            agreeing, timed = map(int, re.findall(r"disagrees with the rule: (\d+) of (\d+)", printed)[0])
            table = self.warpgrind("banks", "--table", "calibration.tsv").stdout
            self.assertEqual(len(table.splitlines()), timed - agreeing)
