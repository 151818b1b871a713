"""Ordinary code for sm_100 and sm_120. Its output is derived by hand, as no such GPU was at hand."""

import cases
from support.command import CASES, toolkit_release


class BlackwellCases(cases.CaseTest):
    def test_findings_and_output(self) -> None:
        if toolkit_release() < (12, 9):
            self.skipTest("this nvcc knows no Blackwell")
        self.check_folder(CASES / "blackwell")
