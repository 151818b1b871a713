"""Costs equal a GPU's counters wherever they are called exact, and are called so wherever they can be."""

import csv
from pathlib import Path

from support.command import CommandTest, Json, compiled

HERE = Path(__file__).resolve().parent
# One for each reason in docs/costs.md that a plain kernel can meet.
NOT_EXACT = {"float_atomic_without_rivals", "condition_in_a_ragged_loop", "invariant_inner_loop", "inline_assembly"}


def wavefronts(kernel: Json, op: str) -> int:
    return sum(site["wavefronts"] for site in kernel["sites"] if site["op"] == op)


class Costs(CommandTest):
    def kernels(self, program: str, *names: str, env: dict[str, str] | None = None) -> dict[str, Json]:
        _, report = self.report(
            "run", "--checks", "bank-conflict", compiled(HERE / f"{program}.cu"), "--", *names, env=env
        )
        return {kernel["symbol"]: kernel for kernel in report["kernels"]}

    def assert_as_measured(self, program: str, plain: str) -> None:
        kernels = self.kernels(program, env={"WARPGRIND_PLAIN": plain})
        table = (HERE / f"{program}.hopper.tsv").read_text().splitlines()
        measured = {row.pop("kernel"): row for row in csv.DictReader(table, delimiter="\t")}
        self.assertEqual(kernels.keys(), measured.keys())
        for name, kernel in kernels.items():
            with self.subTest(name, plain=plain):
                self.assertEqual(all(site["exact"] for site in kernel["sites"]), name not in NOT_EXACT)
                if name not in NOT_EXACT:
                    self.assertEqual({op: str(wavefronts(kernel, op)) for op in measured[name]}, measured[name])

    def test_what_the_assembler_changes(self) -> None:
        self.assert_as_measured("kernels", plain="")
        self.assert_as_measured("kernels", plain="all")

    def test_textbook_kernels(self) -> None:
        self.assert_as_measured("textbook", plain="")

    def test_without_an_assembler_costs_are_as_written(self) -> None:
        (kernel,) = self.kernels("kernels", "four_neighbours", env={"WARPGRIND_TOOLS": str(self.folder)}).values()
        self.assertEqual(wavefronts(kernel, "load"), 2 * 4 * 4)  # warps, loads, ways
        self.assertFalse(any(site["exact"] for site in kernel["sites"]))
