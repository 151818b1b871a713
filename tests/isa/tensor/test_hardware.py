"""Every form of the matrix instructions and of tensor and bulk copies gives the bytes that an H200 gave."""

import sys
from pathlib import Path

from support.command import CommandTest, without_notes

HERE = Path(__file__).resolve().parent
OPTIONS = ("--no-check", "bank-conflict,uncoalesced")  # assembling 500 kernels one by one would take minutes


def table(text: str) -> dict[str, str]:
    return dict(line.split("\t") for line in text.splitlines())


class Hardware(CommandTest):
    def compare(self, pattern: str, **env: str) -> int:
        script = HERE / "run_cases.py"
        process, report = self.report("run", *OPTIONS, sys.executable, "--", "-B", script, pattern, env=env)
        measured, ours = table((HERE / "hopper.tsv").read_text()), table(process.stdout)
        self.assertEqual([name for name, digest in ours.items() if digest != measured[name]], [])
        # Some cases start a swizzled tile within its pattern, to see what the hardware does.
        self.assertEqual([one["message"] for one in without_notes(report) if one["cause"] != "swizzle"], [])
        return len(ours)

    def test_every_case(self) -> None:
        self.assertEqual(self.compare(""), len(table((HERE / "hopper.tsv").read_text())))

    def test_the_reference_versions(self) -> None:
        pattern = r"mma.sync.*(m16n8k16|tf32)|wmma.*row.*m16n16k|wgmma.*m64n8k"
        self.assertGreater(self.compare(pattern, WARPGRIND_PLAIN="all"), 90)
