"""usage: support_page.py BUILD

Rewrites the tables of docs/support.md from a build: from the product's own tables, and from what the stand-in
runtime defines.
"""

import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

PAGE = Path(__file__).resolve().parents[2] / "docs" / "support.md"
# A call belongs to the first topic that its name matches.
TOPICS = {
    "Graphs and stream capture": "Graph|Capture",
    "Streams and events": "Stream|Event|HostFunc",
    "Modules, kernels and launches": "Module|Library|Link|Func|Kernel|Launch|Occupancy|TensorMap",
    "Memory": "Mem|Malloc|Free|Host|Pointer|Symbol",
    "Devices, contexts and errors": "",
}
LIBRARIES = {
    "cuRAND": "^curand",
    "cuBLASLt": "^cublasLt",
    "cuBLAS: matrices": "[gG]emm|geam|dgmm|symm|syrk|trmm|trsm",
    "cuBLAS: a matrix and a vector": "gemv|ger|symv|syr|trmv|trsv",
    "cuBLAS: handles and copies": "^cublas(Create|Destroy|Get|Set)",
    "cuBLAS: vectors": "",
}
Table = dict[str, list[str]]


def calls(build: Path) -> set[str]:
    """Those that the stand-in refuses lie in a section of their own. Versions for per-thread streams only forward."""
    symbols = subprocess.check_output(["objdump", "-T", build / "lib" / "warpgrind" / "libcudart.so.13"], text=True)
    return set(
        re.findall(r" \.text\s.* (cu(?:da|blas|rand)?[A-Z][A-Za-z0-9]*)(?:_v\d)?(?:_64)?$", symbols, re.MULTILINE)
    )


def tables(build: Path) -> dict[str, Table]:
    found: dict[str, Table] = defaultdict(lambda: defaultdict(list))
    for row in subprocess.check_output([build / "tests" / "docs" / "print_tables"], text=True).splitlines():
        table, heading, item = row.split("\t")
        found[table][heading].append(f"{int(item):,}" if item.isdigit() else f"`{item}`")
    for call in sorted(calls(build)):
        table = (
            "libraries" if call.startswith(("cublas", "curand")) else "runtime" if call.startswith("cuda") else "driver"
        )
        topics = LIBRARIES if table == "libraries" else TOPICS
        found[table][next(topic for topic, pattern in topics.items() if re.search(pattern, call))].append(f"`{call}`")
    return found


def markdown(name: str, table: Table) -> str:
    rows = "".join(f"| {heading} | {' '.join(items)} |\n" for heading, items in table.items())
    return f"<!-- {name} -->\n| | |\n|---|---|\n{rows}<!-- end -->"


def main(build: str) -> None:
    found = tables(Path(build))
    marked = re.compile(r"<!-- (\w+) -->\n.*?<!-- end -->", re.DOTALL)
    PAGE.write_text(marked.sub(lambda table: markdown(table[1], found[table[1]]), PAGE.read_text()))


if __name__ == "__main__":
    main(*sys.argv[1:])
