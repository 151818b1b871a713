"""Fetches NVIDIA's nvcc and nvdisasm into the user's cache, each only if the machine has none.

Everything is put together in a temporary folder and then renamed into place, under a lock, so an interrupted or
a simultaneous run leaves nothing half done. WARPGRIND_CHANNEL names a mirror of conda-forge.
"""

import argparse
import asyncio
import fcntl
import importlib
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "warpgrind"
TARGET = "targets/x86_64-linux"
USUAL_TOOLKIT = "/usr/local/cuda"
# As CUDART_VERSION gives them. The stand-in runtime serves both releases, and is compiled against the later one.
OLDEST_TO_RUN, OLDEST_TO_BUILD = 12000, 13000
# The build needs these too, and a toolkit from conda or PyPI may lack them.
LIBRARY_HEADERS = ("cublasLt.h", "curand.h")


def headers_of(nvcc: Path) -> Path:
    """Conda keeps them only under `targets`."""
    prefix = nvcc.resolve().parents[1]
    folders = [prefix / "include", *prefix.glob("targets/*/include")]
    return next((folder for folder in folders if (folder / "cuda_runtime_api.h").exists()), folders[0])


def will_do(nvcc: Path, oldest: int) -> bool:
    header = headers_of(nvcc) / "cuda_runtime_api.h"
    found = re.search(rb"#define CUDART_VERSION +(\d+)", header.read_bytes()) if header.exists() else None
    needed = LIBRARY_HEADERS if oldest == OLDEST_TO_BUILD else ()
    return bool(found and int(found[1]) >= oldest) and all(header.with_name(name).exists() for name in needed)


def find(name: str, oldest: int = OLDEST_TO_RUN) -> Path | None:
    """Looks where the command does; see src/base/tools.h. A script that only wraps nvcc does not count."""
    toolkits = [os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH")]
    folders = [f"{toolkit}/bin" for toolkit in toolkits if toolkit]
    folders += [*os.get_exec_path(), f"{USUAL_TOOLKIT}/bin", f"{CACHE}/bin", f"{CACHE}/cuda/bin"]
    if name != "nvcc" and (nvcc := find("nvcc")):
        folders.insert(0, str(nvcc.resolve().parent))
    programs = (Path(found) for folder in folders if (found := shutil.which(name, path=folder)))
    return next((program for program in programs if name != "nvcc" or will_do(program, oldest)), None)


def conda_client(scratch: Path) -> Any:
    if "rattler" not in sys.modules:
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile", "--require-hashes"]
        quiet = {"PIP_ROOT_USER_ACTION": "ignore", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
        arguments = ["--only-binary=:all:", "--target", str(scratch / "client"), "-r", str(HERE / "conda-client.txt")]
        subprocess.run(pip + arguments, env=os.environ | quiet, check=True)
        sys.path.insert(0, str(scratch / "client"))
    return importlib.import_module("rattler")


async def unpack(part: str, scratch: Path, listed: Path = HERE / "toolkit.txt", home: Path = CACHE / "cuda") -> Path:
    """Gives a folder that holds the part's packages, to be moved to `home`. The client checks each one's checksum."""
    rattler = conda_client(scratch)
    pins = [row[1:] for row in map(str.split, listed.read_text().splitlines()) if row[0] == part]
    specs = [f"{name} =={version} {build}" for name, version, build, _ in pins]
    channel = os.environ.get("WARPGRIND_CHANNEL", "conda-forge")
    gateway = rattler.Gateway(cache_dir=scratch / "index")
    found = await gateway.query([channel], ["linux-64", "noarch"], specs, recursive=False)
    by_checksum = {record.sha256.hex(): record for records in found for record in records if record.sha256}
    for name, version, _, checksum in pins:
        if checksum not in by_checksum:
            raise LookupError(f"{channel} has no {name} {version} with the checksum {checksum}")
    await rattler.install(
        [by_checksum[pin[-1]] for pin in pins],
        target_prefix=scratch / part,
        alternative_target_prefix=home,
        cache_dir=scratch / "packages",
        execute_link_scripts=False,
        show_progress=False,
    )
    return scratch / part


def fetch(part: str, scratch: Path) -> None:
    if platform.machine() != "x86_64":
        raise LookupError("the pinned packages are for x86-64")
    print(f"Fetching NVIDIA's {part} 13.0 into {CACHE}; NVIDIA's CUDA licence applies to it.", flush=True)
    folder = asyncio.run(unpack(part, scratch))
    if part == "nvdisasm":
        (CACHE / "bin").mkdir(exist_ok=True)
        (folder / "bin" / part).replace(CACHE / "bin" / part)
        return
    # Give it the shape of an installed toolkit.
    (folder / "include").symlink_to(f"{TARGET}/include")
    (folder / "lib64").symlink_to(f"{TARGET}/lib")
    (folder / TARGET / "nvvm").symlink_to("../../nvvm")
    shutil.rmtree(CACHE / "cuda", ignore_errors=True)
    folder.rename(CACHE / "cuda")


def provide(part: str, oldest: int = OLDEST_TO_RUN) -> bool:
    if find(part, oldest):
        return True
    try:
        CACHE.mkdir(parents=True, exist_ok=True)
        with open(CACHE / "fetch.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not find(part, oldest):
                with tempfile.TemporaryDirectory(dir=CACHE, prefix="fetch-") as scratch:
                    fetch(part, Path(scratch))
    except Exception as error:  # the client raises a class of its own for each kind of failure
        print(f"Could not fetch {part}: {error}", file=sys.stderr)
        return False
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--to-build", action="store_true", help="require CUDA 13, whose headers Warpgrind's build needs"
    )
    parser.add_argument("--print-nvcc", action="store_true", help="only print the compiler of the build and the tests")
    options = parser.parse_args()
    if options.print_nvcc:
        nvcc = find("nvcc", OLDEST_TO_BUILD) or sys.exit(
            "Found no CUDA 13 toolkit with cuBLAS and cuRAND; `make` fetches one."
        )
        print(nvcc.resolve())
        return
    if not provide("nvcc", OLDEST_TO_BUILD if options.to_build else OLDEST_TO_RUN):
        sys.exit("Warpgrind needs nvcc and its headers: install a CUDA 13 toolkit, with cuBLAS and cuRAND.")
    if not provide("nvdisasm"):
        print("Without it, costs are counted as the PTX is written and are marked as inexact.", file=sys.stderr)


if __name__ == "__main__":
    main()
