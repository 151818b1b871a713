"""Programs run as they were built, or are refused with what to do next."""

import struct
import subprocess
from pathlib import Path

from common import PROGRAMS, column_totals, lives, totals
from support.command import NVCC_FLAGS, CommandTest, compiled, nvcc

PLAIN = PROGRAMS / "plain.cu"
TOOLKIT = nvcc().parents[1]
TOOLKIT_LIBRARIES = {"LD_LIBRARY_PATH": f"{TOOLKIT}/lib64:{TOOLKIT}/lib"}
FATBIN_MAGIC = struct.pack("<I", 0xBA55ED50)
LZ4, ZSTD = 0x2000, 0x8000
COMPRESSED = tuple(flag for flag in NVCC_FLAGS if flag != "--no-compress")


def ptx_entries(program: bytes) -> list[int]:
    """The offsets of the PTX entries that open a fat binary."""
    starts = [at + 16 for at in range(0, len(program), 8) if program[at : at + 4] == FATBIN_MAGIC]
    return [at for at in starts if program[at] == 1]


class Builds(CommandTest):
    def check_plain(self, program: Path) -> None:
        run, report = self.report("run", program)
        self.assertEqual(run.stdout, "31\n")
        self.assertEqual(totals(report), column_totals(1))

    def test_static_runtime_with_machine_code_for_several_gpus(self) -> None:
        targets = ("-gencode=arch=compute_80,code=[sm_80,compute_80]", "-gencode=arch=compute_120,code=compute_120")
        self.check_plain(compiled(PLAIN, flags=(*targets, "-lineinfo")))

    def test_shared_runtime(self) -> None:
        self.check_plain(compiled(PLAIN, "-cudart=none", "-l:libcudart.so.13", "-Xlinker=-s"))

    def test_stripped_static_runtime(self) -> None:
        for flag in "--strip-all", "--discard-all":
            with self.subTest(flag):
                subprocess.run(["strip", flag, "-o", self.folder / "app", compiled(PLAIN)], check=True)
                self.check_plain(self.folder / "app")

    def test_ptx_inside_machine_code(self) -> None:
        """Each access has the line, the callers and the cost that the PTX itself gives."""

        def accesses(*flags: str) -> list[object]:
            files = PROGRAMS / "inlined.cu", PROGRAMS / "linked_function.cu"
            run, report = self.report("run", compiled(*files[: 1 + ("-rdc=true" in flags)], flags=flags))
            self.assertEqual(run.stdout, "7 1023\n")
            return [
                (site["op"], site["wavefronts"], [(Path(p["file"]).name, p["line"]) for p in chain])
                for site in report["kernels"][0]["sites"]
                for chain in [[*site["inlined"], site, *site["callers"]]]
            ]

        for flags in ("-lineinfo", "--compress-mode=size", "-Xptxas=-O2", "-fmad=false"), ("-lineinfo", "-rdc=true"):
            with self.subTest(flags):
                found = accesses("-gencode=arch=compute_90,code=sm_90", *flags)
                self.assertEqual(found, accesses("-gencode=arch=compute_90,code=compute_90", *flags))
                self.assertIn(("store", 32, [("inlined.cu", 6), ("inlined.cu", 9), ("inlined.cu", 18)]), found)

    def test_calls_of_cuda_12(self) -> None:
        # An H100 has 132 multiprocessors, and 101 is cudaErrorInvalidDevice.
        self.assertEqual(self.warpgrind("run", lives(), "--", "cuda12").stdout, "9.0 132\n0 101\n")

    def test_each_compression(self) -> None:
        for flag, expected in ("--no-compress", 0), ("--compress-mode=speed", LZ4), ("--compress-mode=size", ZSTD):
            with self.subTest(flag):
                program = compiled(PLAIN, flag, flags=COMPRESSED)
                content = program.read_bytes()
                (flags,) = struct.unpack_from("<Q", content, ptx_entries(content)[0] + 40)
                self.assertEqual(flags & (LZ4 | ZSTD), expected)
                self.check_plain(program)

    def test_relocatable_device_code(self) -> None:
        program = compiled("-rdc=true", PROGRAMS / "linked_kernel.cu", PROGRAMS / "linked_function.cu")
        run, report = self.report("run", program)
        self.assertEqual(run.stdout, "131\n")
        sites = {(Path(site["file"]).name, site["wavefronts"]) for site in report["kernels"][0]["sites"]}
        self.assertEqual(sites, {("linked_kernel.cu", 32), ("linked_function.cu", 32)})

    def test_per_thread_default_stream(self) -> None:
        run, report = self.report("run", compiled("--default-stream=per-thread", PROGRAMS / "per_thread.cu"))
        self.assertEqual(run.stdout, "0 31 31\n")
        self.assertEqual(totals(report), column_totals(2))

    def test_shared_library_linked_and_loaded(self) -> None:
        library = compiled("-shared", "-Xcompiler=-fPIC", PROGRAMS / "library.cu", name="libcolumn.so")
        user = PROGRAMS / "library_user.cpp"
        linked = compiled(user, "-cudart=none", f"-Xlinker=--no-as-needed,{library}")
        run, report = self.report("run", linked)
        self.assertEqual((run.stdout, totals(report)), ("62\n62\n", column_totals(3)))
        run, report = self.report("run", compiled(user, "-cudart=none", "-ldl"), "--", library)
        self.assertEqual((run.stdout, totals(report)), ("62\n62\n", column_totals(4)))

    def test_default_cmake_project_under_ctest(self) -> None:
        for command in ["-S", PROGRAMS, "-B", ".", f"-DCMAKE_CUDA_COMPILER={nvcc()}"], ["--build", "."]:
            subprocess.run(["cmake", *command], cwd=self.folder, check=True, capture_output=True)
        run, report = self.report("run", "ctest")
        self.assertIn("100% tests passed", run.stdout)
        self.assertEqual(totals(report), column_totals(2))
        self.assertIn("NVCC_APPEND_FLAGS=-lineinfo", run.stderr)
        self.assertRegex(run.stderr, r"--> plain\S*\.ptx:\d+\n.*\n.*st\.shared")


class Refusals(CommandTest):
    def refused(self, program: Path, *phrases: str) -> None:
        run = self.warpgrind("run", program, status=2, env=TOOLKIT_LIBRARIES)
        for phrase in phrases:
            self.assertIn(phrase, " ".join(run.stderr.split()))

    def test_no_ptx(self) -> None:
        program = compiled(PLAIN, flags=("-gencode=arch=compute_90,code=sm_90",))
        self.refused(program, "no PTX", "-lineinfo", "-gencode arch=compute_90,code=compute_90")

    def test_stripped_static_runtime_of_an_unknown_kind(self) -> None:
        program = self.write("app", compiled(PLAIN).read_bytes().replace(b"cudaLaunchKernel_ptsz", b"x" * 21))
        program.chmod(0o755)
        subprocess.run(["strip", program], check=True)
        self.refused(program, "`app`", "stripped", "-cudart shared")

    def test_wholly_static_program(self) -> None:
        self.refused(compiled(PLAIN, "-Xcompiler=-static"), "is linked with -static", "without that flag")

    def test_launch_inside_a_kernel(self) -> None:
        self.refused(compiled("-rdc=true", PROGRAMS / "nested.cu"), "nested.cu:4", "cannot launch kernels")

    def test_damaged_fat_binary(self) -> None:
        whole = compiled(PLAIN, "--compress-mode=size", flags=COMPRESSED).read_bytes()
        entry = ptx_entries(whole)[0]
        (header_size,) = struct.unpack_from("<I", whole, entry + 4)
        for name, offset in {"magic": -16, "total": -4, "header": 4, "payload": 12, "data": header_size}.items():
            with self.subTest(name):
                program = self.write("app", whole[: entry + offset] + b"\x7f" * 4 + whole[entry + offset + 4 :])
                program.chmod(0o755)
                self.refused(program, "app: damaged fat binary", "rebuild")

    def test_closed_library(self) -> None:
        # The toolkit that `make` fetches has no cuDNN. Its first call never reaches it, so a stub does as well.
        stub = ("-shared", "-Xcompiler=-fPIC", "-cudart=none", PROGRAMS / "cudnn_stub.c")
        library = compiled(*stub, name="libcudnn.so.9")
        program = compiled(PROGRAMS / "closed.cu", f"-Xlinker={library}", "-Xcompiler=-g1")
        self.refused(program, "cudnnCreate", "cuDNN", "closed.cu:7", "--gpu", "bank-conflict")
