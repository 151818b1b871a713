"""Every form of the matrix instructions and of tensor and bulk copies gives the bytes that an H200 gave."""

import sys
from pathlib import Path

from support.command import CommandTest

HERE = Path(__file__).resolve().parent


def table(text: str) -> dict[str, str]:
    return dict(line.split("\t") for line in text.splitlines())


class Hardware(CommandTest):
    def compare(self, pattern: str, **env: str) -> int:
        process, report = self.report("run", sys.executable, "--", "-B", HERE / "run_cases.py", pattern, env=env)
        measured, ours = table((HERE / "hopper.tsv").read_text()), table(process.stdout)
        self.assertEqual([name for name, digest in ours.items() if digest != measured[name]], [])
        self.assertEqual([finding for finding in report["findings"] if finding["kind"] != "bank-conflict"], [])
        return len(ours)

    def test_every_case(self) -> None:
        self.assertEqual(self.compare(""), len(table((HERE / "hopper.tsv").read_text())))

    def test_the_plain_twins(self) -> None:
        pattern = r"mma.sync.*(m16n8k16|tf32)|wmma.*row.*m16n16k|wgmma.*m64n8k"
        self.assertGreater(self.compare(pattern, WARPGRIND_PLAIN="all"), 100)
