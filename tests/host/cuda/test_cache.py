"""The cache of assembler listings saves the assembler's runs, and never changes a result."""

import shutil
from pathlib import Path

from support.command import CASES, CommandTest, Json, compiled, real_tool

# Its cost as assembled differs from its cost as written.
CASE = CASES / "classic" / "clean_scalar_loads_merged_by_ptxas.cu"


class Cache(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.calls = self.write("calls", "")
        for name in "ptxas", "nvdisasm":
            self.wrap(name)
        self.cache = self.folder / "cache"
        self.expected = self.sites()
        self.assertTrue(all(site["exact"] for site in self.expected))
        self.assertIn(16, [site["bytes"] for site in self.expected])

    def wrap(self, name: str, comment: str = "") -> None:
        script = f'#!/bin/sh\necho {name} >>"{self.calls}"\nexec "{real_tool(name)}" "$@" # {comment}\n'
        self.write(f"tools/{name}", script).chmod(0o755)

    def sites(self, *options: str, plain: str = "") -> list[Json]:
        self.calls.write_text("")
        env = {"XDG_CACHE_HOME": str(self.cache), "WARPGRIND_TOOLS": str(self.folder / "tools")}
        _, report = self.report("run", *options, compiled(CASE), env={**env, "WARPGRIND_PLAIN": plain})
        return [site for kernel in report["kernels"] for site in kernel["sites"]]

    def entries(self) -> list[Path]:
        entries = sorted((self.cache / "warpgrind" / "listings").iterdir())
        self.assertTrue(entries)
        return entries

    def test_a_second_run_calls_no_tool(self) -> None:
        self.assertEqual((self.sites(), self.calls.read_text()), (self.expected, ""))

    def test_nvdisasm_runs_only_when_it_is_needed_or_asked_for(self) -> None:
        self.assertNotIn("nvdisasm", self.calls.read_text())
        self.assertEqual(self.sites(plain="cubin"), self.expected)
        self.assertIn("nvdisasm", self.calls.read_text())
        self.sites("--arch=sm_120")
        self.assertIn("nvdisasm", self.calls.read_text())

    def test_damaged_entries_are_made_again(self) -> None:
        for name, damage in {
            "empty": lambda _: b"",
            "cut": lambda whole: whole[: len(whole) // 2],
            "edited": lambda whole: whole.replace(b"LDS.128", b"LDS.064"),
        }.items():
            with self.subTest(name):
                for entry in self.entries():
                    entry.write_bytes(damage(entry.read_bytes()))
                self.assertEqual(self.sites(), self.expected)
                self.assertIn("ptxas", self.calls.read_text())

    def test_another_assembler_or_target_misses(self) -> None:
        self.wrap("ptxas", "a later release")
        self.assertEqual(self.sites(), self.expected)
        self.assertIn("ptxas", self.calls.read_text())
        self.sites("--arch=sm_120")
        self.assertIn("ptxas", self.calls.read_text())

    def test_a_cache_that_cannot_be_written(self) -> None:
        # Permissions would not stop root; a file in the folder's place does.
        shutil.rmtree(self.cache)
        self.cache.write_text("")
        self.assertEqual(self.sites(), self.expected)
