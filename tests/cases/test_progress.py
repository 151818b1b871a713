"""Valid programs whose parts wait for one another, and stream capture."""

import cases
from support.command import CASES


class ProgressCases(cases.CaseTest):
    def test_on_one_thread(self) -> None:
        self.check_folder(CASES / "progress", "--threads", "1")

    def test_on_several_threads(self) -> None:
        self.check_folder(CASES / "progress", "--threads", "3", "--no-check", "global")
