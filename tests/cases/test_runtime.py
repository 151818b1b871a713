"""Valid programs, with what a GPU answers."""

import cases
from support.command import CASES


class RuntimeCases(cases.CaseTest):
    def test_findings_costs_and_output(self) -> None:
        self.check_folder(CASES / "runtime")
