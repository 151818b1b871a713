"""Whole kernels: correct ones print what an H200 printed and get no error; each mistake gets its finding."""

import re
from collections.abc import Iterator
from pathlib import Path

from support.command import CommandTest, compiled, without_notes

HERE = Path(__file__).resolve().parent


def marks(source: Path) -> Iterator[tuple[str, str, int]]:
    """The kernel, kind and line of each `// expect:` mark."""
    kernel = ""
    for number, line in enumerate(source.read_text().splitlines(), 1):
        if found := re.match(r"KERNEL\((\w+)\)", line):
            kernel = found[1]
        elif found := re.search(r"// expect: ([a-z-]+)$", line):
            yield kernel, found[1], number


class Kernels(CommandTest):
    def test_correct_protocols(self) -> None:
        for plain, options in (("", ()), ("all", ("--no-check", "bank-conflict,uncoalesced"))):
            with self.subTest(plain=plain):
                process, report = self.report(
                    "run", *options, compiled(HERE / "protocols.cu"), env={"WARPGRIND_PLAIN": plain}
                )
                self.assertEqual(process.stdout, (HERE / "protocols.hopper.txt").read_text())
                self.assertEqual([each for each in without_notes(report) if each["kind"] != "bank-conflict"], [])

    def test_mistakes(self) -> None:
        source = HERE / "mistakes.cu"
        errors = dict(line.split() for line in (HERE / "mistakes.hopper.txt").read_text().splitlines())
        expected = list(marks(source))
        self.assertEqual(len(expected), source.read_text().count("CASE("))
        for kernel, kind, line in expected:
            with self.subTest(kernel):
                process, report = self.report(
                    "run", "--no-check", "bank-conflict,uncoalesced", compiled(source), "--", kernel, status=1
                )
                findings = without_notes(report)
                self.assertEqual({each["kind"] for each in findings}, {kind}, process.stderr)
                for each in findings:
                    self.assertIn(line, [place["line"] for place in each["locations"]])
                if kernel in errors:
                    self.assertEqual(process.stdout.split(), [kernel, errors[kernel]])
