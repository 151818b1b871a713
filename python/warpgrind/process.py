"""The library that `warpgrind run` has loaded into this process. src/host/preload/python.c is its other side."""

import ctypes
import faulthandler
import functools
import os
import signal
import sys
import sysconfig
from types import FrameType

from warpgrind import installation

library = ctypes.CDLL(None)
is_active = hasattr(library, "warpgrind_checkpoint")
# Under --gpu the real driver runs the program.
is_simulated = is_active and not hasattr(library, "warpgrind_on_gpu")

_STACK_SIGNAL = signal.SIGRTMAX - 3
_INSTALLED = (sysconfig.get_path("stdlib"), str(installation.PACKAGE), "<")
_added_scripts: set[str] = set()


@functools.cache
def is_users(file: str) -> bool:
    """As opposed to a file of Python, of an installed package or of a cache."""
    parts = ("/site-packages/", "/dist-packages/", "/warpgrind/frameworks/")
    return not file.startswith(_INSTALLED) and not any(part in file for part in parts)


def users_frame() -> FrameType | None:
    frame: FrameType | None = sys._getframe(1)
    while frame and not is_users(frame.f_code.co_filename):
        frame = frame.f_back
    return frame


def _offer_stacks() -> None:
    descriptor = os.memfd_create("warpgrind-stack")
    faulthandler.register(_STACK_SIGNAL, descriptor, all_threads=False)
    library.warpgrind_watch_script(_STACK_SIGNAL, descriptor)


@functools.cache
def watch_script() -> None:
    """From now on, calls of CUDA are placed at the script's line."""
    _offer_stacks()
    os.register_at_fork(after_in_child=_offer_stacks)


def add_scripts() -> None:
    """Hands over those of the user's modules that may hold the source of a kernel which was compiled from a copy."""
    files = (getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values()))
    for file in {file for file in files if isinstance(file, str) and is_users(file)} - _added_scripts:
        _added_scripts.add(file)
        if file.endswith(".py") and os.path.isfile(file) and os.access(file, os.R_OK):
            with open(file, "rb") as source:
                text = source.read()
            if any(sign in text for sign in (b"__global__", b"__device__", b"__shared__", b"triton.jit")):
                library.warpgrind_add_script(os.fsencode(os.path.abspath(file)))


def checkpoint() -> None:
    """Waits for the device, which orders nothing in the program, and saves all that was found."""
    if is_simulated:
        library.warpgrind_drain()
    add_scripts()
    library.warpgrind_checkpoint()


@functools.cache
def note_unchecked(what: str) -> None:
    library.warpgrind_note_unchecked(what.encode())


def note_refusal(message: str, advice: str) -> None:
    """The program may go on, and the run ends with status 2."""
    library.warpgrind_note_refusal(message.encode(errors="replace"), advice.encode())


def refuse_cuda(message: str, advice: str) -> None:
    """Ends the program with status 2 if it has begun to use CUDA, or when it does."""
    for stream in sys.stdout, sys.stderr:
        if stream:
            stream.flush()
    library.warpgrind_refuse_cuda(message.encode(errors="replace"), advice.encode())
