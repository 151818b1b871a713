"""Compares a run of a case with its comments, and with what a Hopper GPU printed and counted.

    code // expect: KIND    a finding of that kind names this line; each error names a marked line
    // finds: KIND          a finding of that kind, on any line
    // expect: clean        no conflict either, which a correct program may have; with `, coalesced`, no note
    // flags: -G            more flags for nvcc; -arch=sm_80 also chooses the simulated GPU
    // prints: TEXT         the output holds this text
    // exit: 1              Warpgrind's exit status; for a correct program, 0

The measurements are in a .json file beside the case.
"""

import collections
import json
import re
from collections.abc import Iterable
from pathlib import Path

from support.command import CommandTest, Json, Process, case_arguments, directives, simd_levels

# The profiler's counts of other accesses depend on timing.
PLAIN_OPS = {"load", "store", "ldmatrix", "stmatrix"}
PLAIN_SASS = {"LDS", "STS", "LDSM", "STSM", "LD", "ST"}
GLOBAL_SASS = {"LDG", "STG", "LD", "ST"}
# A program with no other findings than these has one right output.
HARMLESS = {"bank-conflict", "fragile-alignment", "uncoalesced"}
SECONDS = 180  # after which a case counts as hung


def by_line(sites: Iterable[Json], field: str = "wavefronts") -> dict[int, int]:
    total: dict[int, int] = collections.Counter()
    for site in sites:
        total[site["line"]] += site[field]
    return {line: count for line, count in total.items() if count}


def marks_of(case: Path) -> set[tuple[str, int]]:
    lines = enumerate(case.read_text().splitlines(), 1)
    return {(found[1], number) for number, line in lines if (found := re.search(r"\S.*// expect: ([a-z-]+)", line))}


def kinds_of(case: Path) -> set[str]:
    return {kind for kind, _ in marks_of(case)} | set(directives(case, "finds"))


def lines_of(finding: Json, case: Path) -> set[int]:
    return {place["line"] for place in finding["locations"] if Path(place["file"]).name == case.name}


class CaseTest(CommandTest):
    def check_folder(self, folder: Path, *options: str) -> None:
        cases = sorted(folder.glob("*.cu"))
        if not folder.exists():
            self.skipTest(f"there is no folder {folder.name}")
        self.assertTrue(cases)
        for case in cases:
            for level in simd_levels():
                with self.subTest(case.stem, simd=level):
                    self.check_case(case, *options, level=level)

    def check_case(self, case: Path, *options: str, level: str) -> None:
        run, report = self.report(
            "run", *options, *case_arguments(case), status=None, env={"WARPGRIND_SIMD": level}, timeout=SECONDS
        )
        self.assertIn(run.returncode, (0, 1), run.stderr)
        is_correct = kinds_of(case) <= HARMLESS
        if case.with_suffix(".json").exists():
            measured = json.loads(case.with_suffix(".json").read_text())
            self.check_costs(case, report, measured)
            self.check_sectors(case, report, measured)
            if is_correct:
                self.assertEqual(run.stdout, measured["stdout"])
        for text in directives(case, "prints"):
            self.assertIn(text, run.stdout)
        self.check_findings(case, run, report["findings"])
        for status in directives(case, "exit") or (["0"] if is_correct else []):
            self.assertEqual(run.returncode, int(status), run.stderr)

    def check_findings(self, case: Path, run: Process, findings: list[Json]) -> None:
        marks, expected, found = marks_of(case), kinds_of(case), {finding["kind"] for finding in findings}
        named = {(finding["kind"], line) for finding in findings for line in lines_of(finding, case)}
        self.assertEqual(marks - named, set(), f"marks without a finding\n{run.stderr}")
        self.assertLessEqual(expected, found, run.stderr)
        if expected <= HARMLESS:
            tolerated = set() if directives(case, "expect") else {"bank-conflict"}
            tolerated |= set() if directives(case, "expect") == ["clean, coalesced"] else {"uncoalesced"}
            self.assertLessEqual(found, expected | tolerated, run.stderr)
            return
        marked = {line for _, line in marks}
        errors = [finding for finding in findings if finding["severity"] == "error"]
        strays = [error["message"] for error in errors if not lines_of(error, case) & marked]
        self.assertEqual(strays, [], f"errors that name no marked line\n{run.stderr}")

    def check_costs(self, case: Path, report: Json, measured: Json) -> None:
        counted = {kernel["symbol"]: kernel["sites"] for kernel in report["kernels"]}
        for symbol, kernel in measured["kernels"].items():
            theirs = [site for site in kernel["sites"] if site["sass"].split(".")[0] in PLAIN_SASS]
            ours = by_line(site for site in counted.get(symbol, []) if site["op"] in PLAIN_OPS)
            self.assertEqual(sum(ours.values()), kernel["plain_wavefronts"], symbol)
            # The profiler leaves inlined library code at its own lines.
            if all(site["file"] == case.name for site in theirs):
                self.assertEqual(ours, by_line(theirs), symbol)
            self.assertEqual(
                sum(site["wavefronts"] for site in counted.get(symbol, []) if site["op"] == "async-copy"),
                sum(site["wavefronts"] for site in kernel["sites"] if site["sass"].startswith("LDGSTS")),
                symbol,
            )

    def check_sectors(self, case: Path, report: Json, measured: Json) -> None:
        counted = {kernel["symbol"]: kernel["global_sites"] for kernel in report["kernels"]}
        for symbol, kernel in measured["kernels"].items():
            if "global_sites" not in kernel or not all(site["exact"] for site in counted.get(symbol, [])):
                continue
            theirs = [site for site in kernel["global_sites"] if site["sass"].split(".")[0] in GLOBAL_SASS]
            ours = by_line((site for site in counted.get(symbol, []) if site["op"] in PLAIN_OPS), "sectors")
            self.assertEqual(sum(ours.values()), sum(site["sectors"] for site in theirs), symbol)
            if all(site["file"] == case.name for site in theirs):
                self.assertEqual(ours, by_line(theirs, "sectors"), symbol)
