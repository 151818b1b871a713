"""Runs this folder's tests, as many at once as there are processors. usage: run.py [PART OF A NAME...]"""

import os
import subprocess
import sys
import time
import unittest
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from support import frameworks


def names(suite: unittest.TestSuite) -> Iterator[str]:
    for test in suite:
        yield from names(test) if isinstance(test, unittest.TestSuite) else [test.id()]


def passes(name: str) -> bool:
    start = time.monotonic()
    run = subprocess.run([sys.executable, "-B", "-m", "unittest", name], capture_output=True, text=True)
    details = f"\n{run.stdout}{run.stderr}" if run.returncode else ""
    print(f"{'FAILED' if run.returncode else 'passed'} {time.monotonic() - start:4.0f} s  {name}{details}", flush=True)
    return not run.returncode


if __name__ == "__main__":
    frameworks.python()
    chosen = [name for name in names(unittest.TestLoader().discover(".")) if any(map(name.count, sys.argv[1:] or [""]))]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(passes, chosen))
    print(f"{sum(results)} passed, {len(results) - sum(results)} failed")
    sys.exit(not results or not all(results))
