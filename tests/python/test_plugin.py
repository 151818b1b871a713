"""`pytest --warpgrind`."""

import json
import os
import re
import subprocess
import sys

from scripts import PACKAGE_FOLDER, ScriptTest
from support.command import Process

TESTS = """
    import subprocess, sys
    import gpu, pytest

    @pytest.fixture
    def racy():
        gpu.mirror(waits=False)

    def test_a_clean(): gpu.mirror(waits=True)
    def test_b_racy(): gpu.mirror(waits=False)
    def test_c_clean_again(): gpu.mirror(waits=True)
    def test_d_racy_again(): gpu.mirror(waits=False)
    def test_e_slow(): gpu.column(32)
    def test_f_fixture(racy): pass
    def test_g_child(): subprocess.run([sys.executable, "-c", "import gpu; gpu.mirror(0)"], check=True)

    def test_h_both():
        gpu.mirror(waits=False)
        assert 1 == 2

    @pytest.mark.skip_warpgrind(reason="too large")
    def test_i_marked(): gpu.mirror(waits=False)

    @pytest.mark.xfail(strict=True)
    def test_j_known(): gpu.mirror(waits=False)
"""
OUTCOMES = dict(
    a="PASSED", b="FAILED", c="PASSED", d="FAILED", e="PASSED", f="ERROR", g="FAILED", h="FAILED", j="XFAIL"
)


class Plugin(ScriptTest):
    def setUp(self) -> None:
        super().setUp()
        self.script(TESTS, "test_kernels.py")
        self.env |= {"PYTHONPATH": f"{PACKAGE_FOLDER}:{self.env['PYTHONPATH']}", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": ""}

    def pytest(self, *words: str, status: int, start: tuple[str, ...] = ("-m", "pytest")) -> Process:
        command = [sys.executable, *start, "-rA", "--strict-markers", *words]
        run = subprocess.run(command, cwd=self.folder, env=os.environ | self.env, capture_output=True, text=True)
        self.assertEqual(run.returncode, status, run.stdout + run.stderr)
        return run

    def outcomes(self, run: Process) -> dict[str, str]:
        return {test: outcome for outcome, test in re.findall(r"^([A-Z]+) test_\w+.py::test_(\w)", run.stdout, re.M)}

    def test_each_error_fails_its_own_test(self) -> None:
        run = self.pytest("--warpgrind", "--warpgrind-json", "run.json", "--warpgrind-html=run.html", status=1)
        self.assertEqual(self.outcomes(run), OUTCOMES)
        reports = dict(re.findall(r"^_+ (test_\w+) _+$(.*?)(?=^[_=]{3})", run.stdout, re.M | re.S))
        self.assertRegex(reports["test_b_racy"], r"error\[race\].* in mirror\n.*kernels.cu:11\n.*cells\[31 - ")
        self.assertIn("the example is from test_kernels.py::test_b_racy", reports["test_d_racy_again"])
        self.assertRegex(reports["test_h_both"], r"(?s)assert 1 == 2.*error\[race\]")
        self.assertIn("too large", run.stdout)
        self.assertRegex(run.stdout, r"(?s)= warpgrind =.*summary: +1 error, 1 warning.*4 failed, 3 passed[^\n]*\n$")
        self.assertEqual(run.stderr, "")
        kernels = json.loads((self.folder / "run.json").read_text())["kernels"]
        self.assertEqual({kernel["name"]: kernel["launches"] for kernel in kernels}, {"column": 1, "mirror": 8})
        self.assertIn("mirror", (self.folder / "run.html").read_text())

    def test_xdist(self) -> None:
        run = self.pytest("--warpgrind", "-n2", status=1)
        self.assertEqual(self.outcomes(run), OUTCOMES)
        self.assertIn("9 launches of 2 kernels", run.stdout)

    def test_choosing_and_stopping(self) -> None:
        self.assertEqual(self.outcomes(self.pytest("--warpgrind", "-x", status=1)), dict(a="PASSED", b="FAILED"))
        self.assertEqual(set(self.outcomes(self.pytest("--warpgrind", "-k", "clean or known", status=0))), set("acj"))
        self.pytest("--warpgrind", "-k", "nothing", status=5)

    def test_options_of_the_command(self) -> None:
        self.write("known", "race\n")
        run = self.pytest("--warpgrind", "--warpgrind-options=--fail-on warning --suppressions known", status=1)
        self.assertEqual([test for test, outcome in self.outcomes(run).items() if outcome == "FAILED"], list("ehj"))
        self.assertIn("--bogus", self.pytest("--warpgrind", "--warpgrind-options=--bogus", status=2).stderr)

    def test_conftest_runs_only_under_warpgrind_and_an_error_there_fails_the_session(self) -> None:
        self.script("import gpu\ngpu.mirror(0)\ndef pytest_addoption(parser): parser.addoption('--own')", "conftest.py")
        start = "-c", "import pytest, sys; sys.exit(pytest.main(sys.argv[1:]))"
        run = self.pytest("--own", "1", "--warpgrind", "-k", "a_clean", status=1, start=start)
        self.assertEqual(self.outcomes(run), dict(a="PASSED"))
        self.assertIn("outside any test", run.stdout)

    def test_a_refusal_ends_the_session_with_its_report(self) -> None:
        self.script("import gpu\ndef test_texture():\n    gpu.call('cuTexObjectDestroy', 0)", "test_kernels.py")
        run = self.pytest("--warpgrind", status=2)
        self.assertRegex(run.stderr, r"cuTexObjectDestroy.*\n *--> test_kernels.py:3")

    def test_without_the_option_it_does_nothing(self) -> None:
        self.script("import pytest\n@pytest.mark.skip_warpgrind\ndef test_a(): pass", "test_kernels.py")
        self.assertEqual(self.outcomes(self.pytest(status=0)), dict(a="PASSED"))
