"""The costs of a helper's calls on one line, against figures worked out by hand."""

import json
from pathlib import Path

from support.command import CommandTest, Json, compiled

SOURCE = Path(__file__).resolve().parent / "programs" / "calls.cu"


class Calls(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        process, self.record = self.report("run", "--all", compiled(SOURCE))
        self.text = process.stderr
        self.kernels = {kernel["symbol"]: kernel for kernel in self.record["kernels"]}

    def conflicts(self, report: Json) -> list[Json]:
        return [finding for finding in report["findings"] if finding["kind"] == "bank-conflict"]

    def test_each_call_has_its_own_sectors(self) -> None:
        # A warp that reads every n-th float takes 4 n sectors.
        expected = {
            "one_statement": [(1, 4), (1, 8)],
            "two_statements": [(1, 4), (1, 8)],
            "nested": [(1, 4), (1, 8), (1, 12), (1, 16)],
            "in_a_loop": [(7, 7 * 4), (7, 7 * 8)],
            "one_call_unrolled": [(4, 4 * 4)],
        }
        for name, costs in expected.items():
            sites = [site for site in self.kernels[name]["global_sites"] if site["callers"]]
            self.assertEqual(sorted((site["requests"], site["sectors"]) for site in sites), costs, name)
        self.assertRegex(self.text, r"called from \S*calls.cu:7:5 \(call \d by this path, as compiled\)\n")

    def test_each_call_has_its_own_conflicts_and_fingerprint(self) -> None:
        sites = [site for site in self.kernels["in_shared"]["sites"] if site["callers"]]
        self.assertEqual(sorted(site["wavefronts"] for site in sites), [1, 4, 32])
        first, second = self.conflicts(self.record)
        (shared,) = set(first["fingerprints"]) & set(second["fingerprints"])
        for fingerprint, left in ((shared, 0), (first["fingerprint"], 1)):
            self.write("known", f"bank-conflict fingerprint={fingerprint}\n")
            _, report = self.report("run", "--suppressions", "known", compiled(SOURCE))
            self.assertEqual(len(self.conflicts(report)), left)

    def test_a_saved_report_keeps_the_calls_apart(self) -> None:
        (self.folder / "report.json").rename(self.folder / "saved.json")
        self.assertEqual(self.report("report", "saved.json")[1]["kernels"], self.record["kernels"])

    def test_a_report_that_joins_the_calls_on_a_line_shows_no_change(self) -> None:
        """Its callers have no columns, and its one site has the mean of 0, 3 and 31 conflicts."""
        first, second = self.conflicts(self.record)
        (shared,) = set(first["fingerprints"]) & set(second["fingerprints"])
        self.record["findings"] = [first | {"fingerprint": shared, "fingerprints": [shared]}]
        for place in (*self.kernels["in_shared"]["sites"], *first["locations"]):
            place.pop("call", None)
            for caller in place["callers"]:
                caller["column"] = 0
        self.write("older.json", json.dumps(self.record))
        self.assertIn("0 new, 0 worse, 0 better, 0 gone", self.warpgrind("diff", "older.json", "report.json").stdout)
