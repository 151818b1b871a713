"""Races between operations and with the host, and the host's use of device pointers."""

from pathlib import Path

from common import PROGRAMS
from support.command import NVCC_FLAGS, CommandTest, Json, Process, compiled

SOURCE = PROGRAMS / "races.cu"

# Each scene's headline, and words of its cure.
RACES = {
    "fill_then_copy": (
        "race between cudaMemsetAsync and cudaMemcpyAsync",
        "cudaStreamWaitEvent in non-blocking stream 2",
    ),
    "columns": ("race between cudaMemset2DAsync and cudaMemset2DAsync", "record an event in stream 1"),
    "pageable_copy": ("race between cudaMemcpy and cudaMemcpyAsync", "record an event in the default stream"),
    "early_use": ("race between cudaMallocAsync and cudaMemsetAsync", "after cudaMallocAsync"),
    "early_free": ("race between cudaMemcpyAsync and cudaFreeAsync", "before cudaFreeAsync"),
    "branches": ("race between cudaGraphAddMemsetNode and cudaGraphAddMemcpyNode1D", "add an edge"),
    "in_a_loop": ("race between cudaMemsetAsync and cudaMemcpyAsync", "cudaStreamWaitEvent"),
    "reads_target": ("the host reads the target of cudaMemcpyAsync", "cudaStreamSynchronize on stream 1"),
    "changes_source": ("the host changes the source of cudaMemcpyAsync", "cudaStreamSynchronize on stream 1"),
    "shared_page": ("the host reads the target of cudaMemcpyAsync", "cudaStreamSynchronize on non-blocking stream 2"),
    "saves_target": ("the host reads the target of cudaMemcpyAsync", "cudaStreamSynchronize"),
    "loads_source": ("the host changes the source of cudaMemcpyAsync", "cudaStreamSynchronize"),
    "registered": ("the host reads the target of cudaMemcpyAsync", "cudaStreamSynchronize"),
    "other_thread": ("the host reads the target of cudaMemsetAsync", "cudaStreamSynchronize"),
    "two_kernels": ("race with `produce` of another stream", "after `produce`"),
    "stripes": ("race with `stripe` of another stream", "cudaStreamWaitEvent"),
    "kernel_then_copy": ("race with cudaMemcpyAsync of another stream", "record an event in the default stream"),
    "counter_cleared": ("race with cudaMemsetAsync of another stream", "before `count`"),
    "captured": ("race with `produce` of another branch of the graph", "make `consume` depend on `produce`"),
    "repeated": ("race with `produce` of another stream", "cudaStreamWaitEvent"),
    "result_on_host": ("the host reads, without waiting, what is written", "on the default stream"),
    "sum_on_host": ("the host reads, without waiting, what is written", "after `count`"),
    "input_changed": ("the host changes, without waiting, what is read", "on stream 1"),
    "behind_long_kernel": ("the host reads the target of cudaMemcpyAsync", "cudaStreamSynchronize"),
    "no_fence": ("race with `post_unfenced`", "__threadfence()"),
}


def marked_lines(scene: str) -> set[int]:
    lines = enumerate(SOURCE.read_text().splitlines(), 1)
    return {number for number, line in lines if "// " in line and scene in line.partition("// ")[2].split(", ")}


def lines_of(finding: Json) -> set[int]:
    return {place["line"] for place in finding["locations"] if Path(place["file"]).name == SOURCE.name}


def faults(report: Json) -> list[Json]:
    return [finding for finding in report["findings"] if finding["severity"] != "note"]


class Races(CommandTest):
    def scene(self, *arguments: str, status: int, options: tuple[str, ...] = ()) -> tuple[Process, Json]:
        program = compiled(SOURCE, flags=(*NVCC_FLAGS, "-g"), name="races")
        return self.report("run", *options, program, "--", *arguments, status=status)

    def test_one_finding_names_both_lines_and_the_wait_that_cures_it(self) -> None:
        for scene, (headline, cure) in RACES.items():
            with self.subTest(scene):
                racing, report = self.scene(scene, status=1)
                self.assertEqual(len(faults(report)), 1, racing.stderr)
                (finding,) = faults(report)
                self.assertEqual((finding["kind"], finding["space"]), ("race", "global"))
                self.assertEqual(lines_of(finding), marked_lines(scene), racing.stderr)
                self.assertIn(headline, finding["message"])
                self.assertIn(cure, finding["help"])
                cured, report = self.scene(scene, "wait", status=0)
                self.assertEqual(faults(report), [])
                self.assertEqual("races between operations" in cured.stderr, scene == "no_fence")
                self.assertEqual(racing.stdout, cured.stdout)

    def test_writing_the_same_values_is_a_warning(self) -> None:
        for scene in "same_value", "same_launch":
            _, report = self.scene(scene, status=0)
            found = [(finding["severity"], lines_of(finding)) for finding in faults(report)]
            self.assertEqual(found, [("warning", marked_lines(scene))])

    def test_other_means_of_order_are_not_accused(self) -> None:
        for scene, printed, unchecked in [
            ("host_function", "1\n", "a flag or a host function may order"),
            ("waiter_first", "", "a flag or a host function may order"),
            ("flag_by_copy", "", "a flag or a host function may order"),
            ("host_polls", "5\n", ""),
            ("atomics", "", ""),
            ("programmatic_event", "", ""),
            ("round_trips", "2\n", ""),
            ("own_handler", "0\n", "the program took over SIGSEGV"),
        ]:
            with self.subTest(scene):
                run, report = self.scene(scene, status=0)
                self.assertEqual((run.stdout, faults(report)), (printed, []))
                self.assertIn(unchecked, " ".join(run.stderr.split()))

    def test_a_wait_that_fails_is_still_a_wait(self) -> None:
        run, report = self.scene("after_failure", status=1)
        self.assertEqual((run.stdout, faults(report)), ("0\n", []))

    def test_a_device_pointer_on_the_host_is_a_finding_at_its_line(self) -> None:
        for scene, verb, label in [
            ("reads_device", "reads", "byte 8 of a device allocation of 16,384 bytes"),
            ("writes_device", "writes", "of a device allocation"),
            ("reads_variable", "reads", "byte 0 of `variable`"),
        ]:
            with self.subTest(scene):
                run, report = self.scene(scene, status=1)
                (finding,) = faults(report)
                self.assertEqual(finding["message"], f"the host {verb} through a device pointer")
                self.assertEqual(lines_of(finding), marked_lines(scene))
                self.assertIn(label, finding["locations"][0]["label"])
                self.assertIn("SIGSEGV", run.stderr)

    def test_the_option_leaves_all_of_it_out(self) -> None:
        for scene in ["fill_then_copy", "reads_target", "reads_device"]:
            with self.subTest(scene):
                _, report = self.scene(scene, status=0, options=("--no-check", "global"))
                self.assertEqual(faults(report), [])
