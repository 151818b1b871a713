"""A skipped test is named at the end of `make test`, and fails CI unless it has an excuse."""

import subprocess
import sys

from support.command import ROOT, CommandTest

SUPPORT = ROOT / "tests" / "support"
MODULE = """
import unittest

class Sample(unittest.TestCase):
    def test_card(self):
        self.skipTest("needs a GPU")

    def test_parts(self):
        with self.subTest("second"):
            self.skipTest("no browser")
"""
PROGRAM = """
#include "unit.h"
static void test_absent(void **state) { skip(); }
int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_absent)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
"""


class Skips(CommandTest):
    def summary(self, tests: str, *options: str) -> tuple[int, str]:
        self.write("CTestTestfile.cmake", tests)
        subprocess.run(["ctest"], cwd=self.folder, check=True, capture_output=True)
        run = subprocess.run(
            [sys.executable, SUPPORT / "skips.py", self.folder, *options], capture_output=True, text=True
        )
        return run.returncode, run.stdout

    def python_test(self, name: str) -> str:
        self.write("sample.py", MODULE)
        return f'add_test(py "{sys.executable}" -B -m support.runner {name})\n'

    def test_each_is_counted_and_named(self) -> None:
        subprocess.run(["cc", f"-I{SUPPORT}", self.write("a.c", PROGRAM), "-lcmocka"], cwd=self.folder, check=True)
        tests = self.python_test("sample") + "add_test(c ./a.out)\n"
        status, text = self.summary(tests)
        self.assertEqual((status, text.splitlines()[0]), (0, "3 skipped"))
        for name in "c test_absent", "test_card: needs a GPU", "test_parts [second]: no browser":
            self.assertIn(name, text)
        status, text = self.summary(tests, "--strict")
        self.assertEqual(status, 1)
        self.assertIn("2 of them must run", text)

    def test_a_gpu_is_an_excuse(self) -> None:
        self.assertEqual(self.summary(self.python_test("sample.Sample.test_card"), "--strict")[0], 0)
