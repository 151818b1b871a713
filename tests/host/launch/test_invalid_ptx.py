"""PTX that ptxas refuses is refused here too, and PTX that it merely cannot judge still runs."""

import itertools
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from support.command import CommandTest, compiled, real_tool

REGISTERS = ".reg .b16 r16; .reg .b32 r32; .reg .b64 r64; .reg .b128 r128;"
BITS = {"b8": 16, "b16": 16, "b32": 32, "b64": 64, "b128": 128, "u32": 32, "f16": 16, "f16x2": 32, "f32": 32, "f64": 64}
# The parser lets this pass: it does not know that a volatile access needs global or shared memory.
VOLATILE_LOCAL = "ld.volatile.local.b32 r32, [r64];"


def module(*instructions: str, target: str = "sm_90", version: str = "8.8") -> str:
    """The instructions start at line 5, in a kernel beside the empty one."""
    header = f".version {version}\n.target {target}\n.address_size 64\n"
    return "\n".join([f"{header}.entry empty() {{ ret; }} .entry k() {{ {REGISTERS}", *instructions, "ret; }\n"])


def vector_accesses() -> Iterator[str]:
    spaces, sizes = ("", ".global", ".shared", ".shared::cluster", ".local"), (2, 4, 8)
    for space, size, kind in itertools.product(spaces, sizes, BITS):
        data, suffix = "{" + ", ".join([f"r{BITS[kind]}"] * size) + "}", f".v{size}.{kind}"
        if kind[0] == "b":
            yield f"ld{space}{suffix} {data}, [r64];"
            yield f"st{space}{suffix} [r64], {data};"
            if space == ".global" and size < 8:
                yield f"ldu{space}{suffix} {data}, [r64];"
        elif space != ".local":
            add = ".add.noftz" if "f16" in kind else ".add"
            yield f"red{space}{add}{suffix} [r64], {data};"
            yield f"atom{space}{add}{suffix} {data}, [r64], {data};"


class InvalidPtx(CommandTest):
    def launch(self, text: str, kernel: str = "empty", *, status: int, with_ptxas: bool = True) -> str:
        self.write("a.ptx", text)
        env = {} if with_ptxas else {"WARPGRIND_TOOLS": str(self.folder)}
        return self.warpgrind("launch", "a.ptx", "--kernel", kernel, "--block", 1, status=status, env=env).stderr

    def test_the_parser_agrees_with_ptxas_on_vector_accesses(self) -> None:
        accesses = list(vector_accesses())
        refused: set[str] = set()
        for sm in (100, 90):
            accesses = [access for access in accesses if access not in refused]
            text = self.write("all.ptx", module(*accesses, target=f"sm_{sm}"))
            said = subprocess.run([real_tool("ptxas"), f"-arch=compute_{sm}", text], capture_output=True, text=True)
            refused = {accesses[int(line) - 5] for line in re.findall(r"line (\d+); error", said.stderr)}
            self.assertTrue(refused)
            valid = [access for access in accesses if access not in refused]
            self.launch(module(*valid, target=f"sm_{sm}"), status=0, with_ptxas=False)
            for access in refused:
                with self.subTest(access, sm=sm):
                    said_here = self.launch(module(access, target=f"sm_{sm}"), status=2, with_ptxas=False)
                    self.assertRegex(said_here, r"a\.ptx:5: `.*` (is not valid PTX|needs `.target sm_100`)")

    def test_the_message_and_place_of_ptxas(self) -> None:
        said = self.launch(module(VOLATILE_LOCAL), status=2)
        self.assertRegex(said, r"a\.ptx:5: ptxas refuses this PTX: .*volatile.*, in `ld\.volatile\.local")

    def test_a_program_that_loads_such_ptx(self) -> None:
        loader = compiled(Path(__file__).with_name("load_file.cu"))
        said = self.warpgrind("run", loader, "--", self.write("a.ptx", module(VOLATILE_LOCAL)), status=2).stderr
        self.assertIn(":5: ptxas refuses this PTX", said)

    def test_a_fault_that_shows_only_when_code_is_generated(self) -> None:
        text = module(".shared .b32 cell; st.volatile.shared.b32 [cell], r32;")
        text = text.replace(".entry k()", ".const .b8 table[70000]; .entry k()")
        self.assertRegex(self.launch(text, "k", status=2), r"a\.ptx: ptxas refuses this PTX: .*constant data")

    def test_ptx_that_the_installed_ptxas_cannot_judge(self) -> None:
        """A newer version number alone does not keep ptxas from assembling it."""
        shared = ".shared .b32 cell; st.volatile.shared.b32 [cell], 1;"
        self.assertNotIn("counted as written", self.launch(module(shared, version="99.0"), "k", status=0))
        self.assertIn("counted as written", self.launch(module(shared), "k", status=0, with_ptxas=False))
        self.launch(module(shared, target="sm_35"), "k", status=0)

    def test_an_access_that_a_newer_ptx_may_have_stops_only_its_kernel(self) -> None:
        text = module("ld.shared.v4.b64 {r64, r64, r64, r64}, [r64];", version="99.0")
        self.launch(text, status=0)
        self.assertIn("ld.shared.v4.b64", self.launch(text, "k", status=2))

    def test_32_bytes_at_a_generic_address_of_shared_memory(self) -> None:
        load = ".shared .align 32 .b8 s[32]; cvta.shared.u64 r64, s; ld.v4.b64 {r64, _, _, _}, [r64];"
        self.assertIn("out-of-bounds", self.launch(module(load, target="sm_100"), "k", status=1))
