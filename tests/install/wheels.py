"""A wheel, or a git URL, installed into a new environment and used with no toolkit on the PATH."""

import json
import os
import subprocess
import sys

from support.command import ROOT, CommandTest, Process

TEST = """
import subprocess, sys, warpgrind

def test_transposes():
    with warpgrind.watch() as seen:
        subprocess.run(["./app"], check=True)
    assert (seen.kernel("transpose").conflicts, seen.kernel("transpose_padded").conflicts) == (992, 0)
    assert warpgrind.bank_cost([0, 128]).ways == 2 and warpgrind.__file__.startswith(sys.prefix)
"""


class WheelTest(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.venv = self.folder / "an environment"
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(("CUDA", "PYTHON"))}
        self.call(sys.executable, "-m", "venv", "--without-pip", self.venv)

    def call(self, *command: object, **more: str) -> Process:
        words = list(map(str, command))
        run = subprocess.run(words, cwd=self.folder, env=self.env | more, capture_output=True, text=True, timeout=1500)
        self.assertEqual(run.returncode, 0, run.stdout + run.stderr)
        return run

    def install(self, *words: object, **more: str) -> None:
        pip = sys.executable, "-m", "pip", "--python", self.venv / "bin/python"
        self.call(*pip, "install", "--quiet", "--no-compile", "pytest==9.2.0", *words, **more)
        self.env |= {"PATH": f"{self.venv / 'bin'}:/usr/bin:/bin", "XDG_CACHE_HOME": str(self.folder / "cache")}

    def assert_checks_a_source_with_its_own_nvcc(self) -> None:
        self.assertIn(f"{self.venv}/lib", self.call("warpgrind", "doctor").stdout)
        self.call("warpgrind", "run", "--json", "run.json", ROOT / "examples/column_read.cu")
        sites = [s for kernel in json.loads((self.folder / "run.json").read_text())["kernels"] for s in kernel["sites"]]
        self.assertEqual((sum(site["conflicts"] for site in sites), all(site["exact"] for site in sites)), (992, True))

    def assert_runs_pytest(self, program: bytes) -> None:
        self.write("app", program).chmod(0o755)
        self.write("test_app.py", TEST)
        self.assertIn("1 passed", self.call("pytest", "--warpgrind").stdout)
