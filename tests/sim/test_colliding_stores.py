"""Where lanes of one store hit one address, the value that stays is the one that a GPU keeps."""

from pathlib import Path

from support.command import CommandTest, compiled, simd_levels

SOURCE = Path(__file__).with_name("colliding_stores.cu")


class CollidingStores(CommandTest):
    def test_each_path_prints_what_the_gpu_did(self) -> None:
        measured = SOURCE.with_suffix(".txt").read_text().splitlines()
        paths = [{"WARPGRIND_SIMD": level} for level in simd_levels()]
        paths += [{"WARPGRIND_PLAIN": plain} for plain in ("all", "shapes", "vectors")]
        for env in paths:
            with self.subTest(env):
                # Without the check of costs, no kernel waits for ptxas.
                run = self.warpgrind("run", "--checks", "uninitialized", compiled(SOURCE), env=env)
                lines = zip(run.stdout.splitlines(), measured, strict=True)
                self.assertEqual([(ours, theirs) for ours, theirs in lines if ours != theirs][:5], [])
