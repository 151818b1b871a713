"""PyTorch's and CuPy's operators, and what the report says of tuners, of their own kernels and of what is refused."""

import json

from common import SCRIPTS, FrameworkTest, line_of, lines_of


class Scripts(FrameworkTest):
    def test_opinfo(self) -> None:
        run, report = self.run_python(SCRIPTS / "opinfo.py", status=0)
        counts = json.loads(run.stdout.splitlines()[-1])
        self.assertGreaterEqual(counts["agrees"], 660, run.stdout)
        self.assertNotIn("differs", counts, run.stdout)
        self.assertEqual(report["findings"], [])

    def test_operators_behave_as_on_a_gpu(self) -> None:
        run, report = self.run_python("-m", "pytest", "-p", "no:cacheprovider", SCRIPTS / "operators.py", status=0)
        self.assertEqual(
            [finding for finding in report["findings"] if finding["kind"] != "bank-conflict"], [], run.stderr
        )

    def test_cupy_products_and_random_numbers(self) -> None:
        run, report = self.run_python(SCRIPTS / "cupy_libraries.py", status=0)
        self.assertEqual(run.stdout.split(), ["products", "distributions", "seeds"])
        self.assertEqual(report["findings"], [], run.stderr)

    def test_faults_between_operators_and_kernels(self) -> None:
        script = SCRIPTS / "faults.py"
        run, report = self.run_python(script, status=2)
        self.assertEqual(run.stdout, "refused, and went on\n")
        found = {
            (f["kind"], line) for f in report["findings"] if f["severity"] == "error" for line in lines_of(f, script)
        }
        marks = "race", "uninitialized", "out-of-bounds"
        self.assertLessEqual({(kind, line_of(script, f"# {kind}")) for kind in marks}, found, run.stderr)
        for kernel, cure in ("count", "tl.atomic_add"), ("count_rows", "cuda.atomic.add"):
            (race, *_) = (
                f
                for f in report["findings"]
                if f["kernel"] and report["kernels"][f["kernel_index"]]["name"] == kernel and f["kind"] == "race"
            )
            self.assertIn("of `total`", race["locations"][0]["label"])
            self.assertIn(cure, race["help"])
        self.assertIn("`wait_event`", run.stderr)
        (refusal,) = (remark for remark in report["remarks"] if remark["kind"] == "refused")
        self.assertIn("aten::_convert_weight_to_int4pack", refusal["message"])
        self.assertEqual(refusal["line"], line_of(script, "# refused"))

    def test_tuning_and_default_suppressions(self) -> None:
        run, report = self.run_python(SCRIPTS / "tuned.py", status=1)
        tuned = {kernel["name"]: kernel["launches"] for kernel in report["kernels"] if kernel["symbol"] == "fill"}
        good, bad = "fill<BLOCK=64, num_warps=4, num_stages=3>", "fill<BLOCK=128, num_warps=2, num_stages=3>"
        self.assertEqual(tuned, {good: 2, bad: 1})
        (error,) = (finding for finding in report["findings"] if finding["severity"] != "note")
        self.assertEqual((error["kind"], report["kernels"][error["kernel_index"]]["name"]), ("out-of-bounds", bad))
        reasons = {finding["suppression"] for finding in report["suppressed"]}
        self.assertEqual(len(reasons), 2, reasons)
        self.assertNotIn("the same value", run.stderr)
        self.assertRegex(run.stderr, r"\d suppressed")
        self.assertIn("the same value", self.warpgrind("report", "--all", "report.json", status=1).stderr)
