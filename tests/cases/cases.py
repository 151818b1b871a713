"""Compares a run of a case with its `// expect:` marks and with what a Hopper GPU printed and counted."""

import collections
import json
import re
from collections.abc import Iterable
from pathlib import Path

from support.command import PLAIN_PTX_FLAGS, CommandTest, Json, compiled

# The profiler's counts of other accesses depend on timing.
PLAIN_OPS = {"load", "store", "ldmatrix", "stmatrix"}
PLAIN_SASS = {"LDS", "STS", "LDSM", "STSM", "LD", "ST"}
# A program with no other findings than these has one right output.
HARMLESS = {"bank-conflict", "fragile-alignment"}


def wavefronts_by_line(sites: Iterable[Json]) -> dict[int, int]:
    total: dict[int, int] = collections.Counter()
    for site in sites:
        total[site["line"]] += site["wavefronts"]
    return {line: count for line, count in total.items() if count}


def marks_of(case: Path) -> set[tuple[str, int]]:
    lines = enumerate(case.read_text().splitlines(), 1)
    return {(found[1], number) for number, line in lines if (found := re.search(r"\S.*// expect: ([a-z-]+)", line))}


class CaseTest(CommandTest):
    def check_folder(self, folder: Path) -> None:
        cases = sorted(folder.glob("*.cu"))
        self.assertTrue(cases)
        for case in cases:
            with self.subTest(case.stem):
                self.check_case(case)

    def check_case(self, case: Path) -> None:
        run, report = self.report("run", compiled(case, flags=PLAIN_PTX_FLAGS), status=None)
        self.assertIn(run.returncode, (0, 1), run.stderr)
        marks = marks_of(case)
        kinds = {kind for kind, _ in marks}
        if case.with_suffix(".json").exists():
            measured = json.loads(case.with_suffix(".json").read_text())
            self.check_costs(case, report, measured)
            if kinds <= HARMLESS:
                self.assertEqual(run.stdout, measured["stdout"])

        named = {
            (finding["kind"], place["line"])
            for finding in report["findings"]
            for place in finding["locations"]
            if Path(place["file"]).name == case.name
        }
        self.assertEqual(marks - named, set(), f"marks without a finding\n{run.stderr}")
        if kinds <= HARMLESS:
            allowed = set() if case.read_text().startswith("// expect: clean") else kinds | {"bank-conflict"}
            self.assertLessEqual({finding["kind"] for finding in report["findings"]}, allowed, run.stderr)

    def check_costs(self, case: Path, report: Json, measured: Json) -> None:
        counted = {kernel["symbol"]: kernel["sites"] for kernel in report["kernels"]}
        for symbol, kernel in measured["kernels"].items():
            theirs = [site for site in kernel["sites"] if site["sass"].split(".")[0] in PLAIN_SASS]
            ours = wavefronts_by_line(site for site in counted.get(symbol, []) if site["op"] in PLAIN_OPS)
            self.assertEqual(sum(ours.values()), kernel["plain_wavefronts"], symbol)
            # The profiler leaves inlined library code at its own lines.
            if all(site["file"] == case.name for site in theirs):
                self.assertEqual(ours, wavefronts_by_line(theirs), symbol)
            self.assertEqual(
                sum(site["wavefronts"] for site in counted.get(symbol, []) if site["op"] == "async-copy"),
                sum(site["wavefronts"] for site in kernel["sites"] if site["sass"].startswith("LDGSTS")),
                symbol,
            )
