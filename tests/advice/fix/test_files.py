"""What `fix` does to files, and what it does with bad input."""

import os
import subprocess

from patching import FixTest
from support.command import CASES, WARPGRIND

KERNEL = """\
// Élan
__global__ void flip(int *out, int seed) {
\t__shared__ int cell[SIDE * SIDE];
\tcell[threadIdx.y * SIDE + threadIdx.x] = seed + threadIdx.x;
\t__syncthreads();
\tout[threadIdx.y * SIDE + threadIdx.x] = cell[threadIdx.x * SIDE + threadIdx.y];
}"""
PATCHED = """\
// Where element i of `cell` is kept: skewed to avoid bank conflicts.
__host__ __device__ constexpr unsigned cell_index(unsigned i) {
\treturn i + i / 32;
}

// Élan
__global__ void flip(int *out, int seed) {
\t__shared__ int cell[cell_index(SIDE * SIDE)];
\tcell[cell_index(threadIdx.y * SIDE + threadIdx.x)] = seed + threadIdx.x;
\t__syncthreads();
\tout[threadIdx.y * SIDE + threadIdx.x] =
\t    cell[cell_index(threadIdx.x * SIDE + threadIdx.y)];
}"""


def program(statements=""):
    return f"""\
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
#include "flip.cuh"
int main(int argc, char **argv) {{
  int *out, seed = 0;
  {statements}
  cudaMalloc(&out, 4096);
  flip<<<1, dim3(32, 32)>>>(out, seed);
  return cudaDeviceSynchronize();
}}
"""


def renamed(text):
    return text.replace("flip", "flop").replace("cell", "slot")


def as_on_windows(text):
    return b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode()


class Files(FixTest):
    def fix(self, statements, *options, **settings):
        self.header = self.write("flip.cuh", KERNEL)
        self.write("main.cu", program(statements))
        return self.warpgrind("fix", *options, "main.cu", "-DSIDE=32", **settings)

    def test_the_patch_keeps_every_other_byte(self):
        """A header behind -I, with a byte order mark, CRLF, tabs, no last line end, and an awkward path."""
        header = self.write("mes en-têtes/flip.cuh", as_on_windows(KERNEL))
        self.write("src/main.cu", program('puts("--- not a patch");'))
        command = [WARPGRIND, "fix", "src/main.cu", "-I", "mes en-têtes", "-DSIDE=32"]
        patch = subprocess.run(command, cwd=self.folder, capture_output=True, check=True).stdout
        self.assertEqual(header.read_bytes(), as_on_windows(KERNEL))
        self.assertNotIn(b"not a patch", patch)
        self.apply(patch)
        self.assertEqual(header.read_bytes(), as_on_windows(PATCHED))

    def test_write_keeps_links_modes_and_owners(self):
        """One header is behind a symbolic link. The other has a second name and, if that can be, another owner."""
        target, header = self.write("real/kernel.cuh", KERNEL), self.write("flop.cuh", renamed(KERNEL))
        target.chmod(0o640)
        (self.folder / "flip.cuh").symlink_to("real/kernel.cuh")
        os.link(header, self.folder / "linked.cuh")
        if os.geteuid() == 0:
            os.chown(header, 1234, 5678)
        before = header.stat()
        launch = "cudaMalloc(&out, 4096); flop<<<1, dim3(32, 32)>>>(out, seed);"
        self.write("main.cu", '#include "flop.cuh"\n' + program(launch))
        with target.open() as opened_before:
            self.warpgrind("fix", "--write", "main.cu", "-DSIDE=32")
            self.assertEqual(opened_before.read(), KERNEL, "the old file was written into, not replaced")
        self.assertTrue((self.folder / "flip.cuh").is_symlink())
        self.assertEqual((target.read_text(), target.stat().st_mode & 0o777), (PATCHED, 0o640))
        self.assertEqual(os.listdir(target.parent), ["kernel.cuh"])
        after = header.stat()
        self.assertEqual((after.st_uid, after.st_gid, after.st_nlink), (before.st_uid, before.st_gid, 2))
        self.assertEqual((self.folder / "linked.cuh").read_text(), renamed(PATCHED))

    def test_what_a_kernel_prints_is_a_result(self):
        self.write(
            "flip.cuh", KERNEL.replace("\n}", '\n\tif (!threadIdx.x && !threadIdx.y) printf("%d", __LINE__);\n}')
        )
        self.write("main.cu", program())
        process = self.warpgrind("fix", "main.cu", "-DSIDE=32")
        self.assertIn("a kernel prints other text", process.stderr)
        self.assertEqual(process.stdout, "")

    def test_write_refuses_a_file_that_changed_meanwhile(self):
        process = self.fix('FILE *file = fopen("flip.cuh", "a"); fputs("//", file); fclose(file);', "--write", status=2)
        self.assertIn("flip.cuh has changed", process.stderr)
        self.assertEqual((self.header.read_text(), process.stdout), (KERNEL + "////", ""))

    def test_what_varies_without_affecting_a_kernel_does_not_stop_the_proof(self):
        """Timings, a seed from the clock, piped input, and memory that no kernel writes."""
        statements = """for (int number; scanf("%d", &number) == 1;) seed = seed * 31 + number;
                        if (!seed) return 1;
                        srand(time(NULL)), seed += rand() % 100000;
                        printf("%ld ticks\\n", clock());
                        int *own; cudaMallocManaged(&own, 4); *own = getpid();
                        sleep(1);"""
        self.apply(self.fix(statements, stdin=" ".join(map(str, range(5000)))).stdout)
        self.assertEqual(self.header.read_text(), PATCHED)

    def test_results_that_differ_from_run_to_run_prove_nothing(self):
        process = self.fix("seed = getpid();", "--write", status=2)
        self.assertIn("each time it runs", process.stderr)
        self.assertEqual((self.header.read_text(), process.stdout), (KERNEL, ""))

    def test_a_program_that_fails_gets_no_patch(self):
        process = self.fix("atexit([] { _exit(3); });", status=1)
        self.assertRegex(process.stderr, r"\AThe program will be run more than once")
        self.assertIn("only on a run that succeeds", process.stderr)
        self.assertEqual(process.stdout, "")

    def test_a_race_comes_first(self):
        source = self.write("race.cu", program().replace('#include "flip.cuh"', KERNEL.replace("__syncthreads();", "")))
        before = source.read_text()
        process = self.warpgrind("fix", "--write", "race.cu", "-DSIDE=32", status=1)
        self.assertIn("[race]", process.stderr)
        self.assertIn("that comes first", process.stderr)
        self.assertEqual((source.read_text(), process.stdout), (before, ""))

    def test_without_libclang_it_says_how_to_get_it(self):
        source = CASES / "classic/column_read.cu"
        process = self.warpgrind("fix", source, env={"WARPGRIND_LIBCLANG": str(self.folder / "none.so")}, status=2)
        self.assertIn("apt install libclang", process.stderr)
        self.assertNotIn("clang", subprocess.check_output(["ldd", WARPGRIND], text=True))

    def test_options_that_would_weaken_the_proof_are_refused(self):
        self.assertIn("every check on", self.fix("", "--no-check=race", status=2).stderr)
        self.assertIn("could not be proved", self.fix("", "--sample-blocks=1", "--skip-unsampled", status=2).stderr)

    def test_what_is_no_source_is_named(self):
        self.assertIn("absent.cu: No such file", self.warpgrind("fix", "absent.cu", status=2).stderr)
        self.assertIn("is no .cu file", self.warpgrind("fix", WARPGRIND, status=2).stderr)
