"""Names and shapes come from a compiler. Each expectation is what C++ says of the source."""

import json
import os
import subprocess
from pathlib import Path

from support.command import CASES, NVCC_FLAGS, CommandTest, Json, compiled, nvcc

HERE = Path(__file__).parent
NO_LIBCLANG = {"WARPGRIND_LIBCLANG": "/nonexistent"}
ONLY_FAULTS = ("--no-check", "bank-conflict,uncoalesced")

# With WIDE the overrun is gone, and the struct is as large as before.
SWITCHED = """\
struct Storage {
#ifdef WIDE
  int a[96], b[32];
#else
  int a[64], b[64];
#endif
};
__global__ void k(int *out) {
  __shared__ Storage s;
  s.a[threadIdx.x] = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = s.a[79 - threadIdx.x];
}
int main() {
  int *out;
  cudaMalloc(&out, 512);
  k<<<1, 80>>>(out);
  return cudaDeviceSynchronize();
}
"""


def labels(report: Json) -> dict[str, str]:
    return {one["kernel"]: one["locations"][0]["label"] for one in report["findings"]}


def unchecked(report: Json) -> str:
    return "\n".join(gap["message"] for gap in report["unchecked"] if gap["reason"] == "unchecked")


class Names(CommandTest):
    def test_elements(self) -> None:
        _, report = self.report("run", *ONLY_FAULTS, compiled(HERE / "names.cu"), status=1)
        expected = {
            "rows": "thread 0 reads t[1][1],",
            "under_an_if": "thread 0 reads t[1][1],",
            "vectors": "thread 0 reads t[1].z,",
            "nested": "thread 0 reads t[1].in.b[1][0],",
            "with_a_base": "thread 0 reads t[1].own,",
            "same_name_twice": "thread 0 reads t[4][0],",
            "member": "thread 0 reads s.values[1][2],",
            "carved": "thread 0 reads weights[3],",
            "past_a_row": "thread 1 reads t[1][4]",
            "_Z9templatedIsLi3ELj3EEvPii": "thread 0 reads t[1][1],",
        }
        found = labels(report)
        self.assertEqual({name: found[name][: len(label)] for name, label in expected.items()}, expected)
        (kernel,) = (one for one in report["kernels"] if "templated" in one["name"])
        declaration = kernel["variables"][0]["declaration"]
        self.assertEqual((declaration["type"], declaration["dimensions"]), ("short", [3, 4]))

    def test_costs_name_carved_arrays(self) -> None:
        process, report = self.report("run", "--all", "--kernel", "strided", compiled(HERE / "names.cu"))
        self.assertIn("32-way conflict writing `second`", process.stderr)
        self.assertIn("second[0], second[32] ... second[992]", process.stderr)
        self.assertIn("second[0], second[32]", self.warpgrind("report", "--all", "report.json").stderr)
        self.assertEqual({one["variable"] for one in report["findings"] if one["variable"]}, {"pool"})

    def test_a_template_in_a_header_of_a_built_program(self) -> None:
        self.write("k.cuh", "template <int N> __global__ void k(int *out) {\n  __shared__ int t[N][4];\n"
                            "  t[0][0] = 1;\n  *out = t[threadIdx.x + 1][1];\n}\n")  # fmt: skip
        self.write(
            "main.cu",
            '#include "k.cuh"\nint main() { int *o; cudaMalloc(&o, 4); k<3><<<1, 1>>>(o); cudaDeviceSynchronize(); }\n',
        )
        subprocess.run([nvcc(), *NVCC_FLAGS, "main.cu", "-o", "app"], cwd=self.folder, check=True)
        self.assertIn("reads t[1][1]", self.warpgrind("run", "app", status=1).stderr)


class WithoutFacts(CommandTest):
    def run_case(self, name: str, status: int) -> Json:
        return self.report("run", *ONLY_FAULTS, compiled(CASES / "inner" / name), status=status, env=NO_LIBCLANG)[1]

    def test_offsets_are_in_bytes(self) -> None:
        report = self.run_case("oob_column_loop_rounded_up.cu", 1)
        self.assertIn("byte 240 of counts", json.dumps(report["findings"]))
        self.assertIn("libclang 22 or newer was not found", unchecked(report))

    def test_members_are_said_to_be_unchecked(self) -> None:
        self.assertIn("overruns inside shared variables", unchecked(self.run_case("oob_struct_member_into_next.cu", 0)))

    def test_padding_is_neither_accused_nor_excused(self) -> None:
        for name in ("clean_padding_of_nested_structs.cu", "uninit_member_under_a_false_if.cu"):
            self.assertIn("are only padding", unchecked(self.run_case(name, 0)))

    def test_a_plain_kernel_needs_none(self) -> None:
        self.assertEqual(unchecked(self.run_case("clean_column_loop_rounded_up.cu", 0)), "")


class Flags(CommandTest):
    def test_those_of_its_own_compilation(self) -> None:
        self.write("k.cu", SWITCHED)
        self.assertIn("past the end of `s.a`", self.warpgrind("run", *ONLY_FAULTS, "k.cu", status=1).stderr)
        self.assertEqual(unchecked(self.report("run", *ONLY_FAULTS, "k.cu", "-DWIDE")[1]), "")

    def test_those_of_a_built_program(self) -> None:
        source = self.write("k.cu", SWITCHED)
        command = [str(nvcc()), *NVCC_FLAGS, "-DWIDE", "k.cu", "-o", "app"]
        subprocess.run(command, cwd=self.folder, check=True)
        self.assertIn("k.cu:2 depends on `WIDE`", unchecked(self.report("run", *ONLY_FAULTS, "app")[1]))
        _, report = self.report("run", *ONLY_FAULTS, "app", env={"WARPGRIND_SOURCE_FLAGS": "-DWIDE"})
        self.assertEqual(unchecked(report), "")

        self.write("flags.rsp", "-DWIDE\n")
        entry = {"directory": str(self.folder), "file": "k.cu", "command": "nvcc --options-file flags.rsp -c k.cu"}
        self.write("compile_commands.json", json.dumps([entry]))
        self.assertEqual(unchecked(self.report("run", *ONLY_FAULTS, "app")[1]), "")

        # The cached answer goes with the edit, and the edited source is not the program's.
        source.write_text(SWITCHED.replace("a[96], b[32]", "a[32], b[96]"))
        os.utime(source, (0, (self.folder / "app").stat().st_mtime + 10))
        _, report = self.report("run", *ONLY_FAULTS, "app")
        self.assertIn("the source is newer than the program", unchecked(report))
        self.assertEqual(report["kernels"][0]["variables"][0]["declaration"]["members"][0]["length"], 32)
