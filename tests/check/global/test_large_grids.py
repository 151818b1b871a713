"""Races in global memory are found in launches of any size, and are the same for any number of threads."""

from support.command import ROOT, CommandTest, compiled, without_notes

SOURCE = ROOT / "tests/check/programs/large_grids.cu"


class LargeGrids(CommandTest):
    def findings(self, name, *options):
        """The same with one thread and with three, but for the example."""
        results = []
        for threads in (1, 3):
            _, report = self.report(
                "run", "--checks", "race", "--threads", threads, *options, "--", compiled(SOURCE), name, status=None
            )
            results.append(without_notes(report))
        one, more = ([(found["fingerprint"], found["severity"], found["count"]) for found in all] for all in results)
        self.assertEqual(one, more)
        return results[0]

    def lines(self, finding):
        text = SOURCE.read_text().splitlines()
        return {text[place["line"] - 1].split()[0] for place in finding["locations"]}

    def test_one_scattered_read_among_half_a_million(self):
        (race,) = self.findings("gather")
        self.assertEqual((race["space"], race["severity"], race["count"]), ("global", "error", 1))
        self.assertEqual(self.lines(race), {"int", "(i"})

    def test_scattered_stores_are_judged_by_their_values(self):
        for other in (5, 400_000, (1 << 19) - 2):  # in the first block, a late one, and the last thread's own
            for difference, severity in (0, "warning"), (1, "error"):
                (race,) = self.findings(f"scatter,{other},{difference}")
                self.assertEqual((race["severity"], race["count"]), (severity, 1), other)

    def test_a_race_on_every_cell_is_not_counted_to_the_end(self):
        (race,) = self.findings("shift")
        self.assertIn("more cells race than were counted", race["notes"])

    def test_grid_barriers_order_all_blocks(self):
        self.assertEqual(self.findings("grid_barrier"), [])

    def test_a_quick_block_does_not_hide_a_missing_grid_barrier(self):
        (race,) = self.findings("missing_grid_barrier")
        self.assertIn("`grid.sync()`", race["help"])

    def test_blocks_that_watch_each_other_take_the_same_paths_on_any_threads(self):
        reports = [
            self.report("run", "--threads", threads, "--", compiled(SOURCE), "ring", status=None)[1]
            for threads in (1, 2, 2, 3)
        ]
        # Each poll is a request, so these count how long each block waited.
        outcomes = [(report["findings"], report["kernels"][-1]["global_sites"]) for report in reports]
        self.assertEqual(outcomes[1:], outcomes[:-1])
        self.assertTrue(any("ring" in kernel["name"] for kernel in reports[0]["kernels"][-1:]))

    def test_blocks_whose_order_shows_run_in_order_even_unchecked(self):
        for options in (), ("--kernel", "fill*"):
            process, _ = self.report("run", "--threads", 3, *options, "--", compiled(SOURCE), "order", status=None)
            self.assertEqual(process.stdout, "0 0\n", options)

    def test_the_check_can_be_turned_off(self):
        self.assertEqual(self.findings("shift", "--no-check", "global"), [])

    def test_a_sample_cannot_judge_blocks_that_others_may_order(self):
        process, report = self.report("run", "--sample-blocks", 4, "--", compiled(SOURCE), "grid_barrier")
        self.assertEqual(without_notes(report), [])
        self.assertIn("between blocks were not checked", " ".join(process.stderr.split()))
