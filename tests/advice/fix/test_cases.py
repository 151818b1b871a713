"""The measured cases: patched, they have no conflict and print what the originals printed on a GPU."""

import json
import re

from patching import FixTest
from support.command import CASES, ROOT, compiled


class Cases(FixTest):
    def check(self, case, left=frozenset()):
        source = CASES / "classic" / f"{case}.cu"
        name = self.copy(source)
        fix, run, report = self.fix_and_run(name)
        self.assertEqual(run.stdout, json.loads(source.with_suffix(".json").read_text())["stdout"])
        self.assert_findings(report, left)
        self.assertIn("for the inputs that were run", fix.stderr)
        return name, fix

    def test_column_read(self):
        _, fix = self.check("column_read")
        changed = [line for line in fix.stdout.splitlines()[2:] if line[0] in "+-"]
        expected = [
            "-  __shared__ int tile[32][32];",
            "+  __shared__ int tile[32][32 + 1]; // padded to avoid bank conflicts",
        ]
        self.assertEqual(changed, expected)
        # 32 stores, and 32 loads of 32 wavefronts and then of one.
        self.assertRegex(fix.stderr, r"before: 1,056 wavefronts, 992 conflicts\s+after:  64 wavefronts, 0 conflicts")

    def test_layouts_to_fix(self):
        name, fix = self.check("layouts_to_fix", {"total"})
        self.assertRegex(fix.stderr, r"no patch: `total`.*\n.*\n.*same atomic counter")
        self.assertEqual(self.warpgrind("fix", name).stdout, "")

    def test_a_pad_that_leaves_conflicts_wins_over_a_dear_swizzle(self):
        """With rows of 18, each of 16 warps takes one wavefront to load and two to store."""
        _, fix = self.check("bank_transpose_16x16_padded", {"sq"})
        self.assert_added(fix.stdout, "float sq[16][17 + 1];")
        self.assertRegex(fix.stderr, r"after:  48 wavefronts.*\n.*\n  tried: .*swizzle.*\n  but: .*instructions")

    def test_strides_of_a_tree(self):
        self.check("bank_scan_tree_strides")

    def test_pairs_of_vectors(self):
        self.check("bank_float4_pair_per_thread")

    def test_the_examples(self):
        """On an H200 the swizzle that frees the FFT makes it a quarter slower, so that takes a cheaper layout."""
        self.write("example.cu", (ROOT / "examples" / "five_kernels.cu").read_text())
        summary = self.warpgrind("fix", "example.cu").stderr
        cured = re.findall(r"^fixed: `(\w+)`.*\n.*\n.*\n.* 0 conflicts\n  bound: .* before, .* after", summary, re.M)
        self.assertEqual(set(cured), {"tile", "a_tile", "b_tile", "keys", "node"})
        self.assertRegex(summary, r"fixed: `data`.*\n  edit:   skew.*\n.*\n.*\n.*\n  tried:  swizzle.*\n.*instructions")

    def test_fragile_alignment(self):
        self.assert_added(
            self.check("shorts_aligned_by_luck")[1].stdout, "__shared__ __align__(4) unsigned short halves[64];"
        )


class Patches(FixTest):
    """Programs that must get a patch, which lowers their wavefronts and keeps their output."""

    def check(self, case, *lines):
        source = CASES / "patches" / f"{case}.cu"
        before, old = self.report("run", compiled(source))
        fix, after, new = self.fix_and_run(self.copy(source))
        self.assertEqual(after.stdout, before.stdout)
        self.assertLess(*(sum(site["wavefronts"] for site in run["kernels"][0]["sites"]) for run in (new, old)))
        self.assert_added(fix.stdout, *lines)
        return old["findings"][0]["advice"]

    def test_memory_that_was_opted_into_has_room_for_a_pad(self):
        self.assertEqual(self.check("optin_limit_ignored", "float tile[32][32 + 1];")["layout"], "pad")

    def test_a_shape_under_a_false_if(self):
        self.check("shape_under_a_false_if", "float tile[ROWS][COLUMNS + 2];")

    def test_a_sum_in_a_local(self):
        self.check("sum_in_a_local", "b_at(b, row, column - n, n)")

    def test_wmma_gets_a_pad(self):
        advice = self.check("wmma_gets_swizzle", "half b[16][32 + PAD + 8];", "16], 32 + PAD + 8);")
        self.assertRegex(advice["text"], "^pad each row by 8 elements, and give wmma a stride of 40")
