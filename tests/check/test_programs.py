"""Right and wrong kernels, as people write them, get exactly the findings that their lines are marked with."""

import re
from pathlib import Path

from support.command import CASES, NVCC_FLAGS, CommandTest, Json, case_arguments, compiled, without_notes

PROGRAMS = Path(__file__).parent / "programs"
DEBUG_FLAGS = (*(flag for flag in NVCC_FLAGS if flag != "-lineinfo"), "-G")


def marks(source: Path) -> set[tuple[int, str, str]]:
    return {
        (number, found[1], found[2] or "error")
        for number, line in enumerate(source.read_text().splitlines(), 1)
        if (found := re.search(r"// expect: ([a-z-]+) ?(warning)?", line))
    }


def is_named_once(finding: Json) -> bool:
    """Where an unwritten value comes to matter, or where skipping threads go on to, is only part of the example."""
    return bool(finding["kind"] == "uninitialized" or finding.get("cause") in ("skipped", "mbarrier-reused"))


def named(report: Json) -> set[tuple[int, str, str]]:
    return {
        (place["line"], finding["kind"], finding["severity"])
        for finding in without_notes(report)
        for place in finding["locations"][: 1 if is_named_once(finding) else None]
    }


class ProgramTest(CommandTest):
    def run_cases(
        self, name: str, *cases: str, flags: tuple[str, ...] = NVCC_FLAGS, threads: int = 2, plain: str = ""
    ) -> tuple[str, Json]:
        program = compiled(PROGRAMS / name, flags=flags)
        options = ("--no-check", "bank-conflict,uncoalesced", "--threads", str(threads))
        process, report = self.report(
            "run", *options, program, "--", *cases, status=None, env={"WARPGRIND_PLAIN": plain}
        )
        self.assertIn(process.returncode, (0, 1), process.stderr)
        return " ".join(process.stderr.split()), report


class Marks(ProgramTest):
    maxDiff = None

    def check(self, name: str, flags: tuple[str, ...] = NVCC_FLAGS) -> None:
        _, report = self.run_cases(name, flags=flags)
        source = PROGRAMS / name
        self.assertEqual(len(report["kernels"]), len(re.findall(r"^\w*CASE\(", source.read_text(), re.M)))
        self.assertEqual(
            {Path(place["file"]).name for one in without_notes(report) for place in one["locations"]}, {name}
        )
        self.assertEqual(named(report), marks(source))

    def test_races(self) -> None:
        self.check("races.cu")

    def test_races_in_a_debug_build(self) -> None:
        self.check("races.cu", DEBUG_FLAGS)

    def test_global_memory(self) -> None:
        self.check("global.cu")

    def test_global_memory_in_a_debug_build(self) -> None:
        """There an atomic is a call that returns its result, so what becomes of that is not seen."""
        _, report = self.run_cases("global.cu", flags=DEBUG_FLAGS)
        cases = ("flag_that_nobody_reads", "count_read_by_the_highest_thread", "count_cleared_by_the_highest_thread")
        _, unseen = self.run_cases("global.cu", *cases)
        self.assertEqual(named(report) | named(unseen), marks(PROGRAMS / "global.cu"))

    def test_faults(self) -> None:
        self.check("faults.cu")

    def test_overruns_inside_variables(self) -> None:
        self.check("parts.cu")

    def test_overruns_inside_variables_in_a_debug_build(self) -> None:
        """A helper is then not inlined, so some overruns cannot be told from its other calls. None is invented."""
        found = named(self.run_cases("parts.cu", flags=DEBUG_FLAGS)[1])
        self.assertLessEqual(found, marks(PROGRAMS / "parts.cu"))
        self.assertGreater(len(found), len(marks(PROGRAMS / "parts.cu")) / 2)

    def test_undefined_uses(self) -> None:
        self.check("undefined.cu")

    def test_dropped_values(self) -> None:
        self.check("dropped.cu")

    def test_dropped_values_in_a_debug_build(self) -> None:
        self.check("dropped.cu", DEBUG_FLAGS)

    def test_libraries(self) -> None:
        self.check("libraries.cu")

    def test_pipelines(self) -> None:
        self.check("pipelines.cu")


class Wording(ProgramTest):
    """Each of these kernels has one cause, so one finding, which must say the right thing."""

    def expect(self, name: str, case: str, *phrases: str) -> None:
        """`{code}` in a phrase stands for the number of the kernel's first line that holds that code."""
        lines = (PROGRAMS / name).read_text().splitlines()
        start = next(number for number, line in enumerate(lines) if f"CASE({case}," in line)

        def line_of(code: re.Match[str]) -> str:
            return str(next(number + 1 for number in range(start, len(lines)) if code[1] in lines[number]))

        for plain in ("", "all"):
            with self.subTest(case, plain=plain):
                text, report = self.run_cases(name, case, plain=plain)
                self.assertEqual(len(without_notes(report)), 1, text)
                for phrase in phrases:
                    self.assertIn(re.sub(r"\{(.*?)\}", line_of, phrase), text)

    def test_cures_between_blocks(self) -> None:
        for case, phrase in {
            "index_without_block": "check that the index depends on `blockIdx`",
            "sum_on_two_lines": "make the update atomic",
            "stencil_in_place": "thread 0 of block 1 reads out[32]",
            "exchange_without_barrier": "put `__syncthreads()` between line {out[me] =} and line {out[1024}",
            "last_block_does_not_acquire": "this thread has not acquired it",
            "fence_of_the_block_only": "does not reach other blocks: make it `__threadfence()`",
            "counted_before_the_others_have_written": "put `__syncthreads()` before it sets the flag",
            "bulk_store_has_only_read_its_source": "not `.read`",
        }.items():
            self.expect("global.cu", case, phrase)

    def test_a_barrier_is_missing_after_the_wait(self) -> None:
        """That shows once thread 0 has had its turn, so the blocks run one after the other."""
        text, _ = self.run_cases("global.cu", "turns_without_a_barrier_after_the_wait", threads=1)
        self.assertIn("help: thread 0 has waited for the other block", text)

    def test_lost_updates(self) -> None:
        for case in ("count_by_increment", "count_on_two_lines", "greatest_by_comparing", "volatile_count"):
            self.expect("races.cu", case, "updates are lost", "a race, not a bank conflict", "`atomicAdd`")

    def test_where_the_barrier_goes(self) -> None:
        self.expect("races.cu", "last_thread_tells_the_rest", "between line {news = in} and line {= news}")
        self.expect("races.cu", "tile_refilled_too_early", "after line {= s[127} and before line {s[t] =} runs again")
        self.expect("races.cu", "helper_called_twice", "between line {first =} and line {second =}")
        self.expect("races.cu", "scan_in_place", "read into a local variable")
        self.expect(
            "races.cu", "shuffle_orders_nothing", "`__syncwarp()`", "thread 0 writes s[0]", "thread 1 reads s[0]"
        )
        self.expect("races.cu", "two_dynamic_arrays", "`keys` and `values` are the same memory")

    def test_hand_offs(self) -> None:
        self.expect("libraries.cu", "relaxed_flag", "a flag or a lock orders other data only with")
        self.expect("libraries.cu", "barrier_before_the_wait", "a wait by its own thread, then a barrier")
        self.expect("libraries.cu", "parity_never_flips", "the parity to wait for flips")

    def test_the_cure_names_what_is_too_weak(self) -> None:
        for case, *phrases in (
            ("wait_leaves_two_groups", "the wait at line {wait_prior}", "lower its count from 2 to 1"),
            ("wait_with_no_commit", "the wait at line {wait_prior} covers only committed groups"),
            ("relaxed_wait", "the `.relaxed` wait at line {RELAXED_WAIT} acquires nothing"),
            ("no_init_fence", "the `.relaxed` arrival at line {arrive.relaxed}", "put `fence.mbarrier_init"),
            ("barrier_counts_one_warp", "the barrier at line {bar.sync} opens once 32 threads"),
        ):
            self.expect("pipelines.cu", case, *phrases)
        self.expect("libraries.cu", "barrier_before_the_wait", "the wait at line {wait_prior} tells only the thread")
        self.expect("libraries.cu", "parity_never_flips", "the wait at line {try_wait} passes before")
        self.expect("races.cu", "syncwarp_across_warps", "the `__syncwarp()` at line {__syncwarp} is too weak")

    def test_lifetimes(self) -> None:
        self.expect(
            "pipelines.cu", "arrival_that_nobody_awaits", "an arrival at another block's `empty` may come after"
        )
        self.expect("pipelines.cu", "load_that_nobody_awaits", "may go on after the block has ended")
        self.expect("pipelines.cu", "load_over_zeros", "overwrites `s` with no proxy fence after the store")

    def test_alignment(self) -> None:
        self.expect("faults.cu", "odd_index_under_a_cast", "16 bytes at s[1]", "an odd index")
        self.expect("faults.cu", "padded_row_under_a_vector", "at tile[1][8]", "has 132 bytes", "36 elements")
        self.expect("faults.cu", "pool_after_a_byte", "alignment of only 1", "`__align__(8)`")
        self.expect("faults.cu", "vectors_of_plain_floats", "only by luck", "`__align__(16)`")

    def test_bounds(self) -> None:
        self.expect("faults.cu", "overrun_onto_a_busy_neighbour", "thread 64 writes small[64]", "lands in `large`")
        self.expect("faults.cu", "overrun_onto_unwritten_bytes", "thread 96 reads s[100]")
        self.expect("faults.cu", "size_in_elements", "128 looks like a count of elements")
        self.expect("faults.cu", "size_one_short", "gives 508 bytes", "uses 512")
        self.expect("faults.cu", "size_forgotten", "<<<grid, block, 512>>>")
        self.expect("faults.cu", "read_after_free", "after it was freed")
        self.expect("libraries.cu", "rank_past_the_cluster", "of block rank 2, in a cluster of 2")

    def test_unwritten_bytes(self) -> None:
        self.expect("faults.cu", "unwritten_value_decides_a_branch", "thread 0 reads s[63]", "decides a branch")
        self.expect("faults.cu", "unwritten_value_is_an_index", "decides an address")
        self.expect("faults.cu", "unwritten_member_is_copied_out", "thread 59 reads s[4].index")
        self.expect("faults.cu", "sums_never_cleared", "give `sums` a starting value")

    def test_barriers(self) -> None:
        self.expect("faults.cu", "barrier_in_a_call", "different `__syncthreads()` calls", "came through this call")
        self.expect("faults.cu", "shuffle_with_too_small_a_mask", "is lane 16, and passes the mask 0x0000ffff")
        self.expect("faults.cu", "full_mask_in_a_condition", "deadlock", "every live lane that its mask names")


class Cures(CommandTest):
    def expect(self, case: str, *phrases: str, severity: str = "error") -> str:
        process, report = self.report("run", *case_arguments(CASES / "ordering" / case), status=None)
        self.assertEqual({one["severity"] for one in report["findings"] if one["kind"] == "race"}, {severity})
        text = " ".join(process.stderr.split())
        for phrase in phrases:
            self.assertIn(phrase, text)
        return text

    def test_the_widest_launch_decides(self) -> None:
        self.assertNotIn("in one warp", self.expect("race_cure_too_weak.cu", "put `__syncthreads()` between"))

    def test_what_is_too_weak_is_named(self) -> None:
        self.expect("race_bulk_wait_leaves_newest_group.cu", "the wait at line 22", "lower its count from 1 to 0")
        self.expect("race_cluster_relaxed_arrive.cu", "the `.relaxed` arrival at line 11 releases nothing")
        self.expect("race_mbarrier_parity_from_loop.cu", "the wait at line 20 passes before")
        self.expect("race_init_fence_orders_only_init.cu", "releases `mbarrier.init` and nothing else")

    def test_lanes_of_one_warp(self) -> None:
        self.expect("race_store_then_ldmatrix.cu", "`.sync.aligned` only makes the lanes run the instruction together")
        self.expect("race_read_shuffle_write.cu", "passes through a shuffle", "`__syncwarp()`", severity="warning")


def causes(report: Json) -> list[tuple[str, str, int, str]]:
    return sorted((one["fingerprint"], one["severity"], one["count"], one["message"]) for one in report["findings"])


class Repeatability(ProgramTest):
    maxDiff = None

    def test_findings_are_the_same_for_any_number_of_threads(self) -> None:
        for name in ("races.cu", "faults.cu", "libraries.cu"):
            with self.subTest(name):
                one, many = (self.run_cases(name, threads=threads)[1]["findings"] for threads in (1, 5))
                self.assertEqual(one, many)

    def test_the_reference_versions_find_the_same(self) -> None:
        """A finding may name other threads as its example."""
        for name in ("races.cu", "faults.cu", "libraries.cu"):
            fast = self.run_cases(name)[1]
            for plain in ("memo", "all"):
                with self.subTest(name, plain=plain):
                    self.assertEqual(causes(self.run_cases(name, plain=plain)[1]), causes(fast))
