"""Findings that one edit would cure are one, and others stay apart."""

import json
from pathlib import Path

from support.command import CommandTest, Json, compiled

SOURCE = Path(__file__).parent / "causes.cu"
ONLY_FAULTS = ("--no-check", "bank-conflict,uncoalesced")


def lines(finding: Json) -> list[int]:
    return sorted({place["line"] for place in finding["locations"]})


def racy_program(count: int) -> str:
    steps = "".join(f"  s[t] += s[(t + {i % 63 + 1}) % 64] + {i}; __threadfence_block();\n" for i in range(count))
    return (
        "__global__ void k(int *out) {\n  __shared__ int s[64];\n  int t = threadIdx.x; s[t] = t; __syncthreads();\n"
        f"{steps}  out[t] = s[t];\n}}\n"
        "int main() { int *o; cudaMalloc(&o, 256); k<<<1, 64>>>(o); return cudaDeviceSynchronize(); }\n"
    )


class Groups(CommandTest):
    def run_case(self, name: str, *options: str | Path, status: int = 1) -> tuple[str, Json]:
        process, report = self.report("run", *ONLY_FAULTS, *options, compiled(SOURCE), "--", name, status=status)
        return " ".join(process.stderr.split()), report

    def test_instances(self) -> None:
        text, report = self.run_case("instances", "--sarif=a.sarif")
        (finding,) = report["findings"]
        names = [f"void instances<{size}>(int*)" for size in (64, 128, 256)]
        self.assertEqual([one["name"] for one in finding["instances"]], names)
        self.assertEqual((lines(finding), len(finding["fingerprints"]), finding["count"]), ([6, 7], 3, 64 + 128 + 256))
        self.assertIn("in 3 kernels: instances<64>(int*), instances<128>(int*), instances<256>(int*)", text)
        (result,) = json.loads((self.folder / "a.sarif").read_text())["runs"][0]["results"]
        self.assertEqual([one["fullyQualifiedName"] for one in result["locations"][0]["logicalLocations"]], names)
        (self.folder / "report.json").rename(self.folder / "first.json")
        self.assertEqual(self.report("report", "first.json", status=1)[1]["findings"], [finding])

    def test_instances_from_several_runs(self) -> None:
        whole = self.run_case("instances")[1]["findings"][0]
        for name in ("small", "large"):
            self.write(f"{name}.json", json.dumps(self.run_case(name)[1]))
        (merged,) = self.report("report", "small.json", "large.json", status=1)[1]["findings"]
        self.assertEqual((merged["fingerprints"], len(merged["instances"])), (whole["fingerprints"], 3))
        self.assertIn("0 new, 0 worse, 0 better, 0 gone", self.warpgrind("diff", "large.json", "report.json").stdout)

    def test_any_fingerprint_hides_it_and_a_kernel_only_its_share(self) -> None:
        for fingerprint in self.run_case("instances")[1]["findings"][0]["fingerprints"]:
            self.run_case("instances", "--suppressions", self.write("s", f"race fingerprint={fingerprint}"), status=0)
        _, report = self.run_case("instances", "--suppressions", self.write("s", 'race kernel="instances<128>"'))
        self.assertEqual([len(one["instances"]) for one in report["findings"] + report["suppressed"]], [2, 1])

    def test_a_scan_in_lock_step(self) -> None:
        (finding,) = self.run_case("scan")[1]["findings"]
        self.assertEqual((lines(finding), len(finding["fingerprints"])), ([16, 17, 18], 6))
        self.assertIn("more than one barrier: put `__syncwarp()`", finding["help"])

    def test_one_barrier_for_two_arrays(self) -> None:
        (finding,) = self.run_case("two_arrays")[1]["findings"]
        self.assertEqual(lines(finding), [24, 25, 26, 27])
        self.assertIn("between line 25 and line 26", finding["help"])

    def test_different_edits_stay_apart(self) -> None:
        findings = self.run_case("three_mistakes")[1]["findings"]
        self.assertEqual(sorted(map(lines, findings)), [[32, 33], [36, 37], [37]])

    def test_an_array_that_is_too_small(self) -> None:
        self.assertEqual(list(map(lines, self.run_case("too_small")[1]["findings"])), [[45, 47]])

    def test_global_races(self) -> None:
        (finding,) = self.run_case("in_global")[1]["findings"]
        self.assertEqual((finding["space"], lines(finding), len(finding["instances"])), ("global", [51, 53, 55], 2))

    def test_a_read_that_comes_too_early_is_only_a_race(self) -> None:
        self.assertEqual([one["kind"] for one in self.run_case("early")[1]["findings"]], ["race"])
        alone = self.run_case("early", "--no-check", "race")[1]["findings"]
        self.assertEqual([one["kind"] for one in alone], ["uninitialized"])

    def test_the_cure_does_for_every_launch(self) -> None:
        (finding,) = self.run_case("sweep")[1]["findings"]
        self.assertIn("put `__syncthreads()` between", finding["help"])

    def test_many_racy_lines_stay_small(self) -> None:
        count = 60
        self.write("k.cu", racy_program(count))
        process, report = self.report("run", *ONLY_FAULTS, "k.cu", status=1)
        (finding,) = report["findings"]
        self.assertEqual(lines(finding), list(range(4, 4 + count)))
        self.assertEqual(len(finding["fingerprints"]), count * (count + 1) // 2)
        self.assertLess(len(process.stderr.splitlines()), 80)

        (self.folder / "report.json").rename(self.folder / "before.json")
        self.write("k.cu", racy_program(count + 1))
        self.report("run", *ONLY_FAULTS, "k.cu", status=1)
        changes = self.warpgrind("diff", "before.json", "report.json", status=1).stdout
        self.assertIn("worse (it has more lines)", changes)
