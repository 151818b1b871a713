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


class Generated(FixTest):
    def results(self):
        return self.warpgrind("run", "--checks=none", self.built("kernels.cu"), "--", "all").stdout.splitlines()

    def test_patches_hold_on_other_inputs(self):
        patched = 0
        for first in range(FIRST, FIRST + COUNT, KERNELS_IN_A_FILE):
            seeds = range(first, min(first + KERNELS_IN_A_FILE, FIRST + COUNT))
            with self.subTest(seeds=seeds):
                self.write("kernels.cu", program(seeds))
                before = self.results()
                self.assertEqual(sum(": error 0," in line for line in before), 4 * len(seeds))
                fix = self.warpgrind("fix", "--write", "kernels.cu", timeout=1800)
                patched += len(re.findall(r"^fixed: ", fix.stderr, re.M))
                self.assertEqual([old for old, new in zip(before, self.results(), strict=True) if old != new], [])
        print(f"{patched} of {COUNT} kernels were patched", file=sys.stderr)
        self.assertGreater(patched, COUNT / 3)
