"""One script for each framework, with its marks as in cases/cases.py, and the words that a Python reader gets."""

import re

from common import FrameworkTest, lines_of
from support.command import CASES

HARMLESS = {"bank-conflict", "uncoalesced"}
COMPILERS_NAMES = r"_cudapy_smem|\[abi:|global_smem|_cuda_kernel_|kernel_cutlass|__dynamic_shmem|warpgrind fix"


class Cases(FrameworkTest):
    def check(self, name: str, *phrases: str) -> None:
        case = CASES / "python" / f"{name}.py"
        text = case.read_text()
        lines = enumerate(text.splitlines(), 1)
        marks = {(found[1], n) for n, line in lines if (found := re.search(r"\S.*(?:#|//) expect: ([a-z-]+)", line))}
        kinds = {kind for kind, _ in marks} | set(re.findall(r"^# finds: (.*)", text, re.M))
        run, report = self.run_python(case, options=("--all",), status=int(bool(kinds - HARMLESS)))
        for printed in re.findall(r"^# prints: (.*)", text, re.M):
            self.assertIn(printed, run.stdout)
        findings = [finding for finding in report["findings"] if finding["kind"] != "uncoalesced"]
        self.assertEqual({finding["kind"] for finding in findings}, kinds, run.stderr)
        self.assertLessEqual(marks, {(f["kind"], line) for f in findings for line in lines_of(f, case)}, run.stderr)
        self.assertNotRegex(run.stderr, COMPILERS_NAMES)
        for phrase in phrases:
            self.assertIn(phrase, " ".join(run.stderr.split()))

    def test_a_torch_extension(self) -> None:  # the longest starts first
        self.check("torch_extension", "torch_extension.py:14")

    def test_a_copy_of_a_script_has_its_own_lines(self) -> None:
        """The frameworks' caches must not serve the line information of the first copy."""
        for name, line, shift in ("warp_kernel", 10, 2), ("triton_faults", None, 0), ("cute_dsl_kernel", 15, 2):
            text = (CASES / "python" / f"{name}.py").read_text()
            for copy, added in ("first", 0), ("second", shift):
                with self.subTest(name=name, copy=copy):
                    script = self.folder / copy / f"{name}.py"
                    script.parent.mkdir(exist_ok=True)
                    script.write_text("\n" * added + text)
                    _, report = self.run_python(script, options=("--all",), status=int(line is None))
                    places = [place for finding in report["findings"] for place in finding["locations"]]
                    files = {self.folder / place["file"] for place in places}
                    self.assertEqual({file for file in files if file.name == script.name}, {script})
                    if line:
                        self.assertIn(line + added, {place["line"] for place in places})

    def test_cuda_bindings(self) -> None:
        self.check("cuda_bindings_runtime")

    def test_cuda_core(self) -> None:
        self.check("cuda_core_kernel", "`tile` in flip")

    def test_cupy(self) -> None:
        self.check("cupy_kernel", "`tile` in flip")

    def test_cute_dsl(self) -> None:
        self.check("cute_dsl_kernel", " in flip")

    def test_numba(self) -> None:
        self.check("numba_kernel", "`kept`", "`cuda.syncthreads()`", "`cuda.shared.array((32, 33), float32)`")

    def test_tilelang(self) -> None:
        self.check("tilelang_kernel", "`tile`", "T.alloc_shared")

    def test_torch_traps(self) -> None:
        self.check("torch_fallback_traps", "not checked: PyTorch's own operators")

    def test_torch_training(self) -> None:
        self.check("torch_training")

    def test_triton_faults(self) -> None:
        self.check("triton_faults", "mask=", "`tile` in flip", "gl.SwizzledSharedLayout")

    def test_triton_kernels(self) -> None:
        self.check("triton_kernels")

    def test_warp(self) -> None:
        self.check("warp_kernel", "`column` in mirror", "warp_kernel.py:10")
