"""Kernels as users write them. A patched program must print what the original does."""

import re

from patching import PROGRAMS, FixTest
from support.command import compiled


class Programs(FixTest):
    def check(self, program, left=frozenset()):
        name = self.copy(PROGRAMS / program)
        fix, run, report = self.fix_and_run(name)
        self.assertEqual(run.stdout, self.warpgrind("run", compiled(PROGRAMS / program)).stdout)
        self.assert_findings(report, left, fix)
        longest = max(map(len, (PROGRAMS / program).read_text().splitlines()))
        self.assertEqual([line for line in fix.stdout.splitlines() if len(line) > longest + 1], [])
        return name, fix

    def assert_same_on_other_inputs(self, name, program, *flags):
        original = self.warpgrind("run", compiled(PROGRAMS / program, *flags), "--", "more")
        self.assertEqual(self.warpgrind("run", self.built(name, *flags), "--", "more").stdout, original.stdout)

    def test_the_usual_kinds(self):
        _, fix = self.check("usual_kinds.cu")
        self.assertGreaterEqual(fix.stderr.count("fixed: "), 9)

    def test_ways_to_spell_an_array(self):
        _, fix = self.check("spellings.cu")
        self.assertIn("+++ b/advice/fix/programs/tiles.cuh\n", fix.stdout)
        self.assert_added(
            fix.stdout,
            "__shared__ T square[Side][Side + 1];",
            "#define CELL(r, c) grid[grid_index((r) * WIDTH + (c))]",
            "__shared__ float grid[grid_index(WIDTH * WIDTH)]; /* row after row */",
            "const float (*matrix)[32 + 1]",
            "wmma::load_matrix_sync(b, &factors[0][16], 64 + 8);",
            "size_t pool_bytes = 2 * 32 * 33 * sizeof(float);",
        )

    def test_indices_that_stay_in_their_rows_on_any_input(self):
        # Their scalar loads cannot all be freed while their vectors stay whole.
        name, fix = self.check("bounded.cu", {"quads", "fours"})
        self.assert_added(fix.stdout, "float quads[32][32 + 4];", "float fours[32][32 + 4];")
        self.assert_same_on_other_inputs(name, "bounded.cu")

    def test_memory_that_is_indexed_by_a_pitch_gets_a_longer_one(self):
        name, fix = self.check("pitches.cu")
        self.assertNotRegex(fix.stdout, r"(?m)^\+.*__device__")
        self.assert_added(
            fix.stdout,
            "float *keys = &pool[count * (depth + 1)];",
            "keys[(x * (depth + 1)) + i] = in[tile_size + x * depth + i];",
            "scores[(count + 1) * x + y] = sum;",
            # Three times as many rows as a block can have threads, each one float longer.
            "cudaFuncSetAttribute(attend, cudaFuncAttributeMaxDynamicSharedMemorySize, 48 * 1024 + 12288);",
            "(2 * 32 * (depth + 1) + 32 * 33) * sizeof(float)>>>",
            "attend<<<1, count, bytes + 3 * count * sizeof(float)>>>",
            "*second = pair + (D + 1) * ROWS;",
            "by_macro<<<1, ROWS, 2 * ROWS * (D + 1) * sizeof(float)>>>",
            # 768 threads fitted in 48 KiB.
            "cudaFuncSetAttribute(per_thread, cudaFuncAttributeMaxDynamicSharedMemorySize, 48 * 1024 + 3072);",
            "per_thread<<<1, threads, threads * 17 * sizeof(float)>>>",
            "const int floats = threads * (Width + 1), own_bytes = floats * sizeof(float);",
            "<<<1, threads, logged_bytes + threads * sizeof(float)>>>",
            "sized_by_call<<<1, threads, bytes_for(threads) * 17 / 16>>>",
            "= square[x * (blockDim.x + 1) + y];",
            "from_bytes<T><<<1, 32, 32 * 36 * sizeof(T)>>>",
            "half ring[Stages][Rows][Columns + 8];",
            "constexpr int stage_size = Rows * (Columns + 8);",
            "wmma::load_matrix_sync(b, right + k * 136 + n, 136);",
            "__shared__ float cells[SIDE * (SIDE + 1)];",
        )
        self.assert_same_on_other_inputs(name, "pitches.cu", "-DROWS=64")

    def test_carved_arrays_whose_indices_leave_their_rows(self):
        name, fix = self.check("carved.cu")
        self.assertNotRegex(fix.stdout, r"_at\d*\(|_index\d*\(")
        self.assert_added(
            fix.stdout,
            "*B = alike + rows * (w + 1), *C = B + rows * (w + 1);",
            "B[padded(x * w + y + mode, w)]",
            "E[(x + mode) * (w + 1) + y]",
            "S[x * (n + 1) + y] = Q[padded(x * d, d)]",  # which is read even if d is 0
            "*P = joined + (n + 1) * d, *sums = P + n * (n + 1);",
            "K[padded(x * d + y, n)]",
            # The 288 floats after the 32 rows are 1,152 bytes.
            "(32 * wide + 288) * sizeof(float) + 32 * sizeof(float) +",
            "1152 / (wide > 0 ? long(wide) : 1)>>>",
            "M[padded2(x * w + y + mode, w)]",
            "bytes_for(w) * (w > 0 ? w + 1L : 1) / (w > 0 ? w : 1)>>>",
            "&H[padded(x * 32 + 4 * y + 4 * mode, 32, 4)]",
            "V[x * (w + 1) + y + 1] * W[padded(at, w)]",
            "cudaFuncSetAttribute(deduced<float>,",
        )
        # To run into the next array is an error, which must not end the comparison.
        original, patched = (
            self.warpgrind("run", "--checks=none", program, "--", "more").stdout
            for program in (compiled(PROGRAMS / "carved.cu"), self.built(name))
        )
        self.assertEqual(len(original.splitlines()), 8 * (1 + 5 * 4))
        self.assertEqual(patched, original)

    def test_carved_arrays_whose_width_may_be_zero_or_less(self):
        name, fix = self.check("empty_rows.cu")
        self.assertEqual(fix.stderr.count("fixed: "), 5)
        self.assert_same_on_other_inputs(name, "empty_rows.cu")

    def test_structs_that_are_laid_over_dynamic_memory(self):
        name, fix = self.check("overlays.cu", {"bytes"})
        self.assert_added(fix.stdout, "T square[Side][Side + 1];", "T cells[32][32 + 1];", "float grid[32][32 + 1];")
        self.assertRegex(fix.stderr, r"no patch: `shaped.rows`.*\n.*\n.*\n.*not the `sizeof` of its struct")
        self.assert_same_on_other_inputs(name, "overlays.cu")

    def test_members_of_one_type_grow_together(self):
        _, fix = self.check("twins.cu")
        # Each of the two tiles has 32 rows, which gain 4 bytes each.
        self.assertIn("(+128 bytes here, and +256 in its kernel)", fix.stderr)

    def test_run_advises_the_members_of_such_a_struct(self):
        run, report = self.report("run", "--all", compiled(PROGRAMS / "overlays.cu"))
        advice = [kernel["variables"][0]["advice"] for kernel in report["kernels"]]
        # Each of 32 warps stores once and loads once, and 32 rows gain 4 bytes each.
        self.assertEqual({(one["layout"], one["wavefronts"], one["extra_bytes"]) for one in advice}, {("pad", 64, 128)})
        saved = self.warpgrind("report", "--all", "report.json")
        for member in "generic.square", "chosen->cells", "outer.inner.grid", "shaped.rows":
            for text in run.stderr, saved.stderr:
                self.assertIn(f"help: in `{member}`, pad each row by one", text)

    def test_neighbours_do_not_hold_up_an_edit(self):
        _, fix = self.check("neighbours.cu", {"store", "pairs"})
        self.assert_added(
            fix.stdout, "*ring = store + 32 * 33;", "square[x * 33 + i] =", "PAIR(pairs_at(pairs, row, column)) ="
        )
        self.assert_added(fix.stdout, "__shared__ float sums[Rows][32 + 1];")
        self.assertRegex(fix.stderr, "left: .*carved from it has no rows")
        self.assertEqual(re.findall(r"constexpr unsigned (line_\w+)", fix.stdout), ["line_index", "line_index2"])
        self.assertEqual(fix.stderr.count("fixed: `line`"), 3)
        # 1,024 rows, each one float longer.
        self.assert_added(fix.stdout, "bytes_for(threads, width) + 4096>>>")
        self.assertRegex(fix.stderr, r"fixed: `rows`.*\n.*\n  launch: its dynamic memory grows by 4,096 bytes")

    def test_members_of_structs_and_instances_of_templates(self):
        _, fix = self.check("members.cu", {"saved"})
        self.assert_added(
            fix.stdout,
            "float left[32][32 + 1];",
            "float right[32][32 + 1];",
            "T square[Side][Side + 1];",
            "float wide[32][Columns + (Columns == 31 ? 0 : 1)];",
            "float upper[128][64 + 1];",
            "float lower[128][64 + 1];",
            "sum += full_at(full, threadIdx.x, c) * c;",
        )
        self.assertNotRegex(fix.stdout, r"(?m)^\+.*float full\[")
        # Each of 32 warps stores once and loads once; in the overlay, each of 2 stores 128 times and loads 64 times.
        for member, wavefronts in ("tiles.left", 64), ("tiles.right", 64), ("both.upper", 384), ("both.lower", 384):
            self.assertRegex(fix.stderr, rf"fixed: `{member}`.*\n.*\n.*\n  after:  {wavefronts} wavefronts, 0 conf")
        self.assertRegex(fix.stderr, r"no patch: `saved.grid`.*\n.*\n.*\n.*also the type of other memory")

    def test_a_pad_that_halves_the_resident_blocks_is_not_given(self):
        fix = self.warpgrind("fix", self.copy(PROGRAMS / "crowded.cu"))
        self.assertRegex(fix.stderr, r"advice: pad each row by 8 .*\n  reason: .*fewer blocks")
        self.assertEqual(fix.stdout, "")

    def test_what_other_inputs_would_break_gets_the_reason(self):
        """Each kernel's comment names its array, and words from the reason."""
        reasons = re.findall(r"^// `([\w.]+)`: (.*)", (PROGRAMS / "other_inputs.cu").read_text(), re.M)
        fix = self.warpgrind("fix", self.copy(PROGRAMS / "other_inputs.cu"))
        self.assertEqual(len(reasons), fix.stderr.count("no patch: "))
        for variable, reason in reasons:
            self.assertRegex(fix.stderr, rf"no patch: `{variable}`.*\n.*\n  advice: .*\n  reason: .*{reason}")
        self.assertEqual(fix.stdout, "")

    def test_an_array_that_escapes_gets_advice_and_the_reason(self):
        reasons = {
            "flat": r"refusals.cu:6: a pointer into it escapes to arithmetic",
            "kept": r"refusals.cu:20: a pointer into it escapes: it is stored",
            "copy": r"refusals.cu:34: it escapes to a function that is also given other memory",
            "cache": r"refusals.cu:42: it escapes to a pointer that is also given other memory",
            "hidden": r"code that the preprocessor or the parser left out",
            "spilt": r"the row is a constant, and the subscript after it could not be shown to stay",
            "level": r"a thread of the patched copy touches other elements",
        }
        _, fix = self.check("refusals.cu", set(reasons))
        for variable, reason in reasons.items():
            self.assertRegex(fix.stderr, rf"no patch: `{variable}`.*\n.*\n  advice: (pad|skew).*\n  reason: .*{reason}")
        self.assertEqual(sum(line.startswith("+ ") for line in fix.stdout.splitlines()), 1)
