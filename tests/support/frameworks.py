"""The environment that has PyTorch and the other frameworks. It is made once, in the user's cache."""

import fcntl
import functools
import os
import shutil
import subprocess
import sys
from pathlib import Path

from support.command import ROOT, USER_CACHE

REQUIREMENTS = ROOT / "tests" / "frameworks" / "requirements.txt"
FOLDER = USER_CACHE / "test-python"


@functools.cache
def python() -> Path:
    USER_CACHE.mkdir(parents=True, exist_ok=True)
    installed = FOLDER / REQUIREMENTS.name
    with open(USER_CACHE / "test-python.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not installed.exists() or installed.read_bytes() != REQUIREMENTS.read_bytes():
            print(f"Installing the frameworks into {FOLDER}", file=sys.stderr, flush=True)
            subprocess.run([sys.executable, "-m", "venv", "--clear", "--without-pip", FOLDER], check=True)
            pip = [sys.executable, "-m", "pip", "--python", str(FOLDER / "bin/python"), "install", "--quiet"]
            subprocess.run([*pip, "--no-compile", "--no-cache-dir", "-r", REQUIREMENTS], check=True)
            shutil.copy(REQUIREMENTS, installed)
    return FOLDER / "bin" / "python"


def environment() -> dict[str, str]:
    """Only the modules that are imported get compiled, and none beside its source."""
    return {
        "PATH": f"{python().parent}:{os.environ['PATH']}",
        "PYTHONPYCACHEPREFIX": str(FOLDER / "bytecode"),
        "PYTHONDONTWRITEBYTECODE": "",
    }
