"""Other toolkits than the build's: finding them, their calls, their targets and their PTX."""

import re
import shutil
import subprocess
from pathlib import Path

from common import PROGRAMS, column_totals, totals
from support.command import CommandTest, Process, compiled, compiled_ptx, nvcc

TOOLKIT = nvcc().parents[1]
INCLUDE = next(
    path.parent for path in (TOOLKIT / "include/cuda.h", *TOOLKIT.glob("targets/*/include/cuda.h")) if path.exists()
)
ARCH_PROGRAM = """
#include <cstdio>
__global__ void tell() {
#ifdef __CUDA_ARCH__
  printf("%d\\n", __CUDA_ARCH__);
#endif
}
int main() { tell<<<1, 1>>>(); cudaDeviceSynchronize(); }
"""


class Calls(CommandTest):
    def ask(self, topic: str, status: int = 0, stdin: str = "") -> Process:
        program = compiled(PROGRAMS / "releases.cu", "-lcuda")
        return self.warpgrind("run", program, "--", topic, status=status, stdin=stdin)

    def test_a_launch_may_say_what_is_portable(self) -> None:
        # 1 is cudaErrorInvalidValue, and 912 cudaErrorInvalidClusterSize.
        self.assertEqual(self.ask("modes").stdout, "1 0 912 0 1 912\n")

    def test_later_calls_are_served_or_named(self) -> None:
        run = self.ask("later_calls", status=2)
        self.assertEqual(run.stdout, "0 2\n")
        self.assertIn("`cudaGreenCtxCreate`, which is not supported", run.stderr)
        self.assertIn("`cudaOfTheFuture`, which is not supported", self.ask("future", status=2).stderr)

    def test_batch_copy_of_cuda_12(self) -> None:
        self.assertEqual(self.ask("batch_of_cuda12").stdout, "0 42\n")

    def test_each_revision_is_the_one_that_the_header_renames_its_call_to(self) -> None:
        header = (INCLUDE / "cuda.h").read_text()
        release = re.findall(r"#define CUDA_VERSION (\d+)", header)[0]
        renamed = dict(re.findall(r"#define (cu\w+) +(?:__CUDA_API_PT..\()?(\1_v\d)", header))
        self.assertGreater(len(renamed), 60)
        given = self.ask("revisions", stdin="".join(f"{name} {release}\n" for name in renamed)).stdout.split()
        self.assertEqual(dict(zip(renamed, given, strict=True)), renamed)

    def test_revisions_of_other_releases(self) -> None:
        # From the names of the types in cudaTypedefs.h. 1 is "not found", and 2 "the release is too old".
        expected = {
            "cuCtxCreate 11000": "cuCtxCreate_v2",
            "cuCtxCreate 12000": "cuCtxCreate_v3",
            "cuCtxSynchronize 12090": "cuCtxSynchronize",
            "cuCtxSynchronize 13000": "cuCtxSynchronize_v2",
            "cuMemPrefetchAsync 12010": "cuMemPrefetchAsync",
            "cuMemPrefetchAsync 12020": "cuMemPrefetchAsync_v2",
            "cuStreamGetCtx 12050": "cuStreamGetCtx_v2",
            "cuLaunchHostFunc 13050": "cuLaunchHostFunc_v2",
            "cuFuncGetParamCount 13000": "2",
            "cuNothing 13000": "1",
            "cublasCreate_v2 13000": "1",
        }
        given = self.ask("revisions", stdin="\n".join(expected)).stdout.split()
        self.assertEqual(dict(zip(expected, given, strict=True)), expected)


class Targets(CommandTest):
    def test_the_target_is_read_wherever_nvcc_reads_it(self) -> None:
        self.write("tell.cu", ARCH_PROGRAM)
        self.write("inner.txt", '-gencode "arch=compute_80,code=sm_86"\n')
        self.write("outer.txt", "-O2\n--options-file inner.txt\n")
        for flags, environment, gpu, compiled_for in [
            ((), {"NVCC_APPEND_FLAGS": "-O2 -arch=sm_89"}, "sm_89", 890),
            (("-optf=outer.txt",), {}, "sm_86", 800),
            (("-arch=compute_80", "-code=sm_87"), {}, "sm_87", 800),
            (("-gencode=arch=compute_86,code=[sm_88,compute_86]",), {}, "sm_88", 860),
        ]:
            with self.subTest(gpu):
                run, report = self.report("run", "tell.cu", *flags, env=environment)
                self.assertEqual((report["arch"], run.stdout), (gpu, f"{compiled_for}\n"))

    def test_every_target_of_this_nvcc_is_known(self) -> None:
        for target in subprocess.check_output([nvcc(), "--list-gpu-code"], text=True).split():
            self.warpgrind("banks", "--arch", target, "tid")

    def test_a_toolkit_in_the_layout_of_conda_is_used(self) -> None:
        compiler = self.write("conda/bin/nvcc", "#!/bin/sh\necho Cuda compilation tools, release 12.4, V12.4.1\n")
        compiler.chmod(0o755)
        self.write("conda/targets/x86_64-linux/include/cuda_runtime.h", "")
        for environment in {"CUDA_HOME": str(compiler.parents[1])}, {"CUDA_HOME": "", "PATH": str(compiler.parent)}:
            self.assertIn(f"12.4, {compiler}", self.warpgrind("doctor", env=environment, status=None).stdout)

    def launch_as_newer(self, extra: str = "") -> tuple[Process, dict[str, object]]:
        text = compiled_ptx(PROGRAMS / "plain.cu").read_text()
        self.write("newer.ptx", re.sub(r"\.version \S+", ".version 19.9", text).replace("ret;", extra + "ret;"))
        return self.report("launch", "newer.ptx", "--block", 32, "--arg", "i32[32]")

    def test_newer_ptx_keeps_exact_costs_or_says_why_not(self) -> None:
        run, report = self.launch_as_newer()
        self.assertEqual(totals(report), column_totals(1))
        self.assertNotIn("not exact", run.stderr)
        run, _ = self.launch_as_newer("{ .reg .b32 a; mov.b32 a, 1; add.sat.u32 a, a, a; }")  # not for sm_90
        self.assertIn("the PTX is of version 19.9, and the installed ptxas knows only", " ".join(run.stderr.split()))


class Advice(CommandTest):
    def test_the_flag_for_a_program_without_ptx_works(self) -> None:
        source, machine = PROGRAMS / "only_90a.cu", "-gencode=arch=compute_90a,code=sm_90a"
        run = self.warpgrind("run", compiled(source, flags=(machine,)), status=2)
        advised = re.findall(r"-gencode\s+(\S+)", run.stderr)[0]
        self.assertEqual(self.warpgrind("run", compiled(source, flags=(machine, "-gencode", advised))).stdout, "127\n")

    def test_machine_code_for_another_gpu_names_that_one(self) -> None:
        run = self.warpgrind(
            "run", compiled(PROGRAMS / "plain.cu", flags=("-gencode=arch=compute_80,code=sm_80",)), status=2
        )
        self.assertIn("arch=compute_80,code=compute_80", run.stderr)
        self.assertNotIn("-lineinfo", run.stderr)

    def test_a_program_without_nvccs_section_is_taken_for_clangs(self) -> None:
        program = Path(
            shutil.copy(compiled(PROGRAMS / "plain.cu", flags=("-gencode=arch=compute_80,code=sm_80",)), self.folder)
        )
        subprocess.run(["objcopy", "--rename-section", "__nv_module_id=other", program], check=True)
        self.assertIn("--cuda-include-ptx=all", self.warpgrind("run", program, status=2).stderr)
