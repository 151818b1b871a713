"""Programs with ordinary loads, stores, atomics and barriers."""

import cases
from support.command import CASES


class ClassicCases(cases.CaseTest):
    def test_findings_costs_and_output(self) -> None:
        self.check_folder(CASES / "classic")
