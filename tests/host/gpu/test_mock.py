"""`run --gpu` and `calibrate` with no GPU. The mock driver assembles each kernel, and runs it on the executor."""

import ctypes
import unittest

import comparisons
from comparisons import BLOCKS, SAMPLED, SCENES, line_of
from support.command import BUILD, CommandTest, compiled
from support.skips import NEEDS_NO_GPU

MOCK = {"LD_LIBRARY_PATH": str(BUILD / "tests/host/gpu/mock")}


def has_driver():
    try:
        return bool(ctypes.CDLL("libcuda.so.1"))
    except OSError:
        return False


class OnMock(comparisons.Comparisons):
    driver = MOCK

    def test_report_says_what_a_replay_cannot_see(self):
        gaps = self.on_gpu(compiled(SCENES), "--", "variables").report["unchecked"]
        blind_spots = "\n".join(gap["message"] for gap in gaps if gap["reason"] == "replayed")
        self.assertIn("unwritten global memory", blind_spots)
        self.assertIn("races with blocks that were not replayed", blind_spots)

    def test_instrumented_kernel_that_cannot_launch_leaves_the_kernel_to_run(self):
        words = (compiled(SCENES), "--", "variables")
        gpu = self.on_gpu(*words, MOCK_DRIVER="no-instrumented")
        self.assertEqual((gpu.stdout, gpu.status), (comparisons.run(*words).stdout, 0))
        self.assertRegex(gpu.unchecked(), r"accumulate\(.*\) was not counted on the GPU: it cannot be launched")
        self.assertEqual((gpu.total("counted_blocks"), gpu.total("blocks")), (1 + 15 * SAMPLED, 1 + 19 * BLOCKS))

    def test_deadlock_is_found_and_announced(self):
        gpu = self.on_gpu(compiled(SCENES), "--", "deadlock")
        self.assertIn(("barrier", line_of("the deadlock")), gpu.errors())
        self.assertIn("deadlock(unsigned int*) deadlocks in the replay", gpu.stderr)

    def test_source_file(self):
        gpu = self.on_gpu(SCENES.parents[4] / "examples" / "column_read.cu")
        self.assertTrue(gpu.report["gpu"])
        self.assertIn((32, 1024, 992), gpu.costs().values())


class WithNoGpu(CommandTest):
    def assert_all_refuse(self, missing, env):
        source = self.write("empty.cu", "int main() {}")
        for words in (["calibrate"], *(["run", "--gpu", file] for file in (source, compiled(SCENES), "true"))):
            with self.subTest(words):
                process = self.warpgrind(*words, status=2, env=env)
                self.assertIn(f"the NVIDIA {missing} is missing", process.stderr)
                self.assertIn("`warpgrind run` without --gpu", process.stderr)
                self.assertEqual(process.stdout, "")

    @unittest.skipIf(has_driver(), NEEDS_NO_GPU)
    def test_no_driver(self):
        self.assert_all_refuse("driver", {})

    def test_no_device(self):
        self.assert_all_refuse("device", {**MOCK, "MOCK_DRIVER": "no-device"})
