"""Runs `fix` on copies of programs, and judges the result by applying the patch and running it."""

import functools
import re
import shutil
import subprocess
from pathlib import Path

from support.command import CASES, CommandTest, Json, Process, compiled, kept_sources, warpgrind

PROGRAMS = Path(__file__).resolve().parent / "programs"


@functools.cache
def has_libclang() -> bool:
    return not re.search(r"^\s*libclang +missing", warpgrind("doctor").stdout, re.M)


class FixTest(CommandTest):
    def setUp(self) -> None:
        if not has_libclang():
            self.skipTest("`fix` needs libclang, which is optional and was not found")
        super().setUp()

    def copy(self, source: Path) -> str:
        """Copies a program and its headers, and gives its path from the test's folder."""
        tests = CASES.parent
        for file in (source, CASES / "harness.cuh", *source.parent.glob("*.cuh")):
            (self.folder / file.relative_to(tests)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, self.folder / file.relative_to(tests))
        return str(source.relative_to(tests))

    def apply(self, patch: str | bytes) -> None:
        content = patch.encode() if isinstance(patch, str) else patch
        subprocess.run(["git", "apply", "--whitespace=nowarn"], input=content, cwd=self.folder, check=True)

    def built(self, name: str, *flags: str) -> Path:
        """The program as it now stands in the test's folder. The same sources are compiled only once."""
        files = {str(file.relative_to(self.folder)): file.read_text() for file in self.folder.rglob("*.cu*")}
        return compiled(kept_sources(files) / name, *flags)

    def fix_and_run(self, name: str) -> tuple[Process, Process, Json]:
        """Gives the fix, and the run and report of the patched program."""
        fix = self.warpgrind("fix", name)
        self.apply(fix.stdout)
        return fix, *self.report("run", self.built(name))

    def assert_findings(self, report: Json, variables: set[str], fix: Process | None = None) -> None:
        """With `fix`, leaves out the arrays for which a sound layout lost to the bound, or to a cheaper one."""
        entries = fix.stderr.split("\n\n") if fix else []
        weighed = [entry for entry in entries if re.search(r"reason: .*(instructions|fewer blocks)|tried: ", entry)]
        excused = set(re.findall(r"`(\w+)`(?= in | and )", "".join(weighed)))
        findings = [finding for finding in report["findings"] if finding["severity"] != "note"]
        found = {(finding["kind"], finding["variable"]) for finding in findings}
        self.assertEqual(
            {finding for finding in found if finding[1] not in excused},
            {("bank-conflict", variable) for variable in variables - excused},
        )

    def assert_added(self, patch: str, *lines: str) -> None:
        added = [line[1:].strip() for line in patch.splitlines() if line.startswith("+")]
        for line in lines:
            self.assertTrue(any(line in text for text in added), f"{line}\n{patch}")
