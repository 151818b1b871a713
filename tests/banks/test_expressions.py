"""`warpgrind banks EXPRESSION`: the language, the answers, the pictures and bad input."""

import json
import re
import shlex
from xml.etree import ElementTree

from support.command import ROOT, CommandTest

COLUMN_READ = ("--block", "32,8", "float t[32][48]; t[threadIdx.x][threadIdx.y]")


class BanksTest(CommandTest):
    def text(self, *arguments, **options):
        return self.warpgrind("banks", *arguments, **options).stdout

    def words(self, *arguments):
        return " ".join(self.text(*arguments).split())

    def answer(self, *arguments):
        return json.loads(self.text("--json", *arguments))

    def offsets(self, *arguments, request=0):
        return self.answer(*arguments)["warps"][request]["offsets"]


class Language(BanksTest):
    def test_arithmetic_is_that_of_c(self):
        for expression, expected in (
            ("1 + tid * 2 << 1 | 1", lambda t: (1 + t * 2) << 1 | 1),
            ("tid ^ tid >> 3 & 1", lambda t: t ^ (t >> 3 & 1)),
            ("-tid + 31", lambda t: 31 - t),
            ("(tid - 7) / 2 + 3", lambda t: int((t - 7) / 2) + 3),
            ("(threadIdx.x - 1) % 32", lambda t: (t - 1) % 32),
            ("tid * 2654435761u >> 27", lambda t: t * 2654435761 % 2**32 >> 27),
            ("tid ? 64 / tid : 0x10", lambda t: 64 // t if t else 16),
            ("(tid > 0 && 8 / tid >= 2) + !tid * 010", lambda t: 8 if t == 0 else int(t <= 4)),
            ("~tid & 0b111", lambda t: 7 - t % 8),
            ("(unsigned char)(tid * 9)", lambda t: t * 9 % 256),
            ("max(min(tid, 20), 5) + abs(tid - 3)", lambda t: max(min(t, 20), 5) + abs(t - 3)),
            ("__brev(tid) >> 27", lambda t: int(f"{t:05b}"[::-1], 2)),
            ("const int n = 3; int i = n * lane; s[i + sizeof(double)] // note", lambda t: 3 * t + 8),
            ("float t[99]; float *p = t + 2; *(p + tid)", lambda t: t + 2),
        ):
            with self.subTest(expression):
                self.assertEqual(self.offsets(expression), [4 * expected(t) for t in range(32)])

    def test_types_have_the_padding_of_c(self):
        for expression, first, stride, width in (
            ("struct { char c; double d; short s; } a[32]; a[tid].s", 16, 24, 2),
            ("struct __align__(16) P { float x, y, z; }; P a[32]; a[tid].y", 4, 16, 4),
            ("typedef struct { float3 p; half h[3]; } B; __shared__ B b[32]; b[tid].h[1]", 14, 20, 2),
            ("struct { int k; union { float4 v; char c[17]; } u; } a[32]; a[tid].u.v.z", 24, 48, 4),
            ("extern __shared__ unsigned long long a[]; a[tid]", 0, 8, 8),
            ("__half2 a[32]; a[tid].y", 2, 4, 2),
            ("float t[32][36]; *(float4 *)&t[tid][4]", 16, 144, 16),
            ("short t[64]; reinterpret_cast<int *>(t)[tid]", 0, 4, 4),
        ):
            with self.subTest(expression):
                self.assertEqual(self.offsets(expression), [first + stride * t for t in range(32)])
                self.assertEqual(self.answer(expression)["bytes"], width)

    def test_a_value_wider_than_its_alignment_takes_several_requests(self):
        answer = self.answer("--type", "float3", "tid")
        self.assertEqual((answer["requests"], answer["wavefronts"], answer["conflicts"]), (3, 3, 0))

    def test_every_warp_of_the_block_counts(self):
        answer = self.answer("--block", "72", "warp == 1 ? 32 * lane : tid")
        self.assertEqual([warp["ways"] for warp in answer["warps"]], [1, 32, 1])
        self.assertEqual(answer["warps"][2]["offsets"][7:9], [4 * 71, None])
        self.assertEqual(
            self.offsets("--block", "2,4,8", "threadIdx.z * blockDim.y", request=1)[::8], [64, 80, 96, 112]
        )

    def test_a_condition_turns_lanes_off(self):
        self.assertEqual(self.answer("float t[128]; if (tid < 4) t[32 * tid]")["ways"], 4)

    def test_ldmatrix_takes_rows_from_the_first_lanes(self):
        answer = self.answer("--op", "ldmatrix.x2", "half t[16][64]; &t[lane][0]")
        self.assertEqual((answer["wavefronts"], answer["conflicts"]), (16, 14))
        self.assertIn("Swizzle<3,3,3>", [remedy["cute"] for remedy in answer["advice"]])


class Answers(BanksTest):
    def test_names_of_architectures(self):
        for expected, names in (
            ("sm_86", ("sm_86", "86", "8.6", "SM_86", "compute_86", "rtx 3090", "GeForce RTX 3080 Ti")),
            ("sm_35", ("Kepler", "KEPLER", "Tesla K40")),
            ("sm_90", ("H100", "sm_90a", "hopper")),
            ("sm_120", ("12.0", "12.x", "RTX 5090")),
            ("sm_13", ("tesla", "1.3")),
        ):
            for name in names:
                self.assertEqual(self.answer("--arch", name, "tid")["arch"], expected, name)

    def test_it_says_where_the_rule_comes_from(self):
        self.assertIn("rule measured", self.words("tid"))
        self.assertIn("rule from documents", self.words("--arch", "A100", "tid"))

    def test_ways_cause_and_cure(self):
        for arguments, phrases in (
            (("2*tid",), ("2-way", "shares the factor 2", "i + i / 32")),
            (COLUMN_READ, ("16-way", "the length of a row", "pad each row by one float (+128 bytes)")),
            (("struct { float re, im; } z[64]; z[tid].re",), ("2-way", "size of the struct", "8 to 12 bytes")),
            (("--arch", "Kepler", "--bank-bytes", "8", "--words", "0,96,128"), ("2-way", "lanes 0 and 2")),
            (("--op", "atomic", "tid % 4"), ("8-way", "take turns", "no pad or swizzle helps")),
            (("--arch", "1.3", "--words", "0,0,1,1,17"), ("2 to 3 ways", "broadcasts only one word")),
            (("--arch", "Fermi", "--type", "float4", "tid"), ("2-way", "whatever their addresses")),
            (("--type", "short", "--op", "store", "tid ^ (tid >> 3)"), ("no bank conflict",)),
        ):
            printed = self.words(*arguments)
            for phrase in phrases:
                self.assertIn(phrase, printed)

    def test_each_cure_for_a_stride_works_when_typed_back(self):
        for kind, stride in (("float", 2), ("float", 24), ("double", 16), ("short", 64), ("float4", 4)):
            advice = self.answer("--type", kind, f"{stride} * tid")["advice"]
            self.assertEqual(len(advice), 2)
            for remedy in advice:
                index = re.search("`(.*)`", remedy["text"])[1]
                self.assertEqual(self.answer("--type", kind, f"int i = {stride} * tid; {index}")["conflicts"], 0)

    def test_a_sweep_shows_which_strides_are_free(self):
        answers = self.answer("--let", "stride=1..33", "stride * tid")["answers"]
        self.assertEqual([(a["let"]["stride"], a["ways"]) for a in answers], [(s, s & -s) for s in range(1, 34)])
        printed = self.words("--let", "n=32", "--let", "pad=0..3", "float t[n][n + pad]; t[tid][0]")
        self.assertIn("free: pad = 1, 3", printed)

    def test_all_generations_side_by_side(self):
        answers = self.answer("--arch", "all", "32 * tid")["answers"]
        self.assertEqual([answer["ways"] for answer in answers], [16, 32, 16, 16] + [32] * 8)
        grid = self.words("--arch", "all", "--let", "s=2..3", "s * tid")
        self.assertIn("2 2 2 1 1 2 2 2 2 2 2 2 2 3 1 1 1 2 1", grid)

    def test_json_may_go_to_a_file(self):
        self.assertIn("2-way", self.text("--json", "answer.json", "2*tid"))
        self.assertEqual(json.loads((self.folder / "answer.json").read_text()), self.answer("2*tid"))


class Pictures(BanksTest):
    def test_symbols_tell_conflict_broadcast_and_phase_apart(self):
        lines = self.text("--type", "double", "--op", "store", "--words", "0,0,2,34,4-4").splitlines()
        self.assertIn("         +0   0*  -*  2!  -!  4   -   .   .   .   .   .   .   .   .   .   .", lines)
        self.assertIn("       +128   .   .   3!  -!  .   .   .   .   .   .   .   .   .   .   .   .", lines)
        self.assertIn("A lanes 0-15; B lanes 16-31", self.words("--type", "double", "tid"))

    def test_text_fits_80_columns_and_has_colour_only_when_asked(self):
        for arguments in (COLUMN_READ, ("--arch", "1.0", "--type", "float4", "tid/2"), ("--arch", "all", "tid")):
            printed = self.text(*arguments)
            self.assertLessEqual(max(map(len, printed.splitlines())), 80)
            self.assertNotIn("\x1b", printed)
        coloured = self.text("--color", "always", "2*tid")
        self.assertIn("\x1b[", coloured)
        self.assertEqual(re.sub(r"\x1b\[[\d;]*m", "", coloured).split(), self.text("2*tid").split())

    def test_svg_is_valid_and_keeps_the_expression_as_text(self):
        self.text("--svg", "slide.svg", "tid << 1 & 63 /* </text> \x01 é */")
        labels = [node.text for node in ElementTree.parse(self.folder / "slide.svg").findall(".//{*}text")]
        self.assertIn("tid << 1 & 63 /* </text>", labels[0])
        self.assertLessEqual({f"{lane}!" for lane in range(32)}, set(labels))

    def test_svg_names_every_lane_of_a_broadcast(self):
        self.text("--svg", "slide.svg", "tid / 16")
        labels = [node.text for node in ElementTree.parse(self.folder / "slide.svg").findall(".//{*}text")]
        self.assertIn("lanes on one word: 0-15; 16-31", labels)

    def test_the_guide_shows_what_the_tool_prints(self):
        guide = (ROOT / "docs/banks.md").read_text()
        examples = re.findall(r"```\n\$ warpgrind banks (.*?)\n(.*?)```", guide, re.DOTALL)
        self.assertGreaterEqual(len(examples), 4)
        for command, shown in examples:
            self.assertEqual(self.text(*shlex.split(command)), shown)


class BadInput(BanksTest):
    def test_a_caret_marks_the_place(self):
        for *arguments, place, cause in (
            ("2*", "", "expected a value"),
            ("tid/0", "/0", "division by zero"),
            ("1 + tidd", "tidd", "did you mean `tid`"),
            ("threadidx.x", "threadidx.x", "did you mean `threadIdx`"),
            ("-tid", "-tid", "index -1 is negative"),
            ("float t[9]; t[threadIdx.x - 1]", "threadIdx.x - 1]", "index -1 is negative"),
            ("float t[16][4]; t[tid][0]", "tid][0]", "thread 16: index 16 is past the end of `t`"),
            ("float t[32]; tt[tid]", "tt[tid]", "the nearest is `t`"),
            ("float t[32][32]; t[tid]", "t[tid]", "another subscript"),
            ("float t[tid]; t[0]", "tid]; t[0]", "the same for all threads"),
            ("flaot t[32]; t[tid]", "flaot t[32]; t[tid]", "did you mean `float`"),
            ("float2 z[32]; z[tid].re", "re", "no member `re`"),
            ("float t[99]; *(float4 *)&t[tid]", "*(float4 *)&t[tid]", "misaligned"),
            ("int a[32], b[32]; a[b[tid]]", "b[tid]]", "what `b` holds is not known"),
            ("tid << 32", "<< 32", "shift count"),
            ("2147483647 + tid", "+ tid", "overflows"),
            ("1.5 * tid", "1.5 * tid", "not an integer"),
            ("99999999999999999999", "99999999999999999999", "more than 64 bits"),
            ("--type", "dobule", "tid", "dobule", "did you mean `double`"),
            ("--arch", "sm_91", "tid", "sm_91", "did you mean `sm_90`"),
            ("--arch", "Keplr", "tid", "Keplr", "did you mean `Kepler`"),
            ("--op", "stroe", "tid", "stroe", "did you mean `store`"),
            ("--bank-bytes", "8", "tid", "sm_90", "only Kepler"),
            ("--block", "32,33", "tid", "33", "1024 threads"),
            ("--let", "s=5..1", "s", "1", "rising"),
            ("--let", "s=0..2", "tid/s", "/s", "with s = 0"),
            ("--words", "0,x", "x", "number of a word"),
            ("--words", "0-32", "0-32", "only 32 lanes"),
        ):
            with self.subTest(arguments):
                process = self.warpgrind("banks", *arguments, status=2)
                message, line, caret = process.stderr.splitlines()
                self.assertIn(cause, message)
                self.assertEqual(line[caret.index("^") :], place)
                self.assertEqual(process.stdout, "")

    def test_nesting_has_a_limit(self):
        self.assertEqual(self.answer("(" * 64 + "tid" + ")" * 64)["ways"], 1)
        for expression in ("(" * 50000, "~" * 500 + "1", "1?1:" * 200 + "1", "int a" + "[1]" * 200 + "; 0"):
            self.assertIn("depth of 64", self.warpgrind("banks", expression, status=2).stderr)

    def test_options_that_do_not_go_together(self):
        for arguments in (
            (),
            ("2", "*", "tid"),
            ("--words", "0", "tid"),
            ("--arch", "all", "--svg", "a.svg", "tid"),
            ("--arch", "Volta", "--op", "ldmatrix", "8 * tid"),
            ("--svg", "missing/a.svg", "tid"),
            ("--table", "missing.tsv"),
        ):
            self.assertIn("error: ", self.warpgrind("banks", *arguments, status=2).stderr)
