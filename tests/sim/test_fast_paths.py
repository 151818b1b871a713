"""Whole programs give the same output and the same record with the fast paths on and off."""

import itertools
from pathlib import Path

from support.command import ALL_PLAIN, CASES, ROOT, CommandTest, case_arguments, compiled

# Without groups, warps take turns in another order, so waits and races go another way.
IN_THE_SAME_ORDER = ALL_PLAIN.replace("groups,", "")
LEVELS = ("avx512", "avx2", "portable")
# Large enough that the sample of patterns overflows, and that memos give up.
IRREGULAR = {"histogram": 524288, "bitonic": 16384, "scan": 8192, "stencil": 64, "sparse": 8192}

WIDE = {"frontier": 8192, "cipher": 1024, "radix": 1024, "diagonals": 4, "fft": 2048, "convolve": 48, "softmax": 4}
WIDE |= {"attention": 128, "quantised": 4, "tiled": 64, "diffuse": 32, "mandelbrot": 32}
# With enough blocks that tapes are made unasked.
TAPED = {"murmur": 65536, "diagonals": 160, "fft": 65536, "convolve": 208, "layernorm": 160, "gelu": 65536}
TAPED |= {"quantised": 160, "diffuse": 192, "kmeans": 65536, "scan": 131072, "stencil": 208}


class FastPaths(CommandTest):
    maxDiff = None

    def outcome(self, program, arguments, threads, options=(), **env):
        words = ("--threads", threads, *options, program, "--", *arguments)
        run, report = self.report("run", *words, status=None, env=env)
        self.assertIn(run.returncode, (0, 1), run.stderr)
        self.assertTrue(report["kernels"])
        for kernel in report["kernels"]:
            del kernel["seconds"]
            for site in kernel["global_sites"]:
                (site.get("worst") or {}).pop("row_step", None)  # known only where warps run together
        return run.stdout, report

    def test_cases(self):
        # How often a kernel polls while it waits for the host or for another kernel depends on timing.
        cases = [case for case in sorted(CASES.glob("*/*.cu")) if case.parent.name != "progress"]
        for case, level in zip(cases, itertools.cycle(LEVELS)):
            with self.subTest(case.stem):
                *options, program = case_arguments(case)
                plain_output, plain = self.outcome(program, [], 1, options, WARPGRIND_PLAIN=IN_THE_SAME_ORDER)
                output, fast = self.outcome(program, [], 1, options, WARPGRIND_SIMD=level, WARPGRIND_JIT="eager")
                self.assertEqual(fast["kernels"], plain["kernels"])
                self.assertEqual(*([(f["fingerprint"], f["count"]) for f in r["findings"]] for r in (fast, plain)))
                self.assertEqual(output, plain_output)

    def test_irregular_kernels(self):
        program = compiled("-O2", ROOT / "bench" / "programs" / "kernels.cu")
        for arguments in IRREGULAR.items():
            plain_output, plain = self.outcome(program, arguments, 1, WARPGRIND_PLAIN=ALL_PLAIN)
            for threads, level in enumerate(LEVELS, 1):
                with self.subTest(arguments, level=level):
                    output, fast = self.outcome(program, arguments, threads, WARPGRIND_SIMD=level)
                    self.assertEqual(output.split()[0], plain_output.split()[0])
                    self.assertEqual(fast, plain)

    def test_everyday_kernels_when_compiled(self):
        program = compiled("-O2", ROOT / "bench" / "programs" / "kernels.cu")
        for arguments in WIDE.items():
            plain_output, plain = self.outcome(program, arguments, 1, WARPGRIND_PLAIN="jit,shapes,memo")
            for level, off in itertools.product(LEVELS[:2], ("tapes", "")):
                with self.subTest(arguments, level=level, off=off):
                    env = {"WARPGRIND_SIMD": level, "WARPGRIND_JIT": "eager", "WARPGRIND_PLAIN": off}
                    output, fast = self.outcome(program, arguments, 2, **env)
                    self.assertEqual(output.split()[0], plain_output.split()[0])
                    self.assertEqual(fast, plain)

    def test_everyday_kernels_from_tapes(self):
        program = compiled("-O2", ROOT / "bench" / "programs" / "kernels.cu")
        for arguments, threads in zip(TAPED.items(), itertools.cycle((1, 2))):
            with self.subTest(arguments):
                plain_output, plain = self.outcome(program, arguments, 1, WARPGRIND_PLAIN="jit")
                output, fast = self.outcome(program, arguments, threads)
                self.assertEqual(output.split()[0], plain_output.split()[0])
                self.assertEqual(fast, plain)

    def test_loops_that_the_assembler_unrolls(self):
        program = compiled(Path(__file__).parent / "unrolled.cu")
        self.assertEqual(self.outcome(program, [], 2), self.outcome(program, [], 1, WARPGRIND_PLAIN=ALL_PLAIN))

    def test_stores_of_threads_that_the_data_chooses(self):
        program = compiled(Path(__file__).parent / "chosen_stores.cu")
        plain = self.outcome(program, [], 1, WARPGRIND_PLAIN=ALL_PLAIN)
        self.assertEqual(plain[0], "0 wrong\n")
        for level in LEVELS:
            self.assertEqual(self.outcome(program, [], 1, WARPGRIND_SIMD=level), plain)

    def test_a_late_block_that_differs(self):
        source = Path(__file__).parent / "later_blocks.cu"
        lines = enumerate(source.read_text().splitlines(), 1)
        marked = {(line.rsplit("; // ")[1], number) for number, line in lines if "; // " in line}
        for threads in (1, 3):
            _, report = self.outcome(compiled(source), [], threads)
            errors = [finding for finding in report["findings"] if finding["severity"] == "error"]
            self.assertEqual({(error["kind"], error["locations"][0]["line"]) for error in errors}, marked)
            (kernel,) = [kernel for kernel in report["kernels"] if kernel["name"].startswith("conflicts")]
            # Each block has 2 warps, and those of the odd one have a stride of 2 words.
            self.assertEqual([(site["wavefronts"], site["conflicts"]) for site in kernel["sites"]], [(1202, 2)] * 2)

    def test_a_late_block_whose_grouped_loads_differ(self):
        source = Path(__file__).parent / "later_loads.cu"
        lines = enumerate(source.read_text().splitlines(), 1)
        marked = [(line.rsplit("; // ")[1], number) for number, line in lines if "; // " in line]
        for threads, (side, overrun) in itertools.product((1, 3), (("end", marked[0]), ("start", marked[1]))):
            _, report = self.outcome(compiled(source), [side], threads, WARPGRIND_JIT="eager")
            errors = [finding for finding in report["findings"] if finding["severity"] == "error"]
            found = {(error["kind"], place["line"]) for error in errors for place in error["locations"]}
            self.assertEqual(found & set(marked), {overrun, *marked[2:]})
            self.assertEqual(len(errors), len(marked) - 1)
            (kernel,) = [kernel for kernel in report["kernels"] if kernel["name"].startswith("misaligns")]
            # 600 blocks of 2 warps make 2 loads of 4 sectors each. In the odd block they take 5.
            sectors = sum(site["sectors"] for site in kernel["global_sites"] if site["op"] == "load")
            self.assertEqual(sectors, 600 * 2 * 2 * 4 + 2 * 2)
