"""Programs that one run cannot speak for. Any patch must keep what they print on the inputs that they name."""

import re
import shutil

from patching import FixTest
from support.command import CASES, compiled


class Unsafe(FixTest):
    def check(self, case, reason):
        """Requires the reason, or with None a patch."""
        source = CASES / "unsafe-patches" / case
        for file in (source, *source.parent.glob("*.cuh")):
            shutil.copy(file, self.folder)
        fix = self.warpgrind("fix", source.name)
        if reason:
            self.assertRegex(fix.stderr, rf"reason: .*{reason}")
            self.assertEqual(fix.stdout, "")
            return
        runs = [[], *map(str.split, re.findall(r"^// also with: (.*)", source.read_text(), re.M))]
        self.apply(fix.stdout)
        for words in runs:
            before, after = (
                self.warpgrind("run", program, "--", *words).stdout
                for program in (compiled(source), self.built(source.name))
            )
            self.assertEqual(after, before)

    def test_a_step_on_a_path_not_taken(self):
        self.check("row_pointer_path.cu", None)

    def test_a_step_that_uniform_data_hides(self):
        self.check("uniform_data.cu", None)

    def test_a_result_that_is_only_printed(self):
        self.check("device_printf.cu", "device_printf.cu:9: .* could not be shown to stay in that row")

    def test_a_function_of_a_header(self):
        self.check("shared_header/a.cu", "util.cuh:1: .* other programs may call")

    def test_a_size_that_is_known_only_at_run_time(self):
        self.check("skew_over_48k.cu", None)
