"""Programs with CUB, Thrust, tensor cores, asynchronous copies and clusters."""

import cases
from support.command import CASES


class ModernCases(cases.CaseTest):
    def test_findings_costs_and_output(self) -> None:
        self.check_folder(CASES / "modern")
