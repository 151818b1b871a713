"""Device code gives the host compiler's answers, however nvcc was told to compile it."""

from pathlib import Path

from support.command import CommandTest, compiled

SOURCE = Path(__file__).resolve().parent / "features.cu"
BUILDS = (
    ("-gencode=arch=compute_75,code=compute_75", "--use_fast_math"),
    ("-gencode=arch=compute_90,code=compute_90", "-G"),
    ("-gencode=arch=compute_120,code=compute_120", "-lineinfo"),
)


class Features(CommandTest):
    def test_all_threads_agree_with_the_host(self) -> None:
        features = SOURCE.read_text().count("    COMPARE(")
        for flags in BUILDS:
            with self.subTest(flags):
                lines = self.warpgrind("run", compiled(SOURCE, flags=("-std=c++17", *flags))).stdout.splitlines()
                self.assertEqual([line for line in lines if not line.endswith(" 64")], [])
                self.assertEqual(len(lines), features)
