"""Host threads share the device. This also runs under ThreadSanitizer."""

from common import column_totals, lives, totals
from support.command import CommandTest


class Threads(CommandTest):
    def test_four_threads_launch_at_once(self) -> None:
        run, report = self.report("run", lives(), "--", "threads")
        self.assertEqual((run.stdout, totals(report)), ("", column_totals(100)))
