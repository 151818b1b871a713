"""Runs cases and prints a digest of what each gave. On a Hopper GPU, `python3 run_cases.py` prints hopper.tsv."""

import argparse
import hashlib
import re

import copy_cases
import matrix_cases
from driver import Driver
from kernels import HEADER, NAME, Case


def chosen(pattern: str) -> list[Case]:
    return [case for case in [*matrix_cases.cases(), *copy_cases.cases()] if re.match(pattern, case.name)]


def kernel_names(cases: list[Case]) -> dict[str, str]:
    return {ptx: f"case{index}" for index, ptx in enumerate(dict.fromkeys(case.ptx for case in cases))}


def module(names: dict[str, str]) -> str:
    return HEADER + "".join(ptx.replace(NAME, name) for ptx, name in names.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="how the names of the cases to run start")
    cases = chosen(parser.parse_args().pattern)
    names = kernel_names(cases)
    driver = Driver()
    driver.load(module(names))
    for case in cases:
        digest = hashlib.sha256(case.run(driver, names[case.ptx])).hexdigest()[:16]
        print(f"{case.name}\t{digest}")


if __name__ == "__main__":
    main()
