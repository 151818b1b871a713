"""The stand-in answers as CUDA 13.0 did with driver 580, on an H200 or, for `implicit_waits`, an H100.

record.sh wrote the files of h200/.
"""

from pathlib import Path

from common import PROGRAMS
from support.command import CommandTest, compiled, nvcc

RECORDED = Path(__file__).resolve().parent / "h200"
TOOLKIT = nvcc().parents[1]
# The bus, the memory and the L2 cache: the simulated card is an H100.
CARD_ATTRIBUTES = {"33", "36", "37", "38", "108"}
PERSISTING_L2_LIMIT = "limit = 11796480\n"
FAULTS = {"wild", "misaligned", "assertion", "trap", "overrun"}


def recorded(program: str) -> dict[str, str]:
    topics = {path.stem.split("-")[1]: path.read_text() for path in sorted(RECORDED.glob(f"{program}-*.txt"))}
    assert topics
    return topics


def numbered(answers: str) -> dict[str, str]:
    return dict(line.split(": ") for line in answers.splitlines())


class Answers(CommandTest):
    maxDiff = None

    def ask(self, program: Path, topic: str, *options: str) -> str:
        libraries = {"LD_LIBRARY_PATH": f"{TOOLKIT}/lib64:{TOOLKIT}/lib"}
        status = int(topic in FAULTS)
        return self.warpgrind("run", *options, program, "--", topic, status=status, env=libraries).stdout

    def test_runtime(self) -> None:
        for topic, answers in recorded("answers").items():
            if topic != "attributes":
                with self.subTest(topic):
                    expected = answers.replace(PERSISTING_L2_LIMIT, "limit = 0\n")
                    self.assertEqual(self.ask(compiled(PROGRAMS / "answers.cu"), topic), expected)

    def test_work_that_is_still_in_its_stream(self) -> None:
        for name, flags in ("queues", ()), ("queues_per_thread", ("--default-stream", "per-thread")):
            for topic, answers in recorded(name).items():
                with self.subTest(name, topic=topic):
                    # The questions race on purpose.
                    program = compiled(PROGRAMS / "queues.cu", *flags)
                    self.assertEqual(self.ask(program, topic, "--no-check=race"), answers)

    def test_attributes_are_the_cards_or_say_that_a_feature_is_missing(self) -> None:
        theirs = numbered(recorded("answers")["attributes"])
        ours = numbered(self.ask(compiled(PROGRAMS / "answers.cu"), "attributes"))
        given = {key for key, value in ours.items() if value != "0"} - CARD_ATTRIBUTES
        self.assertGreater(len(given), 40)
        self.assertEqual({key: ours[key] for key in given}, {key: theirs[key] for key in given})

    def test_driver_and_nvrtc(self) -> None:
        program = compiled(PROGRAMS / "driver.cu", "-lcuda", "-l:libnvrtc.so.13")
        for topic, answers in recorded("driver").items():
            with self.subTest(topic):
                self.assertEqual(self.ask(program, topic), answers)
