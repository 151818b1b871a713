"""Cooperative groups, libcu++ and CUB's device scan give right results and no false finding."""

from common import PROGRAMS, kinds
from support.command import CommandTest, compiled


class Libraries(CommandTest):
    def test_each_topic_on_one_thread_and_on_many(self) -> None:
        program = compiled(PROGRAMS / "libraries.cu")
        topics = self.warpgrind("run", program).stdout.split()
        self.assertIn("device_scan", topics)
        for topic in topics:
            for threads in 1, 5:
                with self.subTest(topic, threads=threads):
                    run, report = self.report("run", "--threads", threads, "--timeout=300", program, "--", topic)
                    self.assertEqual(run.stdout, "cudaDeviceSynchronize(): cudaSuccess\nwrong = 0\n")
                    self.assertLessEqual(kinds(report), {"bank-conflict"})
