"""Machine code that is read directly tells the matcher what nvdisasm's listing of it does."""

import subprocess
from pathlib import Path

from support.command import BUILD, CASES, ROOT, CommandTest, compiled, real_tool

HERE = Path(__file__).resolve().parent
GAVE_UP = 3


class Cubins(CommandTest):
    def compare(self, source: Path, target: str, *flags: str) -> subprocess.CompletedProcess[str]:
        cubin = compiled(source, flags=("-std=c++17", "-cubin", f"-arch=sm_{target}", "-lineinfo", *flags))
        listing = self.write("listing", subprocess.check_output([real_tool("nvdisasm"), "-c", "-gp", cubin], text=True))
        command = [BUILD / "tests/analysis/sass/compare_listings", target.rstrip("a"), cubin, listing]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    def assert_same(self, source: Path, target: str, *flags: str) -> None:
        with self.subTest(source.name, target=target, flags=flags):
            process = self.compare(source, target, *flags)
            self.assertEqual(process.returncode, 0, process.stdout[:2000])
            self.assertRegex(process.stdout, r"^(\d{3,}) instructions; nvdisasm: \1\n")

    def test_every_target(self) -> None:
        for target in ("80", "86", "87", "89", "90"):
            self.assert_same(HERE / "rare_instructions.cu", target)

    def test_whole_programs(self) -> None:
        for target in ("86", "90"):
            self.assert_same(HERE / "textbook.cu", target)
        self.assert_same(ROOT / "tests/isa/tensor/protocols.cu", "90a")
        self.assert_same(CASES / "modern" / "tensor_core_tiles.cu", "90a")

    def test_other_ways_to_assemble(self) -> None:
        for flag in ("-G", "-rdc=true", "-Xptxas=-O0"):
            self.assert_same(HERE / "rare_instructions.cu", "90", flag)

    def test_jump_tables_and_other_generations_are_left_to_nvdisasm(self) -> None:
        self.assertEqual(self.compare(HERE / "kernels.cu", "90").returncode, GAVE_UP)
        for target in ("75", "120"):
            self.assertEqual(self.compare(HERE / "rare_instructions.cu", target).returncode, GAVE_UP)
