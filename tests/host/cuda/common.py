"""The programs that this folder's tests share, and what they ask of a report."""

from pathlib import Path

from support.command import Json, compiled, without_notes

PROGRAMS = Path(__file__).resolve().parent / "programs"
# For each launch of `column`: two requests, each with 32 words in one bank.
COLUMN_WAVEFRONTS = 64


def lives() -> Path:
    return compiled(PROGRAMS / "lives.cu", name="lives")


def line_of(comment: str) -> int:
    """The line of lives.cu that ends with this comment."""
    lines = (PROGRAMS / "lives.cu").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(f"// {comment}"))


def kernel_named(report: Json, name: str) -> Json:
    (kernel,) = (kernel for kernel in report["kernels"] if name in kernel["name"])
    return dict(kernel)


def totals(report: Json, name: str = "column") -> tuple[int, int]:
    """The kernel's launches and wavefronts."""
    kernel = kernel_named(report, name)
    return kernel["launches"], sum(site["wavefronts"] for site in kernel["sites"])


def column_totals(launches: int) -> tuple[int, int]:
    return launches, launches * COLUMN_WAVEFRONTS


def kinds(report: Json) -> set[str]:
    return {finding["kind"] for finding in without_notes(report)}
