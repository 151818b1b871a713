"""Seeded kernels, run by the command itself, get the findings that a brute-force model of them gives, with and
without the fast paths and on any number of threads."""

import itertools
import random
from collections.abc import Callable
from dataclasses import dataclass

from support.command import CommandTest, Json

THREADS, WORDS, ROUNDS, BLOCKS, SEEDS = 64, 64, 2, 3, 40
Lines = tuple[str, frozenset[int]]  # of a finding of this kind

# Which threads take a step: PTX that sets %p from the thread %t, and the same in Python.
CHOICES: list[tuple[str, Callable[[int], bool]]] = [
    ("setp.ge.s32 %p, %t, 0;", lambda t: True),
    ("setp.lt.u32 %p, %t, 32;", lambda t: t < 32),
    ("setp.ge.u32 %p, %t, 48;", lambda t: t >= 48),
    ("and.b32 %a, %t, 1; setp.eq.u32 %p, %a, 1;", lambda t: t % 2 == 1),
    ("setp.eq.u32 %p, %t, 37;", lambda t: t == 37),
]


@dataclass(frozen=True)
class Step:
    kind: str  # load, store, atomic, syncwarp or syncthreads
    choice: int
    flip: int
    shift: int
    branches: bool  # or else it is predicated

    def word(self, thread: int) -> int:
        return (thread ^ self.flip) + self.shift


def generate(seed: int) -> list[Step]:
    chance = random.Random(seed)
    kinds = ["load"] * 3 + ["store"] * 3 + ["atomic"] + ["syncwarp"] * 2 + ["syncthreads"] * chance.choice([1, 6])
    return [
        Step(
            chance.choice(kinds),
            chance.choice([0, *range(len(CHOICES))]),
            chance.choice([0, 0, 1, 16, 63]),
            chance.choice([0] * 11 + [2]),
            chance.random() < 0.5,
        )
        for _ in range(chance.randint(3, 10))
    ]


def write_step(line: int, step: Step) -> str:
    if step.kind in ("syncwarp", "syncthreads"):
        return f".loc 1 {line} 1\n{'bar.sync 0' if step.kind == 'syncthreads' else 'bar.warp.sync -1'};"
    access = {
        "load": "ld.shared.u32 %v, [%a];",
        "store": "st.shared.u32 [%a], %t;",  # so no two threads store the same value
        "atomic": "red.shared.add.u32 [%a], 1;",
    }[step.kind]
    address = f"xor.b32 %a, %t, {step.flip}; add.u32 %a, %a, {step.shift}; mad.lo.u32 %a, %a, 4, %s;"
    guarded = f"@!%p bra skip{line}; {access} skip{line}:" if step.branches else f"@%p {access}"
    return f".loc 1 {line} 1\n{CHOICES[step.choice][0]} {address} {guarded}"


def write_kernel(steps: list[Step]) -> str:
    body = "\n".join(write_step(line, step) for line, step in enumerate(steps, 1))
    return f"""
        .version 8.7
        .target sm_90
        .address_size 64
        .file 1 "generated.cu"
        .visible .entry generated() {{
            .shared .align 4 .b32 s[{WORDS}];
            .reg .b32 %t, %s, %a, %v, %i;
            .reg .pred %p;
            mov.u32 %t, %tid.x; mov.u32 %s, s; mov.u32 %i, 0;
        again:
            {body}
            add.u32 %i, %i, 1; setp.lt.u32 %p, %i, {ROUNDS}; @%p bra again;
            ret;
        }}"""


def model(steps: list[Step]) -> set[Lines]:
    """Every thread runs every barrier, so two accesses are ordered if one that joins their threads lies between."""
    run = list(enumerate(steps, 1)) * ROUNDS
    findings = set()
    accesses: dict[int, list[tuple[int, int]]] = {word: [] for word in range(WORDS)}
    for time, (line, step) in enumerate(run):
        for thread in filter(CHOICES[step.choice][1], range(0 if step.kind.startswith("sync") else THREADS)):
            if step.word(thread) < WORDS:
                accesses[step.word(thread)].append((time, thread))
            else:
                findings.add(("out-of-bounds", frozenset([line])))
    for touches in accesses.values():
        for (first, one), (second, other) in itertools.combinations(touches, 2):
            between = {step.kind for _, step in run[first:second]}
            ordered = one == other or "syncthreads" in between or ("syncwarp" in between and one // 32 == other // 32)
            if not ordered and {run[first][1].kind, run[second][1].kind} not in ({"load"}, {"atomic"}):
                findings.add(("race", frozenset([run[first][0], run[second][0]])))
    return findings


def counts(findings: list[Json]) -> dict[Lines, int]:
    return {(one["kind"], frozenset(place["line"] for place in one["locations"])): one["count"] for one in findings}


class Generated(CommandTest):
    maxDiff = None

    def launch(self, threads: int, plain: str) -> list[Json]:
        options = (
            "--no-check",
            "bank-conflict,uncoalesced",
            "--threads",
            threads,
            "--grid",
            BLOCKS,
            "--block",
            THREADS,
        )
        return self.report("launch", "generated.ptx", *options, status=None, env={"WARPGRIND_PLAIN": plain})[1][
            "findings"
        ]

    def assert_grouping(self, findings: set[Lines], faults: set[Lines]) -> None:
        """Faults with one cure are one finding, which names just their lines."""
        left = set(faults)
        for kind, lines in findings:
            within = {fault for fault in faults if fault[0] == kind and fault[1] <= lines}
            self.assertEqual({line for _, pair in within for line in pair}, lines)
            left -= within
        self.assertEqual(left, set())

    def test_findings_match_the_model(self) -> None:
        verdicts = set()
        for seed in range(SEEDS):
            steps = generate(seed)
            self.write("generated.ptx", write_kernel(steps))
            expected = model(steps)
            verdicts |= {kind for kind, _ in expected} or {"clean"}
            with self.subTest(seed=seed):
                fast, plain = self.launch(1, ""), self.launch(1, "all")
                self.assertEqual(self.launch(3, ""), fast)
                self.assert_grouping(set(counts(fast)), expected)
                self.assertEqual(sum(len(one["fingerprints"]) for one in fast), len(expected))
                self.assertEqual(counts(plain), counts(fast))
        self.assertEqual(verdicts, {"race", "out-of-bounds", "clean"})
