"""Each barrier of a correct case is missed when it is taken out, unless it was never needed."""

import re
import unittest

import mutate
from support.command import CASES, compiled

NEEDLESS = {
    # Lanes read the upper half of what is left and write the lower, so nobody writes what was just read.
    "clean_syncwarp_reduction.cu:14",
}


class Mutants(unittest.TestCase):
    def test_correct_cases(self) -> None:
        verdicts = {}
        for case in [*CASES.glob("classic/*.cu"), *CASES.glob("modern/clean_*.cu"), *CASES.glob("modern/bank_*.cu")]:
            kinds = set(re.findall(r"\S.*// expect: ([a-z-]+)", case.read_text()))
            if kinds <= {"bank-conflict", "fragile-alignment"}:
                for chain, found in mutate.mutants(compiled(case), []):
                    verdicts[chain[-1].rpartition(":")[0]] = found
        self.assertGreater(len(verdicts), 40)
        self.assertEqual({place for place, found in verdicts.items() if "race" not in found}, NEEDLESS)
