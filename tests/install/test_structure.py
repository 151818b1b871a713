"""tools/structure.py finds each kind of fault that it is there for."""

import subprocess
import sys

from support.command import ROOT, CommandTest


class Structure(CommandTest):
    def faults(self, files):
        for name, text in files.items():
            self.write(name, text)
        result = subprocess.run(
            [sys.executable, ROOT / "tools/structure.py", self.folder], capture_output=True, text=True
        )
        self.assertEqual(result.returncode, 1 if result.stdout else 0, result.stderr)
        return result.stdout

    def test_only_isa_may_compare_names(self):
        code = 'bool f(I *i) {\n    return !strcmp(i->opcode->name, "ld");\n}\n'
        self.assertEqual(self.faults({"isa/a.c": code}), "")
        self.assertIn("sim/a.c:2", self.faults({"sim/a.c": code}))

    def test_a_type_defined_twice(self):
        files = {"a.h": "typedef struct WgSpan {\n    int x;\n} WgSpan;\n", "b.h": "typedef uint16_t WgSpan;\n"}
        self.assertIn("WgSpan is defined in a.h and b.h", self.faults(files))

    def test_a_circle_of_calls_through_a_common_header(self):
        files = {
            "both.h": "void wg_a(void);\nvoid wg_b(void);\n",
            "a.c": '#include "both.h"\nvoid wg_a(void) {\n    wg_b();\n}\n',
            "b.c": '#include "both.h"\nvoid wg_b(void) {\n}\n',
        }
        self.assertEqual(self.faults(files), "")
        self.assertIn("circle", self.faults({"b.c": "void wg_b(void) {\n    wg_a();\n}\n"}))

    def test_an_include_that_leaves_its_folder(self):
        self.assertIn("`..`", self.faults({"base/a.c": '#include "../cli/run.h"\n'}))
