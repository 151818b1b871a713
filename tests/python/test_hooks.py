"""What `warpgrind run` does to a Python, tried with small packages that have the frameworks' names."""

import subprocess
import sys

from scripts import ScriptTest
from support.command import BUILD

FLIP = '''
    import pycuda, gpu, ctypes

    SOURCE = r"""
        extern "C" __global__ void flip(int *out) {
            __shared__ int cells[32 * 32];
            cells[threadIdx.x * 32] = 1; // warpgrind: ignore bank-conflict
            out[threadIdx.x] = cells[(31 - threadIdx.x) * 32];
        }"""
    cubin = gpu.cubin_of(SOURCE)
    print(cubin[1:4].decode())
    gpu.start()
    gpu.launch("flip", gpu.handle("cuMemAlloc_v2", ctypes.c_size_t(128)), image=cubin)
'''


class Hooks(ScriptTest):
    def setUp(self) -> None:
        super().setUp()
        self.write("site-packages/pycuda/__init__.py", "")

    def test_a_python_without_cuda_runs_as_it_would(self) -> None:
        self.write("site-packages/sitecustomize.py", "import builtins\nbuiltins.greeting = 'hello'\n")
        script = self.script("""
            import importlib.util, os, sitecustomize, sys
            print(greeting, sitecustomize.__file__, sys.path, importlib.util.find_spec("pycuda").origin)
            print([name for name in os.environ if "CACHE" in name and "XDG" not in name and "CCACHE" not in name])
            print([name for name in sys.modules if "warpgrind" in name or "ctypes" in name])
        """)
        plain = subprocess.run([sys.executable, script], env=self.env, capture_output=True, text=True, check=True)
        self.assertIn("hello", plain.stdout)
        self.assertEqual(self.warpgrind("run", sys.executable, script, env=self.env).stdout, plain.stdout)

    def test_a_framework_gets_a_cache_of_its_own_and_keeps_its_loader(self) -> None:
        self.env |= {"PYCUDA_CACHE_DIR": str(self.folder / "theirs"), "XDG_CACHE_HOME": str(self.folder / "cache")}
        run, _ = self.run_script("""
            import os, pycuda
            print(os.environ["PYCUDA_CACHE_DIR"], os.environ["NVCC_APPEND_FLAGS"], type(pycuda.__loader__).__name__)
        """)
        self.assertEqual(run.stdout, f"{self.folder}/cache/warpgrind/frameworks/pycuda -lineinfo SourceFileLoader\n")

    def test_a_hook_that_does_not_fit_refuses_only_a_program_that_uses_cuda(self) -> None:
        self.write("site-packages/triton/__init__.py", "__version__ = '9.9'\n")
        self.assertEqual(self.run_script("import triton; print('fine')")[0].stdout, "fine\n")
        for script in "import triton, gpu; gpu.column(1)", "import gpu; gpu.column(1); import triton":
            with self.subTest(script):
                run, _ = self.run_script(f"{script}; print('went on')", status=2)
                self.assertIn("does not fit Triton 9.9", run.stderr)
                self.assertEqual(run.stdout, "")

    def test_a_refused_call_is_placed_at_the_scripts_line(self) -> None:
        script = """
            import pycuda, gpu
            def work():
                gpu.call("cuTexObjectDestroy", 0)
            work()
        """
        _, report = self.run_script(script, status=2, name="é 中.py")
        (refusal,) = (remark for remark in report["remarks"] if remark["kind"] == "refused")
        self.assertEqual((refusal["file"], refusal["line"]), ("é 中.py", 3))

    def check_string_of_cuda(self, *options: str) -> None:
        run, report = self.run_script(FLIP, *options, status=1)
        self.assertEqual(run.stdout, "ELF\n", run.stderr)  # what a framework caches is a real cubin
        lines = {f["kind"]: {(at["file"], at["line"]) for at in f["locations"]} for f in report["findings"]}
        self.assertEqual(lines, {"race": {("script.py", 6), ("script.py", 7)}, "bank-conflict": {("script.py", 7)}})
        self.assertEqual([finding["locations"][0]["line"] for finding in report["suppressed"]], [6])
        self.assertIn("between line 6 and line 7", " ".join(run.stderr.split()))
        self.assertNotIn("warpgrind fix", run.stderr)
        self.assertEqual(list(report["sources"]), ["script.py"])

    def test_a_string_of_cuda_is_placed_in_its_script(self) -> None:
        self.check_string_of_cuda()

    def test_the_same_cubin_on_a_gpu(self) -> None:
        self.env |= {"LD_LIBRARY_PATH": str(BUILD / "tests/host/gpu/mock"), "MOCK_FOLDER": str(self.folder)}
        self.check_string_of_cuda("--gpu")
