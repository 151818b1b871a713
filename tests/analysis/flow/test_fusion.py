"""Random floating-point kernels give the bits that an H100 gave, so products are fused just where ptxas fuses them.

EXPRESSIONS=600 runs all that were recorded. To record: compile what expressions.py prints for sm_90a, and run it.
"""

import os
from pathlib import Path

import expressions
from support.command import CommandTest, compiled, kept_source

RECORDED = Path(__file__).with_name("expressions.hopper.txt")
COUNT = int(os.environ.get("EXPRESSIONS", "150"))
# Inline PTX from which ptxas first removes dead code or loops. No kernel that nvcc compiled from C++ is among them.
DIFFERENT = {28, 70, 97, 199, 206, 224, 275, 316, 367, 418, 433, 451, 455}


class Fusion(CommandTest):
    def test_results_are_a_gpus(self) -> None:
        source = kept_source("expressions.cu", expressions.program(0, COUNT))
        printed = self.warpgrind("run", "--checks", "barrier", compiled(source)).stdout.splitlines()
        pairs = enumerate(zip(printed, RECORDED.read_text().splitlines()[:COUNT], strict=True))
        different = {seed for seed, (ours, theirs) in pairs if ours != theirs}
        self.assertEqual(different, {seed for seed in DIFFERENT if seed < COUNT})
