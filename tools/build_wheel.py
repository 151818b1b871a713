"""Builds the manylinux_2_28 wheel, which carries the libraries that it needs. usage: build_wheel.py BUILD_FOLDER

The compiler for that old glibc is fetched into the user's cache. Without it, as on other processors, the system's
compiler builds the wheel, which is then tagged for the oldest glibc that it can run on.
"""

import asyncio
import fcntl
import hashlib
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import fetch_toolkit

HERE = Path(__file__).resolve().parent
PINS = HERE / "wheel-toolchain.txt"
TRIPLET = "x86_64-conda-linux-gnu"
# The command links these beside the libraries that ask for them.
OWN_LIBRARIES = ("libcudart.so.13", "libwarpgrind-driver.so.1")
# conda-forge has no Zydis, and Debian's asks for nothing newer than glibc 2.14.
FROM_THE_SYSTEM = {"include": ("/usr/include", "Zy[dc]*"), "lib": ("/usr/lib/x86_64-linux-gnu", "libZydis.so*")}


def toolchain() -> Path:
    if platform.machine() != "x86_64":
        raise LookupError("the pinned packages are for x86-64")
    prefix = fetch_toolkit.CACHE / f"manylinux-{hashlib.sha256(PINS.read_bytes()).hexdigest()[:12]}"
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with open(prefix.parent / "fetch.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not prefix.exists():
            with tempfile.TemporaryDirectory(dir=prefix.parent, prefix="fetch-") as scratch:
                asyncio.run(fetch_toolkit.unpack("manylinux", Path(scratch), PINS, prefix)).rename(prefix)
        for specs in prefix.glob("lib/gcc/*/*/specs"):  # they would put this folder on each library's search path
            specs.unlink()
        for folder, (source, pattern) in FROM_THE_SYSTEM.items():
            for file in Path(source).glob(pattern):
                if not (prefix / folder / file.name).is_symlink():
                    (prefix / folder / file.name).symlink_to(file)
    return prefix


def environment_of(prefix: Path) -> dict[str, str]:
    return {
        "CC": f"{prefix}/bin/{TRIPLET}-gcc",
        "CFLAGS": f"-isystem {prefix}/include",
        "LDFLAGS": f"-L{prefix}/lib -Wl,-rpath-link,{prefix}/lib",
        "CMAKE_PREFIX_PATH": str(prefix),
        "PKG_CONFIG_LIBDIR": f"{prefix}/lib/pkgconfig",
    }


def main(build: Path) -> None:
    compiling, repairing, tag = {}, {}, "auto"
    try:
        prefix = toolchain()
        compiling, tag = environment_of(prefix), "manylinux_2_28_x86_64"
        repairing = {"AUDITWHEEL_LD_LIBRARY_PATH": f"{prefix}/lib"}
    except Exception as error:  # the client raises a class of its own for each kind of failure
        print(f"Could not fetch the compiler for manylinux_2_28, so the system's is used: {error}", file=sys.stderr)
    work = build / "wheel"
    shutil.rmtree(work / "plain", ignore_errors=True)
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run(
        [*pip, "install", "--upgrade", "--target", work / "tools", "-r", HERE / "wheel-tools.txt"], check=True
    )
    subprocess.run(
        [*pip, "wheel", "--no-deps", "-w", work / "plain", f"--config-settings=build-dir={work / tag}", HERE.parent],
        env=os.environ | compiling | {"WARPGRIND_OWN_TOOLKIT": "1"},
        check=True,
    )
    repairing |= {"PYTHONPATH": str(work / "tools"), "PATH": f"{work / 'tools/bin'}:{os.environ['PATH']}"}
    repair = [sys.executable, "-m", "auditwheel", "repair", "--plat", tag, "--strip", "-w", str(build)]
    repair += [f"--exclude={name}" for name in OWN_LIBRARIES]
    subprocess.run([*repair, *(work / "plain").glob("*.whl")], env=os.environ | repairing, check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
