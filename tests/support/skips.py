"""Counts and names the tests that CTest's last run skipped."""

import argparse
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# The only reasons with which a skip passes --strict start so.
NEEDS_GPU = "needs a GPU"
NEEDS_NO_GPU = "needs a machine without a GPU"
NEEDS_DOWNLOAD = "needs a file that cannot be had offline"


def skipped(log: str) -> Iterator[str]:
    program = ""
    for line in log.splitlines():
        if started := re.match(r"\d+/\d+ Test: (.*)", line):
            program = started[1]
        elif (skip := re.search(r"\[  SKIPPED \] (.*)", line)) and not skip[1].endswith("listed below:"):
            yield f"{program} {skip[1]}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--strict", action="store_true", help="fail on a skip that installing something would cure")
    options = parser.parse_args()
    log = (options.build / "Testing" / "Temporary" / "LastTest.log").read_text(errors="replace")
    skips = sorted(set(skipped(log)))  # cmocka names each twice
    excuses = (NEEDS_GPU, NEEDS_NO_GPU, NEEDS_DOWNLOAD)
    unexcused = [skip for skip in skips if not any(f": {excuse}" in skip for excuse in excuses)]
    print(f"{len(skips)} skipped")
    for skip in skips:
        print(f"    {skip}")
    if options.strict and unexcused:
        print(f"{len(unexcused)} of them must run: a test may be skipped only for a GPU or a download")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
