"""usage: manual.py WARPGRIND TEMPLATE OUTPUT

Writes the manual page. Its commands and options come from the built command's --help, so the two cannot differ.
"""

import gzip
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

COMMON_OPTIONS = ("-?, --help", "--usage", "-V, --version")


def ask(*command: str) -> str:
    # Unwrapped, so that each option and each paragraph is one line.
    layout = {"ARGP_HELP_FMT": "rmargin=1000,opt-doc-col=60,no-dup-args-note", "LC_ALL": "C"}
    return subprocess.check_output(command, env=os.environ | layout, text=True)


def escaped(text: str) -> str:
    return "\\&" + text.replace("\\", "\\e").replace("-", "\\-").replace("'", "\\(aq").replace("`", "\\(ga")


def describe(line: str) -> str:
    if usage := re.fullmatch(r"(?:Usage|  or): +(.*)", line):
        return f"\\fB{escaped(usage[1])}\\fR\n.PP"
    if option := re.fullmatch(r" {2,6}(-.*?) {3,}(.*)", line):
        return "" if option[1] in COMMON_OPTIONS else f".TP\n\\fB{escaped(option[1])}\\fR\n{escaped(option[2])}"
    if line.startswith("  "):
        return f".nf\n{escaped(line)}\n.fi"
    return escaped(line.strip()) if line else ".PP"


def commands(warpgrind: str) -> Iterator[str]:
    for name in re.findall(r"^  ([a-z]+) +\S", ask(warpgrind, "--help"), re.MULTILINE):
        yield f".SS {name}"
        yield from filter(None, map(describe, ask(warpgrind, name, "--help").splitlines()))


def main(warpgrind: str, template: str, output: str) -> None:
    page = Path(template).read_text().replace("@VERSION@", ask(warpgrind, "--version").strip())
    page = page.replace("@COMMANDS@", "\n".join(commands(warpgrind)))
    Path(output).write_bytes(gzip.compress(page.encode(), mtime=0))


if __name__ == "__main__":
    main(*sys.argv[1:])
