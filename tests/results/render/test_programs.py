"""Reports of real programs: the recipe of docs/ci.md, and sources as other systems save them."""

import json
import os
import re
import subprocess

from support.command import ROOT, WARPGRIND, CommandTest, Json, nvcc

TRANSPOSE = """\
#define SIDE 32
__global__ void transpose(int *data) {
  __shared__ int tile[SIDE][SIDE];
  tile[threadIdx.y][threadIdx.x] = data[0];  // café
  __syncthreads();
  data[1 + threadIdx.y * SIDE + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}
"""
REDUCE = """\
__global__ void reduce(int *data) {
  __shared__ int part[64];
  part[threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  if (threadIdx.x < 32) data[threadIdx.x] = part[threadIdx.x] + part[threadIdx.x + 32];
}
"""
MAIN = """\
int main() {
  int *data;
  cudaMalloc(&data, 8192);
  cudaMemset(data, 0, 8192);
  %s(data);
  return cudaDeviceSynchronize();
}
"""


class Recipe(CommandTest):
    def follow_the_recipe(self) -> Json:
        path = os.pathsep.join([str(WARPGRIND.parent), os.environ["PATH"]])
        variables = {**os.environ, "PATH": path, "CUDACXX": str(nvcc()), "CMAKE_GENERATOR": "Ninja"}
        script = ["sh", "-e", "-c", self.block("sh")]
        process = subprocess.run(script, cwd=self.folder, env=variables, capture_output=True, text=True)
        self.assertEqual(process.returncode, 0, process.stdout + process.stderr)
        return dict(json.loads((self.folder / "all.json").read_text()))

    def block(self, language: str) -> str:
        (block,) = re.findall(f"```{language}\n(.*?)```", (ROOT / "docs" / "ci.md").read_text(), re.DOTALL)
        return str(block)

    def test_a_suite_gives_one_report_that_survives_moved_lines(self) -> None:
        transpose = TRANSPOSE + MAIN % "transpose<<<1, dim3(32, 32)>>>"
        self.write("CMakeLists.txt", self.block("cmake"))
        self.write("test_transpose.cu", transpose)
        self.write("test_reduce.cu", REDUCE + MAIN % "reduce<<<1, 64>>>")
        report = self.follow_the_recipe()
        self.assertEqual([kernel["name"] for kernel in report["kernels"]], ["transpose(int*)", "reduce(int*)"])
        (result,) = json.loads((self.folder / "all.sarif").read_text())["runs"][0]["results"]
        self.assertEqual(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "test_transpose.cu")
        self.assertIn("tile[31][0]", result["message"]["text"])

        (self.folder / "all.json").rename(self.folder / "baseline.json")
        self.write("test_transpose.cu", "// Three\n// more\n// lines.\n" + transpose)
        (moved,) = self.follow_the_recipe()["findings"]
        self.assertEqual(moved["locations"][0]["line"], 9)
        self.assertEqual(moved["fingerprint"], report["findings"][0]["fingerprint"])
        self.warpgrind("diff", "baseline.json", "all.json")


class Helpers(CommandTest):
    SOURCE = """\
__device__ int get(int *cells, int i) { return cells[i]; }
__device__ void put(int *cells, int i) { cells[i] = i; }
__device__ void fill(int *cells) { put(cells, 32 * threadIdx.x); }
__global__ void k(int *out) {
  __shared__ int cells[1024];
  fill(cells);
  out[threadIdx.x] = get(cells, 32 * (threadIdx.x ^ 1));
  __syncthreads();
  out[32 + threadIdx.x] = get(cells, 32 * (threadIdx.x ^ 2));
}
"""

    def test_a_finding_in_a_helper_names_the_calls_that_lead_to_it(self) -> None:
        launch = ("--grid", "1", "--block", "32", "--arg", "i32[64]")
        process, report = self.report("launch", self.write("k.cu", self.SOURCE), *launch, status=1)

        def callers(entries: list[Json]) -> dict[int, list[int]]:
            return {entry["line"]: [call["line"] for call in entry["callers"]] for entry in entries}

        (race,) = (finding for finding in report["findings"] if finding["kind"] == "race")
        self.assertEqual(callers(race["locations"]), {1: [7], 2: [3, 6]})
        self.assertRegex(process.stderr, r"called from k.cu:3:\d+\n +\| +k.cu:6:\d+\n")
        sites = [callers([site]) for site in report["kernels"][0]["sites"]]
        self.assertEqual(sites, [{1: [7]}, {1: [9]}, {2: [3, 6]}])


class Sources(CommandTest):
    def reports(self, name: str, content: bytes) -> list[str]:
        """Every format, without the times and with one name for the file."""
        self.write(name, content)
        outputs = ("--json", "out.json", "--html", "out.html", "--sarif", "out.sarif")
        process = self.warpgrind("launch", *outputs, name, "--grid", "1", "--block", "32,32", "--arg", "i32[2048]")
        texts = [process.stderr, *((self.folder / file).read_text() for file in outputs[1::2])]
        folder = re.compile("mes données/|mes%20donn%C3%A9es/")
        return [folder.sub("", re.sub(r'"seconds":[^,]*', "", text)) for text in texts]

    def test_a_name_is_not_run_and_the_compiler_cannot_drive_the_terminal(self) -> None:
        source = self.write("a$HOME`touch ran`.cu", b'__global__ void k() { undefined("\x1b[2J\x07"); }\n')
        process = self.warpgrind("launch", source.name, "--grid", "1", "--block", "1", status=2)
        self.assertIn('identifier "undefined" is undefined', process.stderr)
        self.assertIn("[2J", process.stderr)
        self.assertFalse(set(process.stderr) & set("\x1b\x07"))
        self.assertEqual(list(self.folder.iterdir()), [source])
        self.assertIn("double quote", self.warpgrind("run", self.write('a".cu', ""), status=2).stderr)

    def test_encodings_line_ends_and_paths_change_no_format(self) -> None:
        plain = self.reports("k.cu", TRANSPOSE.encode())
        self.assertIn("tile[31][0]", plain[0])
        windows = b"\xef\xbb\xbf" + TRANSPOSE.replace("\n", "\r\n").encode()
        for name, content in (("mes données/k.cu", windows), ("k.cu", TRANSPOSE.encode("latin-1"))):
            for ours, theirs in zip(self.reports(name, content), plain, strict=True):
                self.assertTrue(ours == theirs, ours[:3000])
