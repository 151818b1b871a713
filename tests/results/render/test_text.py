"""The text report, and the merging, loading and saving behind `warpgrind report`."""

import contextlib
import json
import os
import pty
import subprocess
import termios

from records import SOURCE, RecordTest, kernel, race, run
from support.command import WARPGRIND, Json


class Text(RecordTest):
    def text(self, record: Json, *options: str, status: int = 0) -> str:
        process = self.warpgrind("report", *options, self.save(record), status=status)
        self.assertEqual(process.stdout, "")
        return process.stderr

    def on_terminal(self, columns: int, **environment: str) -> str:
        ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (24, columns))
        command = [WARPGRIND, "report", self.save(run())]
        variables = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **environment}
        with subprocess.Popen(command, stderr=theirs, env=variables), open(ours, "rb", buffering=0) as screen:
            os.close(theirs)
            shown = b""
            with contextlib.suppress(OSError):  # the end of a terminal's output
                while chunk := screen.read(4096):
                    shown += chunk
        return shown.decode()

    def test_a_conflict_is_worded_as_in_the_style_guide(self) -> None:
        text = self.text(run())
        self.assertRegex(text, r"flip\(int\*\) +1 +64 +1,056 +992 +94%\n")
        self.assertIn(
            "warning[bank-conflict]: 32-way conflict reading `tile` in flip(int*)\n"
            " --> flip.cu:5:3\n"
            "  |\n"
            "5 |   out[1] = tile[threadIdx.x][threadIdx.y];\n"
            "  |\n"
            "  = 1,024 wavefronts where 32 would do: 992 conflicts, 94% of this kernel's shared-memory time\n"
            "  = warp 0 reads tile[0][0], tile[1][0] ... tile[31][0]: 128 bytes apart, all in bank 0\n",
            text,
        )
        self.assertIn("= help: pad", text)

    def test_only_the_lanes_that_collide_are_named(self) -> None:
        text = self.text(run([kernel(ways=2)]))
        self.assertIn("lanes 0, 16 of warp 0 read tile[0][0], tile[1][0]: 128 bytes apart, both in bank 0", text)

    def test_joined_accesses_are_explained(self) -> None:
        joined = kernel()
        joined["sites"][1]["written_bytes"] = 2
        self.assertIn("the assembler joins 2-byte accesses into one of 4 bytes", self.text(run([joined])))

    def test_errors_come_first_with_their_elements_named(self) -> None:
        text = self.text(run(findings=[race()]), status=1)
        self.assertIn("94%  1 error\n", text)
        self.assertLess(text.index("error[race]"), text.index("warning[bank-conflict]"))
        self.assertIn("= out[0];\n  |   - thread (0,1) writes tile[1][0]\n", text)
        self.assertIn("  |   ^ thread (1,0) reads tile[1][0]\n", text)

    def test_a_long_chain_of_library_code_keeps_its_ends(self) -> None:
        deep = race()
        deep["locations"][0]["inlined"] = [{"file": "library.h", "line": line} for line in range(1, 8)]
        self.assertRegex(self.text(run(findings=[deep]), status=1), r"through library.h:7\n +\| +\.\.\. library.h:1\n")
        self.assertEqual(self.text(run(findings=[deep]), "--all", status=1).count("library.h"), 7)

    def test_exit_status(self) -> None:
        stopped, refused = ({"kind": kind, "message": "it ended"} for kind in ("stopped", "refused"))
        self.text(run(), "--fail-on", "warning", status=1)
        self.text(run([kernel(ways=1)]), "--fail-on", "warning", status=0)
        self.assertIn("exit status 3", self.text(run(program_exit=3), status=1))
        self.assertIn("incomplete", self.text(run(remarks=[stopped]), status=1))
        self.assertIn("error: it ended", self.text(run(findings=[race()], remarks=[refused]), status=2))

    def test_what_was_not_checked_is_said(self) -> None:
        partial = kernel() | {"blocks": 100, "checked_blocks": 4, "counted_blocks": 4, "skipped_blocks": 90}
        partial["accesses"] = [{"file": "flip.cu", "line": 4, "op": "store", "ran": False}]
        partial["sites"][1]["exact"] = False
        text = self.text(run([partial], checks={"race": False}))
        for phrase in (
            "sampled, not exact",
            "sampled: counted in 4 of 100 blocks",
            "(4 of 100 blocks), for bank conflicts, alignment",
            "the race check was turned off",
            "6 of 100 blocks were not checked",
            "90 of 100 blocks did not run",
            "flip.cu:4: this shared store never ran",
            "not exact:   flip.cu:5: counted as the PTX is written",
            "races and unwritten bytes in global memory, which the release that made this report did not check",
        ):
            self.assertIn(phrase, text)

    def test_the_memory_that_was_checked_is_said(self) -> None:
        self.assertIn("in shared, global and local memory, and between streams", self.text(run()))
        text = self.text(run(checks={"global": False, "uncoalesced": True}))
        self.assertNotIn("between streams", text)
        self.assertIn("not checked: races and unwritten bytes in global memory and streams", text)

    def test_a_run_without_kernels_is_never_called_clean(self) -> None:
        text = self.text(run([]))
        self.assertIn("no kernel was launched", text)
        self.assertNotIn("0 errors", text)

    def test_many_findings_are_abridged_unless_all_are_asked_for(self) -> None:
        many = run([kernel(f"k{number}") for number in range(100)])
        self.assertIn("and 80 more kernels", self.text(many))
        self.assertLess(self.text(many).count("\n"), 200)
        self.assertEqual(self.text(many, "--all").count("would do"), 100)

    def test_control_characters_never_reach_the_terminal(self) -> None:
        hostile = "\x1b]0;x\x07\x9b\u202e\x08"
        named = kernel(file=f"a{hostile}\n.cu") | {"name": f"flip{hostile}\n()"}
        named["variables"][0]["name"] = f"tile{hostile}"
        sources = {f"a{hostile}\n.cu": SOURCE.replace("out[1]", f"/* {hostile} */")}
        text = self.text(run([named], sources=sources, remarks=[{"kind": "note", "message": hostile}]))
        self.assertFalse(set(text) & set(hostile) - set("]0;x"))
        self.assertIn(r"/* \x1b]0;x\x07\x9b\u202e\x08 */", text)

    def test_a_terminal_gets_colour_and_its_width(self) -> None:
        self.assertIn("\x1b[1;33mwarning[bank-conflict]\x1b[0m", self.on_terminal(80))
        plain = self.on_terminal(80, NO_COLOR="1")
        self.assertNotIn("\x1b", plain)
        self.assertLessEqual(max(map(len, plain.splitlines())), 80)
        self.assertNotIn("\x1b", self.text(run()))


class Merging(RecordTest):
    def test_counts_add_up_and_one_cause_stays_one_finding(self) -> None:
        first = self.save(run(findings=[race(launch=7, thread=2)]), "a.json")
        second = self.save(run([kernel(), kernel("other")], findings=[race(launch=3, thread=5)]), "b.json")
        _, merged = self.report("report", first, second, status=1)
        self.assertEqual(
            [(k["name"], k["launches"]) for k in merged["kernels"]], [("flip(int*)", 2), ("other(int*)", 1)]
        )
        self.assertEqual([site["conflicts"] for site in merged["kernels"][0]["sites"]], [0, 1984])
        self.assertEqual([(f["kind"], f["count"]) for f in merged["findings"]],
                         [("race", 1984), ("bank-conflict", 64), ("bank-conflict", 32)])  # fmt: skip
        self.assertIn("tile[5][0]", merged["findings"][0]["locations"][0]["label"])
        self.assertEqual(self.report("report", second, first, status=1)[1], merged)

    def test_a_saved_report_reads_back_as_it_was(self) -> None:
        once = self.finished(run(findings=[race()]), "once.json")
        self.warpgrind("report", "--json", "twice.json", once, status=1)
        self.assertEqual((self.folder / "twice.json").read_bytes(), once.read_bytes())

    def test_an_access_is_unchecked_only_if_no_run_reached_it(self) -> None:
        for ran in (False, True):
            reaching = kernel() | {"accesses": [{"file": "flip.cu", "line": 4, "op": "store", "ran": ran}]}
            self.save(run([reaching]), f"runs/{ran}.json")
        self.assertEqual(
            [gap["reason"] for gap in self.report("report", "runs/False.json")[1]["unchecked"]], ["never-ran"]
        )
        self.assertEqual(self.report("report", "runs")[1]["unchecked"], [])

    def test_kernels_of_one_name_in_two_programs_stay_apart(self) -> None:
        other = self.save(run([kernel(file="other.cu")]), "other.json")
        self.assertEqual(len(self.report("report", self.save(run()), other)[1]["kernels"]), 2)

    def test_files_beneath_the_current_folder_become_relative(self) -> None:
        inside, outside = str(self.folder / "flip.cu"), f"{self.folder}-other/flip.cu"
        _, report = self.report("report", self.save(run([kernel(file=inside), kernel("far", file=outside)])))
        self.assertEqual({k["sites"][0]["file"] for k in report["kernels"]}, {"flip.cu", outside})

    def test_the_promised_fields_alone_are_enough(self) -> None:
        fields = ("file", "line", "variable", "op", "bytes", "requests", "wavefronts", "conflicts", "exact")
        sites = [{name: site[name] for name in fields} for site in kernel()["sites"]]
        bare = run(
            [{"name": "flip(int*)", "symbol": "_Z4flipPi", "launches": 1, "seconds": 1, "sites": sites}], sources={}
        )
        process = self.warpgrind("report", "--html", "page.html", "--sarif", "out.sarif", self.save(bare))
        self.assertIn("992 conflicts", process.stderr)


class BadInput(RecordTest):
    def refused(self, content: str | bytes, phrase: str) -> None:
        self.write("bad report.json", content)
        process = self.warpgrind("report", "bad report.json", status=2)
        self.assertRegex(process.stderr, f"^warpgrind: error: bad report.json.*{phrase}")

    def test_damaged_and_newer_reports_are_refused_by_name(self) -> None:
        whole = json.dumps(run())
        self.refused("", "damaged")
        self.refused(whole[: len(whole) // 2], "damaged")
        self.refused("[" * 1_000_000, "damaged")
        self.refused(b"\xff\xfe", "damaged")
        self.refused("[]", "not a Warpgrind report")
        self.refused(json.dumps(run(format=2)), "format 2 is newer")
        self.refused(json.dumps(run(arch="sm_91")), "`arch`")
        self.refused(whole.replace('"conflicts": 992', '"conflicts": -1'), "`conflicts`")
        self.refused(whole.replace('"variable_index": 0', '"variable_index": 1'), "`variable_index`")
        self.refused(whole.replace("[32, 32]", "[32, 0]"), "`dimensions`")
        self.refused(json.dumps(run([], [race()])), "`kernel`")

    def test_generations_are_not_mixed(self) -> None:
        process = self.warpgrind("report", self.save(run()), self.save(run(arch="sm_13"), "old.json"), status=2)
        self.assertIn("old.json: costs for sm_13 cannot be merged with costs for sm_90", process.stderr)

    def test_an_unwritable_path_is_refused_before_anything_is_read(self) -> None:
        for option, path in (
            ("--json", "no/such.json"),
            ("--html", "."),
            ("--sarif", "/proc/out.sarif"),
            ("--json", ""),
        ):
            self.assertIn(
                f"cannot write {path}:", self.warpgrind("report", option, path, "absent.json", status=2).stderr
            )
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_a_forgotten_path_does_not_cost_a_run_or_a_program(self) -> None:
        saved, program = self.finished(run(), "a.json"), self.write("app", b"\x7fELF\x02")
        before = saved.read_bytes()
        for option, path, kind in (("--html", saved, "run"), ("--sarif", saved, "run"), ("--json", program, "program")):
            self.assertRegex(self.warpgrind("report", option, path, saved, status=2).stderr, f"looks like a .*{kind}")
        self.assertEqual((saved.read_bytes(), program.read_bytes()), (before, b"\x7fELF\x02"))
        self.assertIn("their own", self.warpgrind("report", "--json", "x", "--html", "x", saved, status=2).stderr)
        self.warpgrind("report", "--json", saved, saved)

    def test_a_forgotten_path_does_not_cost_the_source(self) -> None:
        source = self.write("flip.cu", SOURCE)
        self.warpgrind("report", "--json", source, self.save(run()), status=2)
        self.assertEqual(source.read_text(), SOURCE)
