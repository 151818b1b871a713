"""Overruns that stay inside one variable, and programs that reuse bytes on purpose."""

import cases
from support.command import CASES


class InnerCases(cases.CaseTest):
    def test_findings_and_output(self) -> None:
        self.check_folder(CASES / "inner")
