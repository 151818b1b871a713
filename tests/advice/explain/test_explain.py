"""`warpgrind explain`: each bad example earns its finding and no other, and each corrected one earns none."""

import textwrap

from support.command import ROOT, CommandTest, compiled

KINDS = (
    "bank-conflict",
    "race",
    "misaligned",
    "fragile-alignment",
    "out-of-bounds",
    "uninitialized",
    "barrier",
    "uncoalesced",
)
TOPICS = ROOT / "src/advice/explain/topics"
PROGRAMS = ROOT / "tests/advice/explain/examples.cu"


class Explain(CommandTest):
    def test_the_examples_behave_as_described(self):
        program = compiled(PROGRAMS)
        for kind in KINDS:
            for example, expected in (("bad", {kind}), ("corrected", set())):
                with self.subTest(kind=kind, example=example):
                    arguments = ("--fail-on", "note", program, "--", f"{kind}/{example}")
                    _, report = self.report("run", *arguments, status=1 if expected else 0)
                    self.assertEqual({finding["kind"] for finding in report["findings"]}, expected)
                    self.assertEqual(len(report["kernels"]), 1)

    def test_what_is_shown_is_what_was_run(self):
        for kind in KINDS:
            shown = self.warpgrind("explain", kind).stdout
            for example in ("bad", "corrected"):
                source = (TOPICS / kind / f"{example}.cu").read_text()
                self.assertIn(textwrap.indent(source, "    "), shown)
                self.assertEqual(self.warpgrind("explain", kind, "--example", example).stdout, source)

    def test_every_topic_is_listed_and_fits_80_columns(self):
        listed = self.warpgrind("explain").stdout
        self.assertEqual({line.split()[0] for line in listed.splitlines()}, {*KINDS, "counters", "bound"})
        for topic in (*KINDS, "counters", "bound"):
            lines = (listed + self.warpgrind("explain", topic).stdout).splitlines()
            self.assertLessEqual(max(map(len, lines)), 80, topic)

    def test_counters_answers_its_three_questions(self):
        shown = self.warpgrind("explain", "counters").stdout
        for phrase in ("994", "992", "pad of 31", "l1tex__data_bank_conflicts_pipe_lsu_mem_shared"):
            self.assertIn(phrase, shown)

    def test_an_unknown_topic_gets_the_nearest(self):
        process = self.warpgrind("explain", "uninitialised", status=2)
        self.assertIn("did you mean `uninitialized`", process.stderr)
        self.warpgrind("explain", "counters", "--example", "bad", status=2)
