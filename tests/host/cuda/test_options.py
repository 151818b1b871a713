"""The options of `run` that choose the GPU and what is checked."""

from common import COLUMN_WAVEFRONTS, column_totals, kernel_named, kinds, lives, totals
from support.command import CommandTest

WHOLE_GRID = "*count = 100\nlaunch_column() = 31\n"


class Selection(CommandTest):
    def test_a_sample_holds_the_last_block_and_the_rest_still_run(self) -> None:
        run, report = self.report("run", "--sample-blocks=7", lives(), "--", "grid", status=1)
        self.assertEqual(run.stdout, WHOLE_GRID)
        self.assertIn("race", kinds(report))
        (store,) = (site for site in kernel_named(report, "count_blocks")["sites"] if site["op"] == "store")
        self.assertEqual(store["requests"], 7)
        self.assertIn("sampled", run.stderr)

    def test_skipped_blocks_do_not_run(self) -> None:
        run = self.warpgrind("run", "--sample-blocks=7", "--skip-unsampled", lives(), "--", "grid", status=1)
        self.assertIn("*count = 7\n", run.stdout)
        self.assertIn("wrong", run.stderr)

    def test_kernel_pattern(self) -> None:
        for pattern, racy in ("col*", False), ("column(int*)", False), ("count_blocks", True), ("*<0>", True):
            with self.subTest(pattern):
                run, report = self.report("run", "--kernel", pattern, lives(), "--", "grid", status=int(racy))
                self.assertEqual(run.stdout, WHOLE_GRID)
                self.assertEqual(kinds(report), {"race"} if racy else {"bank-conflict"})

    def test_pattern_that_matches_nothing(self) -> None:
        run = self.warpgrind("run", "--kernel=absent", lives(), "--", "grid", status=2)
        self.assertIn("matches `absent`", run.stderr)

    def test_launch_limit(self) -> None:
        _, report = self.report("run", "--launch-limit=5", lives(), "--", "many")
        self.assertEqual(totals(report), (3000, 5 * COLUMN_WAVEFRONTS))

    def test_checks_turned_off(self) -> None:
        run, report = self.report("run", "--no-check=race", lives(), "--", "grid")
        self.assertEqual(kinds(report), {"bank-conflict"})
        self.assertRegex(run.stderr, r"not checked:[\s\S]*race[^\n]*turned off")
        _, report = self.report("run", "--checks=race,barrier", lives(), "--", "grid", status=1)
        self.assertEqual(kinds(report), {"race"})

    def test_bad_values(self) -> None:
        for option, phrase in {
            "--threads=0": "--threads",
            "--threads=-1": "--threads",
            "--timeout=soon": "soon",
            "--checks=races": "races",
            "--arch=sm_91": "sm_90",
            "--bank-bytes=8": "Kepler",
            "--skip-unsampled": "--sample-blocks",
        }.items():
            with self.subTest(option):
                self.assertIn(phrase, self.warpgrind("run", option, "true", status=2).stderr)


class Generations(CommandTest):
    def test_the_device_is_the_chosen_gpu(self) -> None:
        # From the table of compute capabilities in NVIDIA's programming guide.
        for arch, expected in {"A100": "8.0 166912 2048", "8.6": "8.6 101376 1536", "sm_13": "7.5 65536 1024"}.items():
            with self.subTest(arch):
                run = self.warpgrind("run", "--arch", arch, lives(), "--", "describe", status=None)
                self.assertEqual(run.stdout.strip(), expected)

    def test_only_kepler_obeys_the_bank_width(self) -> None:
        # 32 words 128 bytes apart lie in 16 rows of Kepler's 256 bytes. In 4-byte mode all are in bank 0; in
        # 8-byte mode they alternate between banks 0 and 16.
        run, report = self.report("run", "--arch=sm_35", lives(), "--", "wide_banks")
        self.assertEqual((run.stdout, totals(report)), ("banks = 2\n", (2, 4 * 16)))
        run, report = self.report("run", lives(), "--", "wide_banks")
        self.assertEqual((run.stdout, totals(report)), ("banks = 1\n", column_totals(2)))
