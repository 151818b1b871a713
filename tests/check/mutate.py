"""Takes each barrier in turn out of a correct program, and says which removals go unnoticed.

usage: mutate.py PROGRAM [argument...], with tests/ on PYTHONPATH

The program must be built with `--no-compress -lineinfo`. A mutant is a copy of it in which every PTX instruction
that came from one barrier of the source is blanked out, so nothing is compiled again and barriers inside
libraries are covered too.
"""

import json
import re
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from support.command import warpgrind, without_notes

MODULE = re.compile(rb"\.version \d[^\0]*")
STATEMENT = re.compile(
    rb"\.(?:entry|func)\s+(?:\([^)]*\)\s*)?(?P<function>[\w$]+)"
    rb"|\.loc\s+(?P<place>\d+ \d+ \d+)(?:[^\n]*inlined_at (?P<caller>\d+ \d+ \d+))?"
    rb"|(?P<barrier>(?:@!?%\w+\s+)?\b(?:bar\.warp\.sync|bar(?:rier)?\.sync|barrier\.cluster\.\w+)[^;]*;)"
)

Chain = tuple[str, ...]  # file:line:column, from the barrier out to the kernel


@dataclass(frozen=True)
class Barrier:
    function: str
    start: int
    end: int


def barriers_of(image: bytes) -> dict[Chain, list[Barrier]]:
    """A cluster barrier's arrival and wait are one barrier, named by the kernel's line."""
    barriers = defaultdict(list)
    for module in MODULE.finditer(image):
        files = {index: Path(name.decode()).name for index, name in re.findall(rb'\.file\s+(\d+) "(.*?)"', module[0])}
        chains: dict[bytes, Chain] = {}
        function = ""
        chain: Chain = ()
        for found in STATEMENT.finditer(image, module.start(), module.end()):
            if found["function"]:
                function = found["function"].decode()
            elif found["place"]:
                file, line, column = found["place"].split()
                chain = (f"{files[file]}:{int(line)}:{int(column)}", *chains.get(found["caller"], ()))
                chains[found["place"]] = chain
            else:
                key = chain[-1:] if b"cluster" in found["barrier"] else chain
                barriers[key].append(Barrier(function, *found.span()))
    return barriers


def check(image: bytes, arguments: list[str]) -> tuple[set[str], set[tuple[str, str]]]:
    """Gives the kernels that ran, and the kind and severity of each finding."""
    with tempfile.TemporaryDirectory() as folder:
        program, saved = Path(folder, "program"), Path(folder, "report.json")
        program.write_bytes(image)
        program.chmod(0o755)
        options = ("--no-check", "bank-conflict,fragile-alignment", "--json", saved)
        process = warpgrind("run", *options, program, "--", *arguments)
        if process.returncode not in (0, 1):
            raise RuntimeError(process.stderr)
        report = json.loads(saved.read_text())
    findings = {(finding["kind"], finding["severity"]) for finding in without_notes(report)}
    return {kernel["symbol"] for kernel in report["kernels"]}, findings


def mutants(program: Path, arguments: list[str]) -> Iterator[tuple[Chain, set[str]]]:
    """Gives each barrier of the kernels that run, with the kinds of finding that its removal brings."""
    image = program.read_bytes()
    kernels, before = check(image, arguments)
    if any(severity == "error" for _, severity in before):
        raise RuntimeError(f"{program} has errors as it is: {before}")
    for chain, copies in barriers_of(image).items():
        if not any(copy.function in kernels for copy in copies):
            continue
        mutant = bytearray(image)
        for copy in copies:
            mutant[copy.start : copy.end] = b" " * (copy.end - copy.start)
        ran, after = check(bytes(mutant), arguments)
        if after <= before and ran != kernels:
            raise RuntimeError(f"without the barrier at {chain[0]}, {program} did not run all its kernels")
        yield chain, {kind for kind, _ in after - before}


if __name__ == "__main__":
    for places, kinds in mutants(Path(sys.argv[1]), sys.argv[2:]):
        print(f"{', '.join(sorted(kinds)) or 'UNNOTICED':22}{' in '.join(places)}", flush=True)
