"""Where the command, its libraries and its helpers are."""

import importlib.util
import os
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
# A wheel has the installed tree inside the package. Elsewhere the package is in lib/warpgrind/python of the tree.
PREFIX = PACKAGE if (PACKAGE / "bin").is_dir() else PACKAGE.parents[3]
COMMAND = PREFIX / "bin" / "warpgrind"
BANK_LIBRARY = PREFIX / "lib" / "libwarpgrind.so"


def cache_folder(name: str) -> Path:
    """A folder in Warpgrind's cache, or in the run's own folder if there is no cache to write to."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "warpgrind", name)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        pass
    if not os.access(folder, os.W_OK):
        folder = Path(os.environ["WARPGRIND_RUN_FOLDER"], "warpgrind", name)
        folder.mkdir(parents=True, exist_ok=True)
    return folder


def _within_package(name: str, relative: str) -> list[str]:
    spec = importlib.util.find_spec(name)
    paths = (Path(folder, relative) for folder in (spec and spec.submodule_search_locations) or ())
    return [str(path) for path in paths if path.exists()]


def offer_installed_tools() -> None:
    """Tells the command and its libraries, through the environment, what this Python's packages bring."""
    known = os.environ.get("WARPGRIND_MORE_TOOLS", "").split(":")
    found = _within_package("nvidia", "cu13/bin") + _within_package("triton", "backends/nvidia/bin")
    if found:
        os.environ["WARPGRIND_MORE_TOOLS"] = ":".join(dict.fromkeys(filter(None, known + found)))
    for library in _within_package("scipy_openblas32", "lib/libscipy_openblas.so"):
        os.environ.setdefault("WARPGRIND_OPENBLAS", library)
