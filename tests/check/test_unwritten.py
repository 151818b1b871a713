"""Unwritten global and local memory, through kernels and copies."""

import test_programs
from support.command import CommandTest, Json, compiled
from test_programs import DEBUG_FLAGS, PROGRAMS, marks, named


class Kernels(test_programs.ProgramTest):
    maxDiff = None

    def test_marks(self) -> None:
        for plain in ("", "all"):
            with self.subTest(plain=plain):
                self.assertEqual(
                    named(self.run_cases("unwritten.cu", plain=plain)[1]), marks(PROGRAMS / "unwritten.cu")
                )

    def test_marks_in_a_debug_build(self) -> None:
        self.assertEqual(named(self.run_cases("unwritten.cu", flags=DEBUG_FLAGS)[1]), marks(PROGRAMS / "unwritten.cu"))

    def test_findings_are_the_same_for_any_number_of_threads(self) -> None:
        one, many = (self.run_cases("unwritten.cu", threads=threads)[1]["findings"] for threads in (1, 4))
        self.assertEqual(one, many)

    def test_a_count_stops_at_its_limit(self) -> None:
        for threads in (1, 3):
            text, report = self.run_cases("unwritten.cu", "in_every_block", threads=threads)
            self.assertEqual([finding["count"] for finding in report["findings"]], [256, 64])
            self.assertIn("seen 256 times or more", text)

    def test_wording(self) -> None:
        for case, space, *phrases in (
            ("added_to", "global", "thread 0 reads byte 0 of an allocation of 16384 bytes", "`cudaMemset`"),
            ("last_element_left_out", "global", "thread 0 reads byte 252 of"),
            ("one_byte_left_out", "global", "thread 0 reads byte 3 of"),
            ("counted_into", "global", "an atomic starts from an unwritten value", "seen 8 times"),
            ("counts_not_cleared", "local", "unwritten local memory", "a starting value, as in `float sums[8] = {};`"),
        ):
            with self.subTest(case):
                text, report = self.run_cases("unwritten.cu", case)
                spaces = [finding["space"] for finding in report["findings"] if finding["kind"] == "uninitialized"]
                self.assertEqual(spaces, [space], text)
                for phrase in phrases:
                    self.assertIn(phrase, text)


class Copies(CommandTest):
    def findings(self, program: str, *options: str) -> list[Json]:
        _, report = self.report("run", *options, compiled(PROGRAMS / program), status=None)
        return [finding for finding in report["findings"] if finding["severity"] == "error"]

    def test_each_unwritten_element_is_found_and_no_other(self) -> None:
        counts = {finding["kernel"]: finding["count"] for finding in self.findings("unwritten_copies.cu")}
        self.assertEqual(
            counts,
            {
                "after_a_short_copy": 1,
                "after_a_memset_of_elements": 192,
                "after_a_copy_of_fresh_memory": 3,
                "between_rows": 16,
                "after_a_tensor_copy": 16,
                "from_a_pool_again": 256,
            },
        )

    def test_blocks_that_go_unchecked_still_write(self) -> None:
        self.assertEqual(self.findings("unwritten_copies.cu", "--kernel", "all_written"), [])

    def test_what_skipped_blocks_leave_is_no_finding(self) -> None:
        self.assertEqual(self.findings("unwritten_copies.cu", "--sample-blocks", "2", "--skip-unsampled"), [])

    def test_no_check_global_leaves_other_memory_checked(self) -> None:
        self.assertEqual(
            {finding["space"] for finding in self.findings("unwritten.cu", "--no-check", "global")}, {"local", "shared"}
        )
