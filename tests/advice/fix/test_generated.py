"""Generated kernels: a patch made on one input must not change what they print on others.

WARPGRIND_FIX_KERNELS=1000 asks for more of them, and WARPGRIND_FIX_SEED for others.
"""

import os
import re
import sys

from generator import program
from patching import FixTest

COUNT = int(os.environ.get("WARPGRIND_FIX_KERNELS", "40"))
FIRST = int(os.environ.get("WARPGRIND_FIX_SEED", "0"))
KERNELS_IN_A_FILE = 100
# On other inputs, these run from a carved array that cannot be padded into one that can.
HARD_SEEDS = (662, 721)


class Generated(FixTest):
    def results(self):
        return self.warpgrind("run", "--checks=none", self.built("kernels.cu"), "--", "all").stdout.splitlines()

    def test_patches_hold_on_other_inputs(self):
        patched = 0
        chosen = sorted({*range(FIRST, FIRST + COUNT), *HARD_SEEDS})
        for start in range(0, len(chosen), KERNELS_IN_A_FILE):
            seeds = chosen[start : start + KERNELS_IN_A_FILE]
            with self.subTest(first_seed=seeds[0]):
                self.write("kernels.cu", program(seeds))
                before = self.results()
                self.assertEqual(sum(": error 0," in line for line in before), 4 * len(seeds))
                fix = self.warpgrind("fix", "--write", "kernels.cu", timeout=1800)
                patched += len(re.findall(r"^fixed: ", fix.stderr, re.M))
                self.assertEqual([old for old, new in zip(before, self.results(), strict=True) if old != new], [])
        print(f"{patched} of {len(chosen)} kernels were patched", file=sys.stderr)
        self.assertGreater(patched, COUNT / 3)
