"""Host threads share the device. This also runs under ThreadSanitizer."""

from common import PROGRAMS, column_totals, lives, totals
from support.command import CommandTest, compiled


class Threads(CommandTest):
    def test_four_threads_launch_at_once(self) -> None:
        run, report = self.report("run", lives(), "--", "threads")
        self.assertEqual((run.stdout, totals(report)), ("", column_totals(100)))

    def test_suspended_kernels_change_threads(self) -> None:
        for topic in "hand_offs", "late_partner", "copies_behind":
            with self.subTest(topic):
                self.warpgrind("run", "--threads=2", compiled(PROGRAMS / "waits.cu"), "--", topic)
