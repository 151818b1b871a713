"""Calls of cuBLAS and cuRAND are checked as kernels are, however the program reaches them."""

from pathlib import Path

from support.command import BUILD, CommandTest, Json, Process, compiled, toolkit_libraries, without_notes

SOURCE = Path(__file__).resolve().parent / "programs" / "faults.cu"
LIBRARIES = BUILD / "lib" / "warpgrind"


def line_of(comment: str) -> int:
    return next(number for number, line in enumerate(SOURCE.read_text().splitlines(), 1) if line.endswith(comment))


class Faults(CommandTest):
    def ask(self, topic: str, status: int = 0, **environment: str) -> tuple[Process, Json]:
        flags = f"-L{LIBRARIES}", "-lcublas", "-lcurand", "-Xcompiler=-g1", "-Xlinker=--export-dynamic"
        program = compiled(SOURCE, *flags)
        return self.report("run", program, "--", *topic.split(), status=status, env=toolkit_libraries() | environment)

    def test_each_mistake_is_found_at_its_call(self) -> None:
        kinds = {
            "unwritten_input": "uninitialized",
            "unwritten_addend": "uninitialized",
            "overrun": "out-of-bounds",
            "host_pointer": "out-of-bounds",
            "freed": "out-of-bounds",
            "other_stream": "race",
            "in_place": "race",
            "random_overrun": "out-of-bounds",
        }
        for topic, kind in kinds.items():
            with self.subTest(topic):
                run, report = self.ask(topic, status=1)
                call, comment = (
                    ("curandGenerateUniform", "numbers") if "random" in topic else ("cublasSgemm", "product")
                )
                self.assertEqual({finding["kind"] for finding in without_notes(report)}, {kind}, run.stderr)
                lines = {place["line"] for finding in without_notes(report) for place in finding["locations"]}
                self.assertIn(line_of(f"// the {comment}"), lines)
                self.assertIn(call, run.stderr)

    def test_what_a_call_does_not_read_is_no_finding(self) -> None:
        # 256 positive numbers are counted on top of a 1. Forward substitution of ones leaves only the first row.
        outputs = {"unwritten_result": "257", "unwritten_triangle": "0", "same_stream": "0", "random_input": "256"}
        for topic, output in outputs.items():
            with self.subTest(topic):
                run, report = self.ask(topic)
                self.assertEqual((run.stdout, without_notes(report)), (output + "\n", []))
                self.assertEqual("not bit-equal" in run.stderr, "random" not in topic)

    def test_batches_may_interleave_but_not_overlap(self) -> None:
        self.assertEqual(self.ask("interleaved_batches")[0].stdout, "16\n")
        run, _ = self.ask("overlapping_batches", status=1)
        self.assertIn("cublasSgemmStridedBatched writes some bytes of C more than once", run.stderr)

    def test_the_pointer_mode_and_a_bad_stream_are_named(self) -> None:
        self.assertIn("beta is not in the memory of the host", self.ask("factor_on_device", status=1)[0].stderr)
        self.assertIn("CUBLAS_STATUS_EXECUTION_FAILED: its stream gave", self.ask("destroyed_stream")[0].stderr)

    def test_calls_count_as_checked_where_no_kernel_runs(self) -> None:
        run, report = self.ask("only_vectors without_a_kernel")
        self.assertEqual(report["operations"], 3)
        self.assertIn("3 copies, memsets or library calls, and no kernel", run.stderr)

    def test_a_product_runs_again_when_that_could_change_something(self) -> None:
        for plain in "", "repeats":
            run, _ = self.ask("repeats", WARPGRIND_PLAIN=plain)
            self.assertEqual(run.stdout.split(), ["16", "64", "64", "256", "768", "256"])

    def test_halves_are_summed_as_a_kernel_sums_them(self) -> None:
        self.assertEqual(self.ask("same_bits")[0].stdout, "same\n")

    def test_a_bad_argument_is_named(self) -> None:
        run, _ = self.ask("bad_argument")
        self.assertIn(
            "cublasSgemm failed with CUBLAS_STATUS_INVALID_VALUE: lda is 15, and must be at least 16", run.stderr
        )
        self.assertIn(f"faults.cu:{line_of('// the product')}", run.stderr)

    def test_what_is_not_served_is_refused_by_name(self) -> None:
        for topic, phrase in {
            "complex": "cublasCscal",
            "complex_type": "complex numbers",
            "twister": "Mersenne",
        }.items():
            with self.subTest(topic):
                self.assertIn(phrase, self.ask(topic, status=2)[0].stderr)

    def test_openblas_is_needed_only_by_a_product(self) -> None:
        self.assertEqual(self.ask("only_vectors", WARPGRIND_OPENBLAS="absent.so")[0].stdout, "0\n")
        run, _ = self.ask("same_stream", status=2, WARPGRIND_OPENBLAS="absent.so")
        self.assertIn("`cublasSgemm` needs OpenBLAS", run.stderr)
        self.assertIn("apt install", run.stderr)

    def test_a_function_taken_from_a_handle(self) -> None:
        self.assertEqual(self.ask("by_handle")[0].stdout, "2\n")

    def test_from_source(self) -> None:
        run = self.warpgrind("run", SOURCE, "-lcublas", "-lcublasLt", "-lcurand", "--", "unwritten_result")
        self.assertEqual(run.stdout, "257\n")
