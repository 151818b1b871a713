"""Sectors, the bound of each kernel and what a cure is worth, against figures worked out by hand."""

import json
from pathlib import Path

from support.command import CommandTest, Json, compiled

SOURCE = Path(__file__).resolve().parent / "programs" / "limits.cu"
WARPS, ROUNDS = 64, 64
MULTIPROCESSORS, DRAM_BYTES_A_CYCLE = 132, 4300 / 1.98


def line_of(comment: str) -> int:
    return next(number for number, line in enumerate(SOURCE.read_text().splitlines(), 1) if f"// {comment}" in line)


class Limits(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.text, self.record = self.count()
        self.kernels = {kernel["symbol"]: kernel for kernel in self.record["kernels"]}

    def count(self, *options: str, env: dict[str, str] | None = None) -> tuple[str, Json]:
        process, report = self.report(
            "run", "--checks", "bank-conflict,uncoalesced", *options, compiled(SOURCE), env=env
        )
        return process.stderr, report

    def sectors(self, name: str, op: str) -> list[tuple[int, int, int]]:
        sites = [site for site in self.kernels[name]["global_sites"] if site["op"] == op]
        self.assertTrue(all(site["exact"] for site in sites))
        return [(site["requests"], site["sectors"], site["ideal_sectors"]) for site in sites]

    def findings(self, name: str) -> list[Json]:
        return [finding for finding in self.record["findings"] if finding["kernel"] == name]

    def assert_limit(self, name: str, unit: str, cycles: float) -> None:
        limit = self.kernels[name]["limit"]
        self.assertEqual(limit["by"], unit, name)
        self.assertAlmostEqual(limit["cycles"][unit], cycles, places=3)

    def test_sectors_by_line(self) -> None:
        self.assertEqual(self.sectors("streaming", "load"), [(2 * WARPS, 2 * 4 * WARPS, 2 * 4 * WARPS)])
        self.assertEqual(self.sectors("one_member", "load"), [(WARPS, 16 * WARPS, 4 * WARPS)])
        self.assertEqual(self.sectors("own_rows", "load"), [(ROUNDS * WARPS, 32 * ROUNDS * WARPS, 4 * ROUNDS * WARPS)])
        self.assertEqual(self.sectors("swapped_axes", "store"), [(WARPS, 32 * WARPS, 4 * WARPS)])
        # Four addresses in two sectors, each with eight lanes, which take turns.
        self.assertEqual(self.sectors("crowded_atomics", "atomic"), [(WARPS, 16 * WARPS, 15 * WARPS)])

    def test_each_note_names_its_cause(self) -> None:
        self.assertEqual(self.findings("streaming"), [])
        causes = {
            "one_member": "an array of structs",
            "stride_beside_a_member": "a stride of 4 elements",
            "own_rows": "a stride of 64 elements",
            "swapped_axes": "swapped axes",
            "scattered_atomics": "scattered addresses",
        }
        for name, cause in causes.items():
            (note,) = self.findings(name)
            self.assertEqual((note["kind"], note["severity"], note["space"]), ("uncoalesced", "note", "global"))
            self.assertTrue(any(text.startswith(cause) for text in note["notes"]), note["notes"])
            self.assertTrue(note["help"])

    def test_each_unit_limits_its_kernel(self) -> None:
        self.assert_limit("streaming", "dram", 2 * 2 * 128 * WARPS / DRAM_BYTES_A_CYCLE)
        self.assert_limit("own_rows", "l1", (32 * ROUNDS + 1) * WARPS / MULTIPROCESSORS)
        self.assert_limit("doubles", "fp64", (ROUNDS + 1) * WARPS / 2 / MULTIPROCESSORS)
        self.assert_limit("special_functions", "sfu", ROUNDS * WARPS * 2 / MULTIPROCESSORS)
        self.assert_limit("products", "tensor", 4 * ROUNDS * WARPS * 16**3 / 2048 / MULTIPROCESSORS)
        instructions = self.kernels["busy_elsewhere"]["instructions"]
        self.assertGreater(instructions, 4 * ROUNDS * WARPS)
        self.assert_limit("busy_elsewhere", "issue", instructions / 4 / MULTIPROCESSORS)

    def test_constant_memory_on_the_same_line_takes_nothing_from_dram(self) -> None:
        _, report = self.report("run", compiled(SOURCE), status=1)  # the race check then counts the sectors
        self.kernels = {kernel["symbol"]: kernel for kernel in report["kernels"]}
        for name in "constant_first", "constant_last":
            self.assert_limit(name, "dram", 2 * 128 * WARPS / DRAM_BYTES_A_CYCLE)

    def test_waits_are_not_exact_and_bulk_copies_cost_by_the_lane(self) -> None:
        _, report = self.report("run", "--checks", "bank-conflict", compiled(SOURCE), "--", "other")
        other = {kernel["symbol"]: kernel for kernel in report["kernels"]}
        exact = {site["op"]: site["exact"] for site in other["waiting"]["global_sites"]}
        self.assertEqual(exact, {"load": False, "atomic": True})
        # With 31 lanes fewer in a warp of each block. The loop over the lanes has 8 to 10 instructions.
        fewer = self.kernels["bulk_copies"]["instructions"] - other["bulk_copies"]["instructions"]
        self.assertAlmostEqual(fewer / (8 * 31), 9, delta=1)

    def test_kernels_are_ranked_by_their_bound(self) -> None:
        bounds = [max(kernel["limit"]["cycles"].values()) for kernel in self.record["kernels"]]
        self.assertEqual(bounds, sorted(bounds, reverse=True))
        self.assertRegex(self.text, r"limiter\nown_rows .* l1\n")
        self.assertIn("a lower bound", self.text)

    def test_a_cure_is_worth_what_it_takes_off_the_bound(self) -> None:
        (note,) = self.findings("one_member")  # of 16 + 4 sectors a warp, 4 + 4 are left
        self.assertAlmostEqual(note["gain"]["share"], 12 / 20)
        (conflict,) = self.findings("busy_elsewhere")
        self.assertEqual(conflict["gain"], {"cycles": 0, "share": 0, "matters": False})
        self.assertIn("the kernel is limited by issue", conflict["notes"][1])

    def test_what_does_not_matter_is_folded_and_still_fails_a_gate(self) -> None:
        place = f"limits.cu:{line_of('minor')}"
        self.assertRegex(self.text, rf"minor: +\d bank conflict.*{place}")
        self.assertNotIn("in busy_elsewhere", self.text)
        opened = self.warpgrind("report", "--all", "--sarif", "run.sarif", "report.json").stderr
        self.assertIn("in busy_elsewhere", opened)
        self.assertEqual(
            len(json.loads((self.folder / "run.sarif").read_text())["runs"][0]["results"]), len(self.record["findings"])
        )
        self.warpgrind("run", "--kernel", "busy_elsewhere", "--fail-on", "warning", compiled(SOURCE), status=1)

    def test_a_helper_is_split_by_its_calls(self) -> None:
        found = {
            (place["line"], *(caller["line"] for caller in place["callers"])): finding
            for finding in self.findings("helpers")
            for place in finding["locations"]
        }
        first, second = ((line_of("inlined"), line_of(f"{which} culprit")) for which in ("first", "second"))
        self.assertEqual(found.keys(), {first, second, (line_of("not inlined"), line_of("third culprit"))})
        self.assertEqual([finding["count"] for finding in found.values()], [WARPS] * 3)
        # Each has a fingerprint of its own, and they share that of the helper's line.
        (shared,) = set(found[first]["fingerprints"]) & set(found[second]["fingerprints"])
        for fingerprint, hidden in ((shared, 2), (found[first]["fingerprint"], 1)):
            self.write("known", f"bank-conflict fingerprint={fingerprint}\n")
            self.assertEqual(len(self.count("--suppressions", "known")[1]["suppressed"]), hidden)

    def test_threads_and_fast_paths_change_nothing(self) -> None:
        def figures(report: Json) -> list[object]:
            return [[kernel[key] for key in ("global_sites", "instructions", "work")] for kernel in report["kernels"]]

        self.assertEqual(figures(self.count("--threads", "5")[1]), figures(self.record))
        plain = self.count(env={"WARPGRIND_PLAIN": "all"})[1]
        for kernel in plain["kernels"] + self.record["kernels"]:
            for site in kernel["global_sites"]:
                (site["worst"] or {}).pop("row_step", None)  # a hint that only warps which run together give
        self.assertEqual(figures(plain), figures(self.record))

    def test_a_sample_is_scaled_to_the_grid(self) -> None:
        sampled = {kernel["symbol"]: kernel for kernel in self.count("--sample-blocks", "2")[1]["kernels"]}
        for name in ("streaming", "own_rows", "doubles"):
            self.assertEqual(4 * sampled[name]["instructions"], self.kernels[name]["instructions"])
            self.assertAlmostEqual(sampled[name]["limit"]["microseconds"], self.kernels[name]["limit"]["microseconds"])

    def test_other_cards_go_by_their_data_sheets(self) -> None:
        program = compiled(SOURCE, flags=("-std=c++17", "-gencode=arch=compute_86,code=compute_86"))
        process, report = self.report("run", "--arch", "sm_86", "--kernel", "doubles", program)
        self.assertAlmostEqual(
            report["kernels"][0]["limit"]["cycles"]["fp64"], (ROUNDS + 1) * WARPS * 16 / 82, places=3
        )
        self.assertIn("RTX 3090, by its data sheet", process.stderr)
