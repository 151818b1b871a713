"""docs/support.md agrees with the build."""

import re
import unittest

from support.command import BUILD
from support_page import PAGE, calls, markdown, tables

REMEDY = "build the target `support-page`"


class SupportPage(unittest.TestCase):
    def test_instructions_registers_and_limits(self) -> None:
        found = tables(BUILD)
        for name in ("instructions", "registers", "limits"):
            self.assertTrue(markdown(name, found[name]) in PAGE.read_text(), f"the {name} differ: {REMEDY}")

    def test_each_listed_call_is_defined(self) -> None:
        section = PAGE.read_text().partition("<!-- runtime -->")[2].partition("## Limits")[0]
        listed = set(re.findall(r"`(cu\w+)`", section))
        self.assertIn("cudaMalloc", listed)
        self.assertNotIn("cudaMemcpyToArray", listed)  # refused, though its per-thread version is defined
        self.assertEqual(listed - calls(BUILD), set(), REMEDY)
