"""Faults in global memory and between streams, and their corrected versions."""

import cases
from support.command import CASES


class GlobalCases(cases.CaseTest):
    def test_findings_and_output(self) -> None:
        self.check_folder(CASES / "global")
