"""The files in which the run's processes save their results, and the command that makes a report of them."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from warpgrind import installation, process

GROUP = "WARPGRIND_RUN_GROUP"


def saved() -> list[Path]:
    """Brings this process's files up to date, and lists the run's. A worker of xdist gets only its own."""
    process.checkpoint()
    group = os.environ.get(GROUP)
    starts = (group, f"{os.getpid()}-") if group else ""
    folder = Path(os.environ["WARPGRIND_RUN_FOLDER"])
    names = (name for name in os.listdir(folder) if name.endswith(".json") and name.startswith(starts))
    # Such a file only says that its process has not ended.
    return [folder / name for name in sorted(names) if not name.endswith("-running.json")]


def run_report(files: Sequence[Path], options: Sequence[str], cwd: Path | None = None) -> tuple[str, str]:
    """Gives what `warpgrind report` writes to its standard output, and the text that it prints."""
    environment = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    command = [str(installation.COMMAND), "report", "--checkpoints", *options, "--", *map(str, files)]
    run = subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        env=environment,
        cwd=cwd,
    )
    return run.stdout, run.stderr
