"""`run` on source files, and the command's own surroundings."""

import shutil
import subprocess

from common import PROGRAMS, column_totals, lives, totals
from support.command import BUILD, CommandTest

MAIN = """
#include <cstdio>
int launch();
int main(int argc, char **argv) { printf("%d %d %s %c\\n", launch(), ANSWER, argv[argc - 1], getchar()); }
"""


class Sources(CommandTest):
    def test_several_files_flags_arguments_and_input(self) -> None:
        shutil.copy(PROGRAMS / "column.cuh", self.write("my headers/column.cuh", ""))
        self.write("é ü.cu", '#include "column.cuh"\nint launch() { return launch_column(); }\n')
        self.write("main.cpp", MAIN)
        flags = "-O2", "-I", "my headers", "-DANSWER=42", "-arch", "sm_86", "-o", "app"
        run, report = self.report("run", "é ü.cu", "main.cpp", *flags, "--", "--json", stdin="x")
        self.assertEqual(run.stdout, "31 42 --json x\n")
        self.assertEqual((report["arch"], totals(report)), ("sm_86", column_totals(1)))
        self.assertEqual(report["kernels"][0]["sites"][0]["file"], "my headers/column.cuh")
        self.assertFalse((self.folder / "app").exists())

    def test_arch_outranks_the_flags_and_may_be_older_than_the_compiler(self) -> None:
        run, report = self.report(
            "run", "--arch=sm_20", PROGRAMS / "plain.cu", "-gencode", "arch=compute_80,code=sm_80"
        )
        self.assertEqual((run.stdout, report["arch"], totals(report)), ("31\n", "sm_20", column_totals(1)))

    def test_relocatable_device_code(self) -> None:
        files = PROGRAMS / "linked_kernel.cu", PROGRAMS / "linked_function.cu"
        self.assertEqual(self.warpgrind("run", *files, "-rdc=true", "-dlto").stdout, "131\n")

    def test_compile_error(self) -> None:
        self.write("bad.cu", "int main() { return undeclared; }\n")
        run = self.warpgrind("run", "bad.cu", status=2)
        self.assertRegex(run.stderr, r"bad.cu\(1\): error.*undeclared")
        self.assertEqual(run.stdout, "")

    def test_misplaced_words(self) -> None:
        for word, phrase in {"--json=out.json": "before the first file", "1024": "put `--` before it"}.items():
            with self.subTest(word):
                self.assertIn(phrase, self.warpgrind("run", PROGRAMS / "plain.cu", word, status=2).stderr)

    def test_what_cannot_run(self) -> None:
        self.write("notes.txt", "")
        self.write("kernel.ptx", "")
        for name, phrase in {
            "absent.cu": "absent.cu: No such file",
            "./absent": "./absent: No such file",
            "notes.txt": "neither",
            "kernel.ptx": "warpgrind launch",
        }.items():
            with self.subTest(name):
                self.assertIn(phrase, self.warpgrind("run", name, status=2).stderr)

    def test_missing_nvcc(self) -> None:
        run = self.warpgrind("run", PROGRAMS / "plain.cu", env={"WARPGRIND_TOOLS": str(self.folder)}, status=2)
        self.assertIn("cannot find nvcc", run.stderr)


class Surroundings(CommandTest):
    def test_moved_to_a_path_with_spaces(self) -> None:
        prefix = self.folder / "my tools: new"
        shutil.copytree(BUILD / "lib" / "warpgrind", prefix / "lib" / "warpgrind")
        (prefix / "bin").mkdir()
        command = shutil.copy(BUILD / "bin" / "warpgrind", prefix / "bin")
        run = subprocess.run([command, "run", lives(), "--", "at_exit"], capture_output=True, text=True)
        self.assertEqual(run.returncode, 0, run.stderr)
        self.assertIn("warning[bank-conflict]", run.stderr)

    def test_leaves_no_temporary_files(self) -> None:
        temporary = self.folder / "tmp"
        temporary.mkdir()
        run = self.warpgrind(
            "run", "sh", "--", "-c", 'ls "$TMPDIR"; "$0" abort', lives(), env={"TMPDIR": str(temporary)}, status=1
        )
        self.assertIn("warpgrind-", run.stdout)
        self.assertEqual(list(temporary.iterdir()), [])
