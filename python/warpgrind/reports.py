"""The findings and costs so far, for a program that runs under Warpgrind. docs/reports.md explains the fields."""

import contextlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from warpgrind import checkpoints, process

Json = dict[str, Any]


class NotRunningError(RuntimeError):
    """The program was not started by `warpgrind run` or `pytest --warpgrind`."""


@dataclass(frozen=True)
class Location:
    file: str
    line: int
    label: str  # what happened there, or empty
    code: str  # the line's text, or empty


@dataclass(frozen=True)
class Finding:
    kind: str  # "race", "bank-conflict" ...
    severity: Literal["error", "warning", "note"]
    message: str
    kernel: str  # empty where none takes part
    locations: tuple[Location, ...]  # the main one first
    notes: tuple[str, ...]
    help: str
    count: int
    fingerprint: str

    def __str__(self) -> str:
        lines = [f"{self.severity}[{self.kind}]: {self.message}{self.kernel and f' in {self.kernel}'}"]
        for location in self.locations:
            lines += [f"  --> {location.file}:{location.line}"] if location.file else []
            lines += [f"   |  {location.code}"] if location.code else []
            lines += [f"   |  ^ {location.label}"] if location.label else []
        lines += [f"   = {note}" for note in self.notes] + ([f"   = help: {self.help}"] if self.help else [])
        # The user's source must not steer the terminal.
        return "".join(c if c.isprintable() or c in "\n\t" else "\ufffd" for c in "\n".join(lines))


@dataclass(frozen=True)
class LineCost:
    """Of the accesses to shared memory on one line."""

    file: str
    line: int
    requests: int = 0
    wavefronts: int = 0
    conflicts: int = 0


@dataclass(frozen=True)
class Kernel:
    """All instances of one name together."""

    name: str
    launches: int = 0
    lines: tuple[LineCost, ...] = ()
    sectors: int = 0  # of global memory
    ideal_sectors: int = 0
    exact: bool = True

    @property
    def wavefronts(self) -> int:
        return sum(line.wavefronts for line in self.lines)

    @property
    def conflicts(self) -> int:
        return sum(line.conflicts for line in self.lines)


class Report:
    def __init__(self, kernels: Sequence[Kernel] = (), findings: Sequence[Finding] = ()) -> None:
        self._contents: tuple[tuple[Kernel, ...], tuple[Finding, ...]] | None = tuple(kernels), tuple(findings)

    def _ready(self) -> tuple[tuple[Kernel, ...], tuple[Finding, ...]]:
        if self._contents is None:
            raise RuntimeError("the report of `watch` is filled when its `with` block ends")
        return self._contents

    @property
    def kernels(self) -> tuple[Kernel, ...]:
        return self._ready()[0]

    @property
    def findings(self) -> tuple[Finding, ...]:
        """The gravest first, without those that are suppressed."""
        return self._ready()[1]

    @property
    def errors(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.severity == "error")

    @property
    def conflicts(self) -> int:
        return sum(kernel.conflicts for kernel in self.kernels)

    def kernel(self, name: str) -> Kernel:
        """The sum of those with this name, which may leave out their parameters and configurations."""
        chosen = [kernel for kernel in self.kernels if name in (kernel.name, _short_name(kernel.name))]
        if not chosen:
            raise KeyError(f"no kernel `{name}` was launched, only {[kernel.name for kernel in self.kernels]}")
        return _sum(name, chosen)

    def __repr__(self) -> str:
        return "\n".join(map(str, self.findings)) or f"no finding in {len(self.kernels)} kernels"


def _short_name(name: str) -> str:
    return name.removeprefix("void ").partition("(")[0].partition("<")[0]


def _sum(name: str, added: Sequence[Kernel], taken: Sequence[Kernel] = ()) -> Kernel:
    signed = [(1, kernel) for kernel in added] + [(-1, kernel) for kernel in taken]
    lines: dict[tuple[str, int], LineCost] = {}
    for sign, kernel in signed:
        for cost in kernel.lines:
            so_far = lines.get((cost.file, cost.line), LineCost(cost.file, cost.line))
            lines[cost.file, cost.line] = replace(
                so_far,
                requests=so_far.requests + sign * cost.requests,
                wavefronts=so_far.wavefronts + sign * cost.wavefronts,
                conflicts=so_far.conflicts + sign * cost.conflicts,
            )
    return Kernel(
        name,
        sum(sign * kernel.launches for sign, kernel in signed),
        tuple(cost for _, cost in sorted(lines.items()) if cost.requests),
        sum(sign * kernel.sectors for sign, kernel in signed),
        sum(sign * kernel.ideal_sectors for sign, kernel in signed),
        all(kernel.exact for kernel in added),
    )


# ---- From the command's JSON ----


def _read_kernel(kernel: Json) -> Kernel:
    sites, global_sites = kernel["sites"], kernel["global_sites"]
    return Kernel(
        kernel["name"],
        kernel["launches"],
        tuple(LineCost(s["file"], s["line"], s["requests"], s["wavefronts"], s["conflicts"]) for s in sites),
        sum(site["sectors"] for site in global_sites),
        sum(site["ideal_sectors"] for site in global_sites),
        not kernel["sampled"] and all(site["exact"] for site in sites + global_sites),
    )


def _read_finding(finding: Json, record: Json) -> Finding:
    def location(place: Json) -> Location:
        code = record["sources"].get(place["file"], "").split("\n")[place["line"] - 1 : place["line"]]
        return Location(place["file"], place["line"], place["label"] or "", "".join(code).strip())

    return Finding(
        finding["kind"],
        finding["severity"],
        finding["message"],
        record["kernels"][finding["kernel_index"]]["name"] if finding["kernel"] else "",
        tuple(map(location, finding["locations"])),
        tuple(finding["notes"]),
        finding["help"] or "",
        finding["count"],
        finding["fingerprint"],
    )


def read(files: Sequence[Path], options: Sequence[str] = (), cwd: Path | None = None) -> Report:
    if not files:
        return Report()
    output, complaint = checkpoints.run_report(files, ["--no-text", "--json", "/dev/stdout", *options], cwd)
    if not output:
        raise RuntimeError(complaint.strip() or "`warpgrind report` failed")
    record = json.loads(output)
    by_name: dict[str, list[Kernel]] = {}
    for kernel in map(_read_kernel, record["kernels"]):
        by_name.setdefault(kernel.name, []).append(kernel)
    kernels = [_sum(name, instances) for name, instances in by_name.items()]
    return Report(kernels, [_read_finding(finding, record) for finding in record["findings"]])


def since(before: Report, now: Report) -> Report:
    """What happened between two reports. A finding that came again still has its first example."""
    earlier = {kernel.name: [kernel] for kernel in before.kernels}
    kernels = {kernel.name: _sum(kernel.name, [kernel], earlier.get(kernel.name, ())) for kernel in now.kernels}
    counts = {finding.fingerprint: finding.count for finding in before.findings}

    def came_again(finding: Finding) -> bool:
        # A cost's count is that of its line's requests, which grows with harmless ones too.
        kernel = kernels.get(finding.kernel, Kernel(""))
        if finding.kind == "bank-conflict":
            return any(cost.conflicts for cost in kernel.lines if cost.line == finding.locations[0].line)
        return finding.count > 0 and (finding.kind != "uncoalesced" or kernel.sectors > kernel.ideal_sectors)

    findings = (replace(finding, count=finding.count - counts.get(finding.fingerprint, 0)) for finding in now.findings)
    return Report([kernel for kernel in kernels.values() if kernel.launches], list(filter(came_again, findings)))


# ---- For users ----


def is_running() -> bool:
    """Whether this program runs under Warpgrind."""
    return process.is_active


def report() -> Report:
    """Waits for the device, and gives all that the run has found and counted so far."""
    if not is_running():
        raise NotRunningError("start the program with `warpgrind run`, or its tests with `pytest --warpgrind`")
    return read(checkpoints.saved())


@contextlib.contextmanager
def watch() -> Iterator[Report]:
    """Gives a report that is filled, when the `with` block ends, with what was found and counted within it."""
    before, seen = report(), Report()
    seen._contents = None
    try:
        yield seen
    finally:
        seen._contents = since(before, report())._contents
