"""No command replaces a file of the user's with a report, and no report is lost with its reader."""

import json
import os
import subprocess

from records import RecordTest, run
from support.command import CASES, WARPGRIND

SOFTMAX = CASES / "triton" / "softmax.ptx"
LAUNCH = ("launch", SOFTMAX, "--shared=16", "--arg=f32[1024]", "--arg=f32[1024]", "--arg=0", "--arg=0")
# With the extension of the format.
WRITERS = (
    (("report", "run.json", "--json={}"), "json"),
    (("report", "run.json", "--html={}"), "html"),
    (("report", "run.json", "--sarif={}"), "sarif"),
    (("banks", "tid", "--json={}"), "json"),
    (("banks", "--arch=all", "tid", "--json={}"), "json"),
    (("banks", "tid", "--svg={}"), "svg"),
    ((*LAUNCH, "--save=2={}"), "bin"),
)


def naming(words: tuple[object, ...], path: str) -> list[str]:
    return [str(word).replace("{}", path) for word in words]


class Files(RecordTest):
    def setUp(self) -> None:
        super().setUp()
        self.save(run())

    def test_other_files_are_kept(self) -> None:
        others = (("run", "--html={}", "true"), ("fix", "--sarif={}", "a.cu"), ("calibrate", "--output={}"))
        files = {"host.cc": "int main() {}\n", "Makefile": "all:\n", "notes.txt": '{"format": "A4"}\n'}
        for name, text in files.items():
            self.write(name, text)
        for words, extension in (*WRITERS, *((words, "html") for words in others)):
            link = self.folder / f"link.{extension}"
            link.unlink(missing_ok=True)
            link.symlink_to("Makefile")
            for name in (*files, link.name):
                with self.subTest(words, name=name):
                    self.assertIn("takes the file to write", self.warpgrind(*naming(words, name), status=2).stderr)
        self.assertEqual({name: (self.folder / name).read_text() for name in files}, files)

    def test_what_may_be_replaced(self) -> None:
        for words, extension in WRITERS:
            with self.subTest(words):
                named, empty = self.write(f"old.{extension.upper()}", "old"), self.write("bare", "")
                for path in named, empty, empty:  # by then an earlier report
                    before = path.stat().st_ino
                    self.warpgrind(*naming(words, path.name))
                    self.assertNotEqual(path.stat().st_ino, before)
                self.warpgrind(*naming(words, "/dev/null"))

    def test_what_the_program_wrote_there_is_kept(self) -> None:
        self.warpgrind("run", "--html=out", "--json=saved.json", "sh", "-c", "echo result > out", status=2)
        self.assertEqual((self.folder / "out").read_text(), "result\n")
        self.assertTrue((self.folder / "saved.json").exists())

    def test_one_file_by_two_names(self) -> None:
        self.assertIn("their own", self.warpgrind("report", "--json=x", "--html=./x", "run.json", status=2).stderr)

    def test_standard_output_is_written_to_wherever_it_goes(self) -> None:
        self.assertEqual(json.loads(self.warpgrind("report", "--json=/dev/stdout", "run.json").stdout)["arch"], "sm_90")
        with self.write("log", "before\n").open("a") as log:
            subprocess.run([WARPGRIND, "run", "--json=/dev/stdout", "echo", "during"], stdout=log, check=True)
        before, during, report = (self.folder / "log").read_text().splitlines()
        self.assertEqual((before, during, json.loads(report)["complete"]), ("before", "during", True))

    def test_a_reader_that_leaves_loses_nothing(self) -> None:
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        names = ("out.json", "out.html", "out.sarif")
        options = [f"--{name.removeprefix('out.')}={name}" for name in names]
        for command, *rest in ("report", "run.json"), ("run", "true"), (*LAUNCH, "--print=2"):
            with self.subTest(command):
                ended = subprocess.run(
                    [WARPGRIND, command, *options, *rest], cwd=self.folder, stdout=writer, stderr=writer
                )
                self.assertEqual(ended.returncode, 0)
                for name in names:
                    (self.folder / name).unlink()
