"""Cooperative groups, libcu++ and CUB's device scan give right results and no false finding."""

from pathlib import Path

from common import PROGRAMS, kinds
from support.command import CommandTest, compiled, without_notes

SOURCE = PROGRAMS / "libraries.cu"


def libraries() -> Path:
    return compiled(SOURCE, "-Xcompiler=-g1")


class Libraries(CommandTest):
    def test_each_topic_on_one_thread_and_on_many(self) -> None:
        program = libraries()
        topics = self.warpgrind("run", program).stdout.split()
        self.assertIn("device_scan", topics)
        for topic in topics:
            for threads in 1, 5:
                with self.subTest(topic, threads=threads):
                    run, report = self.report("run", "--threads", threads, "--timeout=300", program, "--", topic)
                    self.assertEqual(run.stdout, "cudaDeviceSynchronize(): cudaSuccess\nwrong = 0\n")
                    self.assertLessEqual(kinds(report), {"bank-conflict"})

    def test_findings_in_a_library_kernel_are_placed_at_the_host_call(self) -> None:
        _, report = self.report("run", libraries(), "--", "device_scan")
        lines = SOURCE.read_text().splitlines()
        call = next(number for number, line in enumerate(lines, 1) if line.endswith("// launches"))
        self.assertTrue(without_notes(report))
        for finding in without_notes(report):
            (place,) = finding["locations"]
            self.assertEqual((Path(place["file"]).name, place["line"]), (SOURCE.name, call))
            self.assertIn("/cub/", place["inlined"][-1]["file"])
