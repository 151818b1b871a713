"""Checks the rules of structure that the compiler cannot; docs/architecture.md states them."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

SOURCES = Path(__file__).resolve().parents[1] / "src"
# Their files call each other as the rules of their grammars do.
RECURSIVE_GRAMMARS = ("isa/ptx/parser/", "advice/query/")

NAME = r"opcode->name|wg_opcodes\[[^\]]*\]\.name|->modifiers\[|wg_modifier_names"
COMPARISON = re.compile(rf"\b(str\w*cmp|strstr|strchr|strpbrk|memcmp)\([^;]*({NAME})|\*\w+ = [\w>.-]*opcode->name;")
TYPE_NAME = re.compile(r"^(?:\} |typedef enum \w+ \{.*\} |typedef (?!struct|enum|union)[^(;]*?\b)(Wg\w+)[;(]", re.M)
OPEN_STRUCT = re.compile(r"^struct (Wg\w+) \{", re.M)
FUNCTION = re.compile(r"^(?!typedef)\w[^\n;=(]*?\b(wg_\w+)\([^;{]*\{", re.M)
INCLUDE = re.compile(r'^#include "([^"]+)"', re.M)

Texts = Mapping[str, str]
Graph = Mapping[str, set[str]]


def read_sources(folder: Path) -> dict[str, str]:
    """By path from the folder, without comments."""
    paths = sorted(folder.rglob("*.[ch]"))
    return {str(path.relative_to(folder)): re.sub(r"(?m)(^|\s)//.*", "", path.read_text()) for path in paths}


def name_comparisons(texts: Texts) -> Iterator[str]:
    for path, text in texts.items():
        if not path.startswith("isa/") and (found := COMPARISON.search(text)):
            line = text.count("\n", 0, found.start()) + 1
            yield f"src/{path}:{line}: reads an instruction's name; ask a column of isa/ptx/opcodes.def"


def repeated_types(texts: Texts) -> Iterator[str]:
    places = defaultdict(set)
    for path, text in texts.items():
        for name in TYPE_NAME.findall(text) + OPEN_STRUCT.findall(text):
            places[name].add(path)
    for name, paths in places.items():
        if len(paths) > 1:
            yield f"the type {name} is defined in {' and '.join(sorted(paths))}"


def relative_includes(texts: Texts) -> Iterator[str]:
    for path, text in texts.items():
        if any(".." in header for header in INCLUDE.findall(text)):
            yield f"src/{path}: an include with `..` goes round the imports that its folder declares"


def unit(path: str) -> str:
    """A source file and the header of its name are one unit."""
    return re.sub(r"(\.simd)?\.[ch]$", "", path)


def includes(texts: Texts) -> Graph:
    return {path: set(INCLUDE.findall(text)) for path, text in texts.items()}


def calls(texts: Texts) -> Graph:
    """From each unit to those that define the functions that its code names."""
    homes = {name: unit(path) for path, text in texts.items() for name in FUNCTION.findall(text)}
    graph: Graph = defaultdict(set)
    for path, text in texts.items():
        code = "".join(re.findall(r"(?ms)^(?:static|INLINE) .*?^\}", text)) if path.endswith(".h") else text
        graph[unit(path)] |= {homes[name] for name in re.findall(r"\bwg_\w+", code) if name in homes} - {unit(path)}
    return graph


def reachable(graph: Graph, start: str) -> set[str]:
    seen: set[str] = set()
    pending = [start]
    while pending:
        fresh = graph.get(pending.pop(), set()) - seen
        seen |= fresh
        pending += fresh
    return seen


def circles(graph: Graph) -> Iterator[str]:
    reach = {start: reachable(graph, start) for start in graph}
    groups = {tuple(sorted(other for other in reach[start] if start in reach.get(other, ()))) for start in graph}
    for group in sorted(groups):
        if group and not all(member.startswith(RECURSIVE_GRAMMARS) for member in group):
            edges = "".join(f"\n    {member} -> {' '.join(sorted(graph[member] & set(group)))}" for member in group)
            yield f"these files depend on each other in a circle:{edges}"


def main() -> int:
    texts = read_sources(Path(sys.argv[1]) if len(sys.argv) > 1 else SOURCES)
    faults = [*name_comparisons(texts), *repeated_types(texts), *relative_includes(texts)]
    faults += [*circles(includes(texts)), *circles(calls(texts))]
    for fault in faults:
        print(fault)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
