"""`pytest --warpgrind`.

Warpgrind must be in a process from its start, so the first pytest only starts a second one under `warpgrind run`.
There the results are saved after each phase of each test, and an error that is new, or came again, fails that phase.
"""

import argparse
import json
import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import Any

import pytest

from warpgrind import checkpoints, installation, process, reports

MARKER = "skip_warpgrind"
# Names a file that the second pytest makes once it has shown the report.
SHOWN = "WARPGRIND_PYTEST_SHOWN"
UNCHECKED = 2


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("warpgrind", "checking CUDA kernels on the CPU")
    group.addoption("--warpgrind", action="store_true", help="run under Warpgrind; a kernel's error fails its test")
    group.addoption("--warpgrind-json", metavar="FILE", help="also save the whole record")
    group.addoption("--warpgrind-html", metavar="FILE", help="also write the page")
    group.addoption(
        "--warpgrind-options", metavar="WORDS", default="", help="for `warpgrind run`, such as '--arch sm_80'"
    )


def _is_asked_for(options: argparse.Namespace) -> bool:
    return bool(options.warpgrind or options.warpgrind_json or options.warpgrind_html)


def _output_options(options: argparse.Namespace) -> list[str]:
    files = {"--json": options.warpgrind_json, "--html": options.warpgrind_html}
    return [f"{option}={file}" for option, file in files.items() if file]


# ---- The first pytest ----

_first_options = pytest.StashKey[argparse.Namespace]()


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config, args: list[str]) -> None:
    """It leaves conftest.py alone, which may need a GPU, and so must drop the options that are declared there."""
    options = early_config.known_args_namespace
    if _is_asked_for(options) and not process.is_active:
        early_config.stash[_first_options] = options
        options.noconftest = True
        args.clear()


def _call(command: Sequence[str], environment: dict[str, str]) -> int:
    """Ctrl-C reaches the child by itself."""
    with subprocess.Popen(command, env=environment) as child:
        ended = signal.signal(signal.SIGTERM, lambda number, _: child.send_signal(number))
        interrupted = signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            return child.wait()
        finally:
            signal.signal(signal.SIGTERM, ended)
            signal.signal(signal.SIGINT, interrupted)


def _run_second_pytest(config: pytest.Config, options: argparse.Namespace, folder: Path) -> int:
    given = list(map(str, config.invocation_params.args))
    is_command = given == sys.argv[1:] and re.search(r"py\.?test(/__main__\.py)?$", sys.argv[0])
    python = [sys.executable, *(sys.orig_argv[1:] if is_command else ["-m", "pytest", *given])]
    # It is read again below, so it must be a plain file.
    record = Path(options.warpgrind_json or folder / "record.json")
    if record.exists() and not record.is_file():
        raise pytest.UsageError(f"--warpgrind-json needs a file, and {record} is none")
    before = record.stat().st_mtime_ns if record.exists() else None
    command = [str(installation.COMMAND), "run", "--no-text", "--no-progress", *shlex.split(options.warpgrind_options)]
    command += [f"--json={record}", *_output_options(options), "--", *python[:1], "--", *python[1:]]
    installation.offer_installed_tools()
    status = _call(command, {**os.environ, SHOWN: str(folder / "shown")})
    if not record.exists() or record.stat().st_mtime_ns == before:
        return status or UNCHECKED
    result = json.loads(record.read_bytes())
    if not (folder / "shown").exists() and (result["kernels"] or not result["complete"]):
        subprocess.run([installation.COMMAND, "report", "--", record])
    return UNCHECKED if status == UNCHECKED else int(result["program_exit"] or not result["complete"])


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> int | None:
    if _first_options not in config.stash:
        return None
    if capture := config.pluginmanager.get_plugin("capturemanager"):
        capture.stop_global_capturing()
    with tempfile.TemporaryDirectory(prefix="warpgrind-") as folder:
        return _run_second_pytest(config, config.stash[_first_options], Path(folder))


# ---- The second ----


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", f"{MARKER}(reason): skip this test under --warpgrind")
    if not _is_asked_for(config.option):
        return
    if not process.is_active:
        raise pytest.UsageError("--warpgrind comes too late; load its plugin with -p, not from conftest.py")
    config.pluginmanager.register(Checker(config), "warpgrind-checker")


class Checker:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.cwd = config.invocation_params.dir
        parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
        parser.add_argument("--suppressions", action="append", default=[])
        parser.add_argument("--fail-on", choices=("error", "warning", "note"), default="error")
        parser.add_argument("--all", action="store_true")
        self.chosen, _ = parser.parse_known_args(shlex.split(config.option.warpgrind_options))
        self.options = [f"--suppressions={file}" for file in self.chosen.suppressions]
        severities = "error", "warning", "note"
        self.failing = severities[: severities.index(self.chosen.fail_on) + 1]
        self.versions: dict[Path, tuple[int, int]] = {}
        self.latest: dict[Path, reports.Report] = {}
        self.first_tests: dict[str, str] = {}  # by fingerprint
        self.strays: list[str] = []  # findings outside any test
        self.shown = os.environ.pop(SHOWN, None)
        if worker := getattr(config, "workerinput", None):
            os.environ[checkpoints.GROUP] = f"{worker['workerid']}."
        process.watch_script()

    def _has_changed(self, file: Path) -> bool:
        status = file.stat()
        version, self.versions[file] = self.versions.get(file), (status.st_ino, status.st_mtime_ns)
        return version != self.versions[file]

    def _new_findings(self, test: str) -> list[str]:
        """Each file is one kernel's. A report takes time, so one is made only of a file that may fail the test."""
        files = checkpoints.saved()
        scripts = [file for file in files if file.name.endswith("-script.json")]
        found = []
        for file in filter(self._has_changed, files):
            if self.failing == ("error",) and not re.search(rb'"severity": ?"error"', file.read_bytes()):
                continue
            now = reports.read([file, *scripts], self.options, self.cwd)
            for finding in reports.since(self.latest.get(file, reports.Report()), now).findings:
                first = self.first_tests.setdefault(finding.fingerprint, test)
                if finding.severity in self.failing:
                    found.append(f"{finding}" if first == test else f"{finding}\n   = the example is from {first}")
            self.latest[file] = now
        return found

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        for item in items:
            if marker := item.get_closest_marker(MARKER):
                reason = marker.kwargs.get("reason") or next(iter(marker.args), "not under Warpgrind")
                item.add_marker(pytest.mark.skip(reason=reason))

    def pytest_collection_finish(self) -> None:
        self.strays += self._new_findings("the collection")

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        text = "\n\n".join(self._new_findings(item.nodeid))
        has_failed = call.excinfo and not call.excinfo.errisinstance(pytest.skip.Exception)
        if text and not has_failed:
            try:
                pytest.fail(text, pytrace=False)
            except pytest.fail.Exception:
                call.excinfo = pytest.ExceptionInfo.from_current()
        report = (yield).get_result()
        if text and has_failed:
            if hasattr(report.longrepr, "addsection"):
                report.longrepr.addsection("warpgrind", text)
            else:
                report.sections.append(("warpgrind", text))

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self.strays += getattr(node, "workeroutput", {}).get("warpgrind", [])

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None, Any, None]:
        yield
        if not self.config.pluginmanager.has_plugin("dsession"):  # xdist's workers have seen to their own
            self.strays += self._new_findings("the end of the session")
        getattr(self.config, "workeroutput", {})["warpgrind"] = self.strays
        if self.strays and not session.exitstatus:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if hasattr(self.config, "workerinput"):
            return
        options = [*self.options, f"--color={'always' if terminalreporter.hasmarkup else 'never'}"]
        options += ["--all"] * self.chosen.all + ([] if self.shown else _output_options(self.config.option))
        files = checkpoints.saved()
        text = checkpoints.run_report(files, options, self.cwd)[1] if files else "summary:     no kernel was launched"
        terminalreporter.section("warpgrind")
        terminalreporter.write_line(text.strip("\n"))
        if self.strays:
            terminalreporter.write_line("Some of this was found outside any test, which fails the session.", red=True)
        if self.shown:
            Path(self.shown).touch()
