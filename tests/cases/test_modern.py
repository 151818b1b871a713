"""Programs with CUB, Thrust, tensor cores, asynchronous copies and clusters."""

import json

import cases
from support.command import CASES, compiled


class ModernCases(cases.CaseTest):
    def test_findings_costs_and_output(self) -> None:
        self.check_folder(CASES / "modern")

    def test_global_wavefronts_are_reported_and_saved(self) -> None:
        case = CASES / "modern" / "cp_async_sources.cu"
        (kernel,) = json.loads(case.with_suffix(".json").read_text())["kernels"].values()
        excess = sum(site["wavefronts"] - site["ideal"] for site in kernel["sites"])
        self.warpgrind("run", "--json", "run.json", compiled(case))
        printed = self.warpgrind("report", "run.json").stderr
        self.assertRegex(printed, rf"cp\.async: +{excess} wavefronts are due to .*cp_async_sources\.cu:14")
