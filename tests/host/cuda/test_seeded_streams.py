"""Seeded programs of real calls, against brute force. tests/host/device/test_pending.c does far more of them, on the
parts beneath the API. WARPGRIND_API_PROGRAMS sets how many."""

import os
import random
from dataclasses import dataclass, field

from support.command import CommandTest

PROGRAMS = int(os.environ.get("WARPGRIND_API_PROGRAMS", "30"))
LEGACY, BLOCKING, STREAMS = 0, (1, 2), 5
SIZE = 16
PRELUDE = f"""char *device, *pinned;
volatile char sink;
cudaStream_t s[{STREAMS}];
cudaEvent_t e[2];
int main() {{
  cudaMalloc(&device, {2 * SIZE}), cudaMemset(device, 0, {2 * SIZE}), cudaMallocHost(&pinned, {SIZE});
  for (int i = 1; i < {STREAMS}; i++) cudaStreamCreateWithFlags(&s[i], i > 2);
  cudaEventCreate(&e[0]), cudaEventCreate(&e[1]), cudaDeviceSynchronize();"""

Bytes = set[tuple[str, int]]


@dataclass
class Operation:
    line: int
    stream: int
    before: set[int]  # lines
    reads: Bytes
    writes: Bytes

    def conflicts(self, reads: Bytes, writes: Bytes) -> bool:
        return bool(self.writes & (reads | writes) or self.reads & writes)


@dataclass
class Program:
    lines: list[str]
    random: random.Random
    operations: list[Operation] = field(default_factory=list)
    events: dict[int, set[int]] = field(default_factory=dict)
    waited_for: set[int] = field(default_factory=set)
    races: set[frozenset[int]] = field(default_factory=set)

    def say(self, statement: str) -> int:
        self.lines.append(f"  {statement};")
        return len(self.lines)

    def work_of(self, *streams: int) -> set[int]:
        return {line for done in self.operations if done.stream in streams for line in done.before | {done.line}}

    def add(self, statement: str, stream: int, reads: Bytes, writes: Bytes, after: set[int]) -> Operation:
        implicit = BLOCKING if stream == LEGACY else (LEGACY,) if stream in BLOCKING else ()
        before = self.work_of(stream, *implicit) | self.waited_for | after
        operation = Operation(self.say(statement), stream, before, reads, writes)
        self.races |= {
            frozenset((earlier.line, operation.line))
            for earlier in self.operations
            if earlier.line not in before and earlier.conflicts(reads, writes)
        }
        self.operations.append(operation)
        return operation

    def place(self, buffer: str, first: int, size: int) -> tuple[str, Bytes]:
        start = first + self.random.randrange(SIZE - size + 1)
        return f"{buffer} + {start}", {(buffer, start + i) for i in range(size)}

    def step(self) -> None:
        stream, event, size = self.random.randrange(STREAMS), self.random.randrange(2), self.random.randint(2, 6)
        (low, _), (high, _), _ = places = [
            self.place(*at, size) for at in [("device", 0), ("device", SIZE), ("pinned", 0)]
        ]
        (to, written), (source, read) = self.random.sample(places, 2)
        match self.random.choice("cccccmmrrwwwSEC"):
            case "c":
                self.add(
                    f"cudaMemcpyAsync({to}, {source}, {size}, cudaMemcpyDefault, s[{stream}])",
                    stream,
                    read,
                    written,
                    set(),
                )
            case "m":
                self.add(
                    f"cudaMemsetAsync({to}, {len(self.lines)}, {size}, s[{stream}])", stream, set(), written, set()
                )
            case "r":
                marker = self.add(f"cudaEventRecord(e[{event}], s[{stream}])", stream, set(), set(), set())
                self.events[event] = marker.before
            case "w":
                self.add(
                    f"cudaStreamWaitEvent(s[{stream}], e[{event}])", stream, set(), set(), self.events.get(event, set())
                )
            case "S":
                self.say(f"cudaStreamSynchronize(s[{stream}])")
                self.waited_for |= self.work_of(stream, *(BLOCKING if stream == LEGACY else ()))
            case "E":
                self.say(f"while (cudaEventQuery(e[{event}]))")
                self.waited_for |= self.events.get(event, set())
            case "C":
                copy = self.add(f"cudaMemcpy({to}, {source}, {size}, cudaMemcpyDefault)", LEGACY, read, written, set())
                if {to, source} != {low, high}:
                    self.waited_for |= copy.before | {copy.line}

    def touch_on_host(self) -> tuple[int, set[int]]:
        """Gives its line, and those of the operations that it races with."""
        address, touched = self.place("pinned", 0, 1)
        writes = self.random.random() < 0.5
        line = self.say(f"*({address}) = 1" if writes else f"sink = *({address})")
        pending = [operation for operation in self.operations if operation.line not in self.waited_for]
        return line, {other.line for other in pending if other.conflicts(touched, touched if writes else set())}


class SeededStreams(CommandTest):
    maxDiff = None

    def test_the_races_are_those_of_brute_force(self) -> None:
        lines = PRELUDE.splitlines()
        races: set[frozenset[int]] = set()
        host: dict[int, set[int]] = {}
        for seed in range(PROGRAMS):
            program = Program(lines, random.Random(seed))
            for _ in range(12):
                program.step()
            line, host[line] = program.touch_on_host()
            program.say("cudaDeviceSynchronize()")
            races |= program.races
        source = self.write("seeded.cu", "\n".join([*lines, "}\n"]))
        _, report = self.report("run", source, status=1)
        found = {frozenset(place["line"] for place in finding["locations"]) for finding in report["findings"]}
        with_host = {pair for pair in found if pair & host.keys()}
        # Races that share a line and a cure are one finding.
        groups = found - with_host
        self.assertEqual({race for race in races if not any(race <= group for group in groups)}, set())
        for group in groups:
            self.assertEqual(group, {line for race in races if race <= group for line in race})
        # The host's access may fault for only one of several operations.
        self.assertEqual({max(pair) for pair in with_host}, {line for line, others in host.items() if others})
        for pair in with_host:
            self.assertIn(min(pair), host[max(pair)])
        self.assertTrue(races and with_host)
