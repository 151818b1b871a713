"""The reports, suppressions and programs of each release keep working."""

import json
import re
import subprocess
from pathlib import Path
from typing import Any

from support.command import BUILD, CommandTest, Json, compiled, without_notes

HERE = Path(__file__).resolve().parent
REPORTS = sorted(HERE.glob("*/*.json"))
# Worded anew whenever a report is opened.
PROSE = {"version", "notes", "help", "text"}


def status_of(report: Json) -> int:
    return int(any(finding["severity"] == "error" for finding in report["findings"]))


def fingerprints(findings: list[Json]) -> list[str]:
    return sorted(one for finding in findings for one in finding.get("fingerprints", [finding["fingerprint"]]))


class Released(CommandTest):
    def assert_holds(self, new: Any, old: Any, where: str = "") -> None:
        """Everything in `old` is in `new`, whose objects may have gained fields."""
        if isinstance(old, dict):
            for key in old.keys() - PROSE:
                self.assertIn(key, new, where)
                self.assert_holds(new[key], old[key], f"{where}.{key}")
        elif isinstance(old, list):
            self.assertEqual(len(new), len(old), where)
            for index, item in enumerate(old):
                self.assert_holds(new[index], item, f"{where}[{index}]")
        else:
            self.assertEqual(new, old, where)

    def test_reports_open_whole_in_every_format(self) -> None:
        self.assertTrue(REPORTS)
        for path in REPORTS:
            with self.subTest(path.name):
                old = json.loads(path.read_text())
                run, new = self.report(
                    "report", "--all", "--html=a.html", "--sarif=a.sarif", path, status=status_of(old)
                )
                self.assert_holds(new, old)
                page = re.search(
                    r'type="application/json"[^>]*>(.*?)</script>', (self.folder / "a.html").read_text(), re.S
                )
                assert page
                self.assert_holds(json.loads(page[1]), {key: old[key] for key in ("findings", "sources")})
                results = json.loads((self.folder / "a.sarif").read_text())["runs"][0]["results"]
                printed = [value for result in results for value in result["partialFingerprints"].values()]
                self.assertLessEqual(set(fingerprints(old["findings"])), set(printed))
                for finding in old["findings"]:
                    kernel = old["kernels"][finding["kernel_index"]]["name"].removeprefix("void ")
                    self.assertIn(f"{finding['message']} in {kernel}", run.stderr)
                    for place in finding["locations"]:
                        self.assertIn(old["sources"][place["file"]].splitlines()[place["line"] - 1].strip(), run.stderr)

    def test_a_fresh_run_has_the_same_findings(self) -> None:
        for path in REPORTS:
            with self.subTest(path.name):
                old = json.loads(path.read_text())
                _, new = self.report("run", compiled(path.with_suffix(".cu")), status=status_of(old))
                self.assertLessEqual(set(fingerprints(old["findings"])), set(fingerprints(new["findings"])))
                changes = self.warpgrind("diff", path, "report.json").stdout
                self.assertIn(f"0 new, 0 worse, 0 better, 0 gone, {len(old['findings'])} unchanged", changes)

    def test_suppressions_hide_their_findings(self) -> None:
        files = sorted(HERE.glob("*/*.suppressions"))
        self.assertTrue(files)
        for path in files:
            with self.subTest(path.name):
                _, report = self.report("run", "--suppressions", path, compiled(path.with_suffix(".cu")))
                old = json.loads(path.with_suffix(".json").read_text())
                self.assertEqual(fingerprints(report["suppressed"]), fingerprints(old["findings"]))
                self.assertEqual((without_notes(report), report["unused_suppressions"]), ([], []))

    def test_a_program_that_uses_the_library(self) -> None:
        # A row of 32 shorts is 16 words, so a column lies in 2 banks. Wider elements go 16 and 8 lanes to a phase.
        printed = subprocess.check_output([BUILD / "tests/released/released_smallest_pad"], text=True)
        found = re.findall(r"(\d+)-byte elements: +(\d+) ways unpadded, 1 with a pad of 1", printed)
        self.assertEqual(found, [("2", "16"), ("4", "32"), ("8", "16"), ("16", "8")])
