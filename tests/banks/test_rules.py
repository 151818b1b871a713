"""Each generation's rule, through `banks --table`, through `run`, and through the library."""

import subprocess

from support.command import BUILD, CASES, ROOT, CommandTest, compiled

GENERATIONS = (
    ("--arch", "1.3"),
    ("--arch", "2.0"),
    ("--arch", "3.5"),
    ("--arch", "3.5", "--bank-bytes", "8"),
    ("--arch", "5.0"),
)
LANES = range(32)


def words(*numbers):
    return "ld.b32", [4 * number for number in numbers]


# What the programming guides state or imply, in the order of GENERATIONS.
WAYS = (
    (words(*LANES), (1, 1, 1, 1, 1)),
    (words(*(2 * t for t in LANES)), (2, 2, 1, 1, 2)),
    (words(*(3 * t for t in LANES)), (1, 1, 1, 2, 1)),
    (words(*(8 * t for t in LANES)), (8, 8, 4, 4, 8)),
    (words(*(32 * t for t in LANES)), (16, 32, 16, 16, 32)),
    (words(*[5] * 32), (1, 1, 1, 1, 1)),
    (("ld.b8", list(LANES)), (4, 1, 1, 1, 1)),
    (("ld.b16", [2 * t for t in LANES]), (2, 1, 1, 1, 1)),
    (("ld.b64", [8 * t for t in LANES]), (2, 1, 1, 1, 1)),
    (words(0, 96, 128), (3, 3, 3, 2, 3)),
    (words(0, 1, 2, 3, 16, 17, 18, 20, 21, 32, 33), (3, 2, 1, 1, 2)),
)


def row(instruction, offsets):
    padded = offsets + [0] * (32 - len(offsets))
    return f"{instruction}\t{(1 << len(offsets)) - 1:08x}\t{','.join(map(str, padded))}\n"


class Tables(CommandTest):
    def answers(self, table, *options):
        process = self.warpgrind("banks", *options, "--table", self.write("rows é.tsv", table))
        return [tuple(map(int, line.split("\t"))) for line in process.stdout.splitlines()]

    def test_ways_on_every_generation(self):
        table = "".join(row(*access) for access, _ in WAYS)
        later = [(4, ("--arch", name)) for name in ("6.1", "7.0", "7.5", "8.6", "9.0", "10.0", "11.0", "12.0")]
        for column, options in [*enumerate(GENERATIONS), *later]:
            with self.subTest(options):
                found = [ways for _, _, ways in self.answers(table, *options)]
                self.assertEqual(found, [expected[column] for _, expected in WAYS])

    def test_wide_accesses_on_old_generations(self):
        doubles, quads = row("ld.b64", [8 * t for t in LANES]), row("ld.b128", [16 * t for t in LANES])
        # Two requests, each of two half-warps, each 2-way.
        self.assertEqual(self.answers(doubles, "--arch", "Tesla"), [(8, 4, 2)])
        # Four quarter-warps, each one more than its ways.
        self.assertEqual(self.answers(quads, "--arch", "Fermi"), [(8, 4, 2)])

    def test_all_rows_measured_on_an_h200(self):
        table = (ROOT / "tests/hardware/h200-patterns.tsv").read_text()
        counters = [tuple(map(int, line.split("\t")[3:5])) for line in table.splitlines()[1:]]
        self.assertEqual(len(counters), 5376)
        self.assertEqual([answer[:2] for answer in self.answers(table)], counters)

    def test_line_ends_and_encodings_change_nothing(self):
        table = b"\xef\xbb\xbf# caf\xe9\r\n\r\n" + row(*words(0, 32)).strip().encode() + b"\r\n"
        self.assertEqual(self.answers(table + row(*words(0, 1)).strip().encode()), [(2, 1, 2), (1, 0, 1)])

    def test_cells_as_spreadsheets_and_people_write_them(self):
        cells = row(*words(0, 32)).split()
        rows = (
            '"# op"\t"lanes"',
            "\t".join(f'"{cell}"' for cell in cells),
            "\t\t",
            "\t".join(f" {cell.replace(',', ', ')}\u00a0" for cell in cells),
            ' ""\t""',
            f"\t{cells[0]}\t\t0x3\t{cells[2]}\t\t",
        )
        for line_end in "\n", "\r\n", "\r":
            self.assertEqual(self.answers(line_end.join(rows)), [(2, 1, 2)] * 3)
        self.write("wide.tsv", rows[1].encode("utf-16"))
        self.assertIn("not UTF-8", self.warpgrind("banks", "--table", "wide.tsv", status=2).stderr)

    def test_a_bad_row_is_named_and_nothing_is_printed(self):
        good = row(*words(*LANES))
        for bad, cause in (
            (good.replace("ld.b32", "ld.b33"), "did you mean `ld.b32`"),
            (good.replace("\t", ";"), "with tabs between"),
            (good.replace("ffffffff", "1ffffffff"), "hexadecimal"),
            (good.replace(",124", ""), "lane 31 has none"),
            (good.replace(",124", ",124,128"), "after 32 byte offsets"),
            (good.replace(",8,", ",-8,"), "lane 2 has none"),
            (good.replace(",8,", ",9,"), "not a multiple"),
        ):
            with self.subTest(cause):
                self.write("bad.tsv", good + bad)
                process = self.warpgrind("banks", "--table", "bad.tsv", status=2)
                self.assertIn("bad.tsv:2: ", process.stderr)
                self.assertIn(cause, process.stderr)
                self.assertEqual(process.stdout, "")


class Programs(CommandTest):
    def test_strides_and_structs_on_1x(self):
        """Sixteen banks, and each half-warp a phase: a request with no conflict takes two wavefronts."""
        program = compiled(CASES / "classic/strides_and_structs.cu")
        _, report = self.report("run", "--arch", "sm_13", program)
        costs = {}
        for site in (site for kernel in report["kernels"] for site in kernel["sites"]):
            before = costs.get(site["line"], (0, 0))
            costs[site["line"]] = (before[0] + site["wavefronts"], before[1] + site["conflicts"])
        expected = {
            8: (7 * 2, 0),  # seven rounds of adjacent words
            10: (2, 0),  # a stride of 7 is odd
            15: (2 * 2, 0),
            17: (2 * 4, 2 * 2),  # two loads with a stride of 2: each half-warp is 2-way
            22: (2 * 2, 0),
            24: (2 * 2, 0),
            30: (3 * 2, 0),  # three fields, with a stride of 3
            32: (3 * 2, 0),
            40: (8 * 2, 0),  # eight warps; a half-warp is one row
            41: (8 * 2, 0),
            43: (2 * 8 * 2, 0),  # two loads with a stride of 33
        }
        self.assertEqual(costs, expected)

    def test_the_example_links_against_either_library(self):
        # A row of 32 shorts is 16 words, so a column lies in 2 banks; with 33, lanes 2k and 2k + 1 are in
        # banks k and k + 16. Wider elements go 16 and 8 lanes to a phase.
        expected = [
            "sm_89,  2-byte elements: 16 ways unpadded, 1 with a pad of 1",
            "sm_89,  4-byte elements: 32 ways unpadded, 1 with a pad of 1",
            "sm_89,  8-byte elements: 16 ways unpadded, 1 with a pad of 1",
            "sm_89, 16-byte elements:  8 ways unpadded, 1 with a pad of 1",
        ]
        for linkage in ("shared", "static"):
            example = BUILD / "tests/banks" / f"smallest_pad_{linkage}"
            printed = subprocess.check_output([example, "RTX 4090"], text=True)
            self.assertEqual(printed.splitlines(), expected)
