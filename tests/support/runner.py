"""Runs test modules as unittest does, and names each skipped test in cmocka's words, which skips.py collects."""

import sys
import unittest

if __name__ == "__main__":
    result = unittest.main(module=None, exit=False).result
    for test, reason in result.skipped:
        print(f"[  SKIPPED ] {test.id()}: {reason}")
    for test, _ in result.expectedFailures:
        print(f"[  SKIPPED ] {test.id()}: it is expected to fail")
    sys.exit(not result.wasSuccessful() or not (result.testsRun or result.skipped))
