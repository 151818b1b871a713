"""The typed API."""

import sys
import unittest

from scripts import PACKAGE_FOLDER, ScriptTest

sys.path.insert(0, str(PACKAGE_FOLDER))

import warpgrind  # noqa: E402


class Banks(unittest.TestCase):
    def test_costs(self) -> None:
        for stride, ways in (1, 1), (2, 2), (32, 32), (33, 1), (0, 1):
            self.assertEqual(warpgrind.bank_cost(4 * stride * lane for lane in range(32)), (ways, ways - 1, ways))
        self.assertEqual(warpgrind.bank_cost(range(0, 512, 16), width=16), (4, 0, 1))
        self.assertEqual(warpgrind.bank_cost([0, None, 128]), (2, 1, 2))
        self.assertEqual(warpgrind.bank_cost([0] * 32, op="atomic").wavefronts, 32)
        # Tesla has 16 banks, and serves each half of a warp by itself.
        self.assertEqual(warpgrind.bank_cost(range(0, 2048, 64), arch="sm_13").ways, 16)

    def test_bad_arguments(self) -> None:
        bad = {"arch": "sm_7"}, {"op": "read"}, {"width": 3}, {"op": "matrix"}, {"width": 8}
        for addresses, options in [*(([0, 4], options) for options in bad), ([-4], {}), ([0] * 33, {})]:
            with self.subTest(options), self.assertRaises(ValueError):
                warpgrind.bank_cost(addresses, **options)

    def test_there_is_no_report_outside_a_run(self) -> None:
        self.assertFalse(warpgrind.is_running())
        self.assertRaises(warpgrind.NotRunningError, warpgrind.report)


class Reports(ScriptTest):
    def test_what_each_block_of_a_script_found(self) -> None:
        script = """
            import gpu, warpgrind
            print(warpgrind.report().kernels)
            for stride in 32, 1, 2:
                with warpgrind.watch() as seen:
                    gpu.column(stride)
                print(seen.kernel("column").launches, seen.conflicts, [finding.kind for finding in seen.findings])
            for waits in 0, 1, 0:
                with warpgrind.watch() as seen:
                    gpu.mirror(waits)
                print([(error.kind, error.kernel, error.locations[0].line) for error in seen.errors])
            column = warpgrind.report().kernel("column")
            print(column.launches, column.wavefronts, [(cost.line, cost.conflicts) for cost in column.lines])
        """
        race = "[('race', 'mirror', 11)]"
        expected = ["()", "1 31 ['bank-conflict']", "1 0 []", "1 1 ['bank-conflict']", race, "[]", race]
        run, _ = self.run_script(script, status=1)
        self.assertEqual(run.stdout.splitlines(), [*expected, "3 35 [(4, 32)]"])

    def test_a_watch_cannot_pass_before_it_has_ended(self) -> None:
        run, _ = self.run_script(
            "import warpgrind\nwith warpgrind.watch() as seen: assert not seen.conflicts", status=1
        )
        self.assertIn("is filled when its `with` block ends", run.stderr)
