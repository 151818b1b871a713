"""The stand-ins answer as cuBLAS 13.1 and cuRAND 10.4 did on an H100. record.sh wrote the files of h100/."""

import math
import re
import subprocess
from pathlib import Path

from support.command import BUILD, CommandTest, compiled, toolkit_libraries, toolkit_release

HERE = Path(__file__).resolve().parent
ROUNDED = re.compile(r"~([-+.e\d]+)")
# Any of cuBLAS's names links with this file, so the toolkit need not have NVIDIA's.
NAMES = BUILD / "lib" / "warpgrind" / "libcublas.so"
CUDA_13_TOPICS = {"groups", "lists"}


def program(name: str) -> Path:
    library = ("-lcurand",) if name == "curand" else (f"-L{NAMES.parent}", "-lcublas")
    return compiled(HERE / "programs" / f"{name}.cu", *library)


class Answers(CommandTest):
    maxDiff = None

    def check(self, name: str, tolerance: float) -> None:
        recordings = sorted((HERE / "h100").glob(f"{name}-*.txt"))
        self.assertTrue(recordings)
        for recording in recordings:
            topic = recording.stem.partition("-")[2]
            if topic in CUDA_13_TOPICS and toolkit_release() < (13, 0):
                continue
            with self.subTest(topic):
                ours = self.warpgrind("run", program(name), "--", topic, env=toolkit_libraries()).stdout
                theirs = recording.read_text()
                self.assertEqual(ROUNDED.sub("~", ours), ROUNDED.sub("~", theirs))
                for our, their in zip(ROUNDED.findall(ours), ROUNDED.findall(theirs), strict=True):
                    self.assertTrue(math.isclose(float(our), float(their), rel_tol=tolerance), f"{our}, not {their}")

    def test_cublas(self) -> None:
        self.check("cublas", 1e-6)

    def test_cublaslt(self) -> None:
        self.check("cublaslt", 2e-3)  # half a step of bf16

    def test_curand(self) -> None:
        self.check("curand", 1e-5)

    def test_every_call_that_is_served_is_asked(self) -> None:
        def names(*command: str | Path, pattern: str) -> set[str]:
            return set(re.findall(pattern, subprocess.check_output(command, text=True)))

        served = names("objdump", "-T", NAMES.with_name("libcudart.so.13"), pattern=r" \.text\s.* (cu(?:blas|rand)\w+)")
        asked = set().union(
            *(names("nm", "-Du", program(name), pattern=r"U (\w+)") for name in ("cublas", "cublaslt", "curand"))
        )
        self.assertGreater(len(served), 200)
        self.assertEqual(served - asked, set())
