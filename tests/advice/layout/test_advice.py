"""The advice that `run` gives with each bank conflict."""

import json
import random
import re

from support.command import CASES, CommandTest, compiled, without_notes


class Advice(CommandTest):
    def test_each_finding_has_a_layout_or_the_reason_for_none(self):
        process, report = self.report("run", "--all", compiled(CASES / "classic/layouts_to_fix.cu"))
        # A request that is free of conflicts takes one wavefront, or four if it is of 16 bytes.
        expected = {
            8: ("pad", 32),
            18: ("swizzle", 3 * 128),
            27: ("pad", 8 * 4),
            48: ("pad-struct", 4),
            50: ("pad-struct", 4),
        }
        advice = {finding["locations"][0]["line"]: finding["advice"] for finding in without_notes(report)}
        for line, (layout, wavefronts) in expected.items():
            found = advice[line]
            self.assertEqual((found["layout"], found["wavefronts"], found["conflicts"]), (layout, wavefronts, 0))
        self.assertEqual(advice[18]["cute"], "Swizzle<5,0,7>")
        self.assertIsNone(advice[59]["layout"])
        for words in ("pad each row by 4 floats", "Swizzle<5,0,7>", "same atomic counter"):
            self.assertIn(words, process.stderr)

    def test_a_swizzle_removes_the_conflicts_when_typed_back(self):
        """Lanes take the values of five random bits of the index."""
        generator = random.Random(1)
        for _ in range(20):
            bits = generator.sample(range(11), 5)
            index = " | ".join(f"(tid >> {n} & 1) << {bit}" for n, bit in enumerate(bits))
            with self.subTest(index):
                answer = json.loads(self.warpgrind("banks", "--json", index).stdout)
                self.assertEqual(answer["ways"], 2 ** sum(bit >= 5 for bit in bits))
                for cure in answer.get("advice", []):
                    moved = re.findall("`(.*?)`", cure["text"])[0]
                    again = json.loads(self.warpgrind("banks", "--json", f"int i = {index}; {moved}").stdout)
                    self.assertEqual(again["ways"], 1, moved)
