"""What the command tests share: running the built command, and compiling CUDA programs only once."""

import fcntl
import functools
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
CASES = ROOT / "tests" / "cases"
BUILD = Path(os.environ.get("WARPGRIND_BUILD", ROOT / "build")).resolve()
WARPGRIND = BUILD / "bin" / "warpgrind"
if "WARPGRIND_TEST_TOOLKIT" in os.environ:
    os.environ["CUDA_HOME"] = os.environ["WARPGRIND_TEST_TOOLKIT"]
USER_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "warpgrind"
# The flags with which the cases were measured, but for PTX alone: the tests never run machine code.
# The PTX stands in the program as text, where a test can change it.
NVCC_FLAGS = ("-std=c++17", "-gencode=arch=compute_90a,code=compute_90a", "-lineinfo", "--no-compress")
# WARPGRIND_PLAIN=all but for `cubin`, with which each kernel waits for nvdisasm. test_cubins.py compares that path.
ALL_PLAIN = "jit,tapes,vectors,groups,shapes,memo,hoist,repeats"

Argument = str | int | Path
Json = dict[str, Any]
Process = subprocess.CompletedProcess[str]


def warpgrind(
    *arguments: Argument,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: str = "",
    timeout: float = 600,
) -> Process:
    """Runs the command and captures its output; `env` adds to the environment."""
    return subprocess.run(
        [WARPGRIND, *map(str, arguments)],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        errors="backslashreplace",
        timeout=timeout,
    )


@functools.cache
def nvcc() -> Path:
    """The compiler of the build, or that of the toolkit which WARPGRIND_TEST_TOOLKIT names."""
    if "WARPGRIND_TEST_TOOLKIT" in os.environ:
        return Path(os.environ["WARPGRIND_TEST_TOOLKIT"], "bin", "nvcc").resolve()
    finder = [sys.executable, str(ROOT / "tools" / "fetch_toolkit.py"), "--print-nvcc"]
    return Path(subprocess.check_output(finder, text=True).rstrip("\n"))


@functools.cache
def toolkit_release() -> tuple[int, ...]:
    found = re.search(r"release (\d+)\.(\d+)", subprocess.check_output([nvcc(), "--version"], text=True))
    assert found
    return tuple(map(int, found.groups()))


def toolkit_libraries() -> dict[str, str]:
    """The environment in which a program finds the toolkit's shared libraries."""
    return {"LD_LIBRARY_PATH": ":".join(str(nvcc().parents[1] / folder) for folder in ("lib64", "lib"))}


def real_tool(name: str) -> Path:
    found = shutil.which(name, path=f"{nvcc().parent}:{USER_CACHE / 'bin'}") or shutil.which(name)
    assert found, name
    return Path(found)


def _with_headers(source: Path, seen: set[Path]) -> Iterator[Path]:
    if source in seen or not source.is_file():
        return
    seen.add(source)
    yield source
    for name in re.findall(rb'#\s*include\s*"([^"]+)"', source.read_bytes()):
        yield from _with_headers((source.parent / os.fsdecode(name)).resolve(), seen)


def _place(file: Path, folder: Path) -> Path:
    """Where a file of the checkout is copied to in `folder`; any other stays where it is."""
    return folder / file.relative_to(ROOT) if file.is_file() and file.is_relative_to(ROOT) else file


def _words(arguments: tuple[Argument, ...], folder: Path) -> list[str]:
    return [str(_place(word.resolve(), folder) if isinstance(word, Path) else word) for word in arguments]


def compiled(*arguments: Argument, flags: tuple[str, ...] = NVCC_FLAGS, name: str = "program") -> Path:
    """Gives the file `name` that nvcc makes of `flags` and `arguments`, where each input is a Path.

    Results are kept in the user's cache, for every checkout, by the compiler, the arguments and the content of the
    inputs and of the headers that they include in quotes. A program names its sources, so it is compiled from copies
    that lie beside it. Never change the file.
    """
    seen: set[Path] = set()
    files = [file for word in arguments if isinstance(word, Path) for file in _with_headers(word.resolve(), seen)]
    key = hashlib.sha256(repr((nvcc(), nvcc().stat().st_mtime_ns, flags, _words(arguments, Path()), name)).encode())
    for file in files:
        key.update(file.read_bytes())
    folder = USER_CACHE / "test-programs" / key.hexdigest()[:24]
    command = [str(nvcc()), *flags, *_words(arguments, folder / "sources")]
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "done").exists():
            for file in files:
                if (copy := _place(file, folder / "sources")) != file:
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(file, copy)
            built = subprocess.run([*command, "-o", folder / name], capture_output=True, text=True)
            if built.returncode:
                raise RuntimeError(f"nvcc failed:\n{built.stdout}{built.stderr}")
            (folder / "done").touch()
    return folder / name


def compiled_ptx(*arguments: Argument, flags: tuple[str, ...] = NVCC_FLAGS) -> Path:
    return compiled("-ptx", *arguments, flags=flags, name="program.ptx")


def kept_sources(files: Mapping[str, str]) -> Path:
    """Generated sources, in a folder whose path depends only on them, so that `compiled` finds its work again."""
    texts = "\0".join(files[name] for name in sorted(files))
    folder = USER_CACHE / "test-programs" / hashlib.sha256(texts.encode()).hexdigest()[:24]
    for name, text in files.items():
        path = folder / name
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = path.with_suffix(f".{os.getpid()}")
            draft.write_text(text)
            draft.rename(path)
    return folder


def kept_source(name: str, text: str) -> Path:
    return kept_sources({name: text}) / name


def without_notes(report: Json) -> list[Json]:
    """Its errors and warnings."""
    return [finding for finding in report["findings"] if finding["severity"] != "note"]


def directives(case: Path, name: str) -> list[str]:
    """What follows `// name:` in those comments of a case that have a line to themselves."""
    return re.findall(rf"^// {name}: (.*)", case.read_text(), re.MULTILINE)


def case_arguments(case: Path) -> list[Argument]:
    """What `run` needs for a case: its GPU and its program, compiled with its `// flags:`."""
    flags = " ".join(directives(case, "flags")).split()
    sm = next((flag.removeprefix("-arch=sm_") for flag in flags if flag.startswith("-arch=")), "90a")
    own = [flag for flag in flags if not flag.startswith("-arch=")]
    usual = [flag.replace("90a", sm) for flag in NVCC_FLAGS]
    return ["--arch", f"sm_{sm.rstrip('af')}", compiled(case, flags=(*usual, *own))]


@functools.cache
def simd_levels() -> tuple[str, ...]:
    """The values of WARPGRIND_SIMD that this build can run on this processor."""
    best = re.search(r"^SIMD +ok +(\w+)", warpgrind("doctor", env={"WARPGRIND_SIMD": ""}).stdout, re.MULTILINE)
    assert best
    levels = ("avx512", "avx2", "portable")
    return levels[levels.index(best[1]) :]


class CommandTest(unittest.TestCase):
    """A test with a folder of its own, in which the command runs."""

    def setUp(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="warpgrind-test-")).resolve()
        self.addCleanup(shutil.rmtree, self.folder)

    def write(self, name: str, content: str | bytes) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def warpgrind(self, *arguments: Argument, status: int | None = 0, **options: Any) -> Process:
        """Runs the command and requires this exit status, unless it is None."""
        process = warpgrind(*arguments, **{"cwd": self.folder, **options})
        if status is not None:
            self.assertEqual(process.returncode, status, f"\n{process.stdout[-2000:]}{process.stderr[-4000:]}")
        return process

    def report(
        self, command: str, *arguments: Argument, status: int | None = 0, **options: Any
    ) -> tuple[Process, Json]:
        """Like `warpgrind`, for a command that takes --json FILE; also gives that report."""
        saved = self.folder / "report.json"
        saved.unlink(missing_ok=True)
        process = self.warpgrind(command, "--json", saved, *arguments, status=status, **options)
        self.assertTrue(saved.exists(), process.stderr)
        return process, json.loads(saved.read_text())
