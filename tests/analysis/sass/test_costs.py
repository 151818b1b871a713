"""Costs equal a GPU's counters wherever they are called exact, and are called so wherever they can be.

DIVERGENT=132 runs all the random kernels that were recorded.
"""

import csv
import os
from pathlib import Path

import divergent
from support.command import ALL_PLAIN, CommandTest, Json, compiled, kept_source

HERE = Path(__file__).resolve().parent
# One for each reason in docs/costs.md that a plain kernel can meet.
NOT_EXACT = {
    "float_atomic_without_rivals",
    "condition_in_a_ragged_loop",
    "invariant_inner_loop",
    "inline_assembly",
    "called_with_both_spaces",
}
# Its loads, which the same lanes make, are equal; see `warpgrind explain counters`.
READS_HIGH = ("divergent_103", "store")
DIVERGENT = int(os.environ.get("DIVERGENT", "40"))


def measured(program: str) -> dict[str, dict[str, int]]:
    rows = csv.DictReader((HERE / f"{program}.hopper.tsv").read_text().splitlines(), delimiter="\t")
    return {row["kernel"]: {column: int(row[column]) for column in row if column != "kernel"} for row in rows}


def count(kernel: Json, column: str) -> tuple[int, bool]:
    """What a column of the tables counts, and whether that is called exact."""
    key, field = ("global_sites", "sectors") if column.startswith("global") else ("sites", "wavefronts")
    ops = ("load", "async-copy") if column == "global load" else (column.removeprefix("global "),)
    sites = [site for site in kernel[key] if site["op"] in ops]
    loops = [site for site in kernel["sites"] if site["op"] == "atomic" and column == "load"]  # they load too
    return sum(site[field] for site in sites), all(site["exact"] for site in sites + loops)


class Costs(CommandTest):
    def kernels(self, source: Path, *names: str, env: dict[str, str] | None = None) -> dict[str, Json]:
        _, report = self.report("run", "--checks", "bank-conflict", compiled(source), "--", *names, env=env)
        return {kernel["symbol"]: kernel for kernel in report["kernels"]}

    def compare(self, kernels: dict[str, Json], table: dict[str, dict[str, int]]) -> list[str]:
        """Gives the kernel of each count that is not called exact."""
        marked = []
        for name, kernel in kernels.items():
            for column in table[name].keys() - {"instructions"}:
                figure, is_exact = count(kernel, column)
                if is_exact:
                    self.assertEqual(figure + ((name, column) == READS_HIGH), table[name][column], (name, column))
                else:
                    marked.append(name)
        return marked

    def test_what_the_assembler_changes(self) -> None:
        for plain in ("", "all"):
            kernels, table = self.kernels(HERE / "kernels.cu", env={"WARPGRIND_PLAIN": plain}), measured("kernels")
            self.assertEqual(kernels.keys(), table.keys())
            self.assertEqual(set(self.compare(kernels, table)), NOT_EXACT)

    def test_textbook_kernels(self) -> None:
        kernels, table = self.kernels(HERE / "textbook.cu"), measured("textbook")
        self.assertEqual(kernels.keys(), table.keys())
        self.assertEqual(self.compare(kernels, table), [])
        far = [name for name in table if abs(kernels[name]["instructions"] / table[name]["instructions"] - 1) > 0.1]
        self.assertLessEqual(len(far), 1, far)

    def test_lanes_meet_where_they_do_on_a_gpu(self) -> None:
        source = kept_source("divergent.cu", divergent.program(0, DIVERGENT))
        for plain in ("", ALL_PLAIN):
            kernels = self.kernels(source, env={"WARPGRIND_PLAIN": plain})
            self.assertEqual(len(kernels), DIVERGENT)
            self.assertLess(len(self.compare(kernels, measured("divergent"))), DIVERGENT)  # of four counts each

    def test_without_an_assembler_costs_are_as_written(self) -> None:
        no_tools = {"WARPGRIND_TOOLS": str(self.folder)}
        (kernel,) = self.kernels(HERE / "kernels.cu", "four_neighbours", env=no_tools).values()
        self.assertEqual(count(kernel, "load")[0], 2 * 4 * 4)  # warps, loads, ways
        self.assertFalse(any(site["exact"] for site in kernel["sites"] + kernel["global_sites"]))
        self.assertTrue(kernel["work"]["as_written"])
