"""Programs with mbarriers, bulk copies, clusters, shuffles and `volatile`, wrong and right."""

import cases
from support.command import CASES


class OrderingCases(cases.CaseTest):
    def test_findings_costs_and_output(self) -> None:
        self.check_folder(CASES / "ordering")
