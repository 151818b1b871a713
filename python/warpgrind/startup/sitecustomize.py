"""Runs first in each Python that `warpgrind run` starts, since its folder is put on PYTHONPATH.

It only waits for a framework to be imported, so other programs run as they always do. Every version of Python 3 must
be able to read it.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

# The modules for which warpgrind.hooks has something to do.
WATCHED = {
    "cuda.bindings",
    "cupy",
    "cutlass",
    "numba.cuda",
    "pycuda",
    "tilelang",
    "torch",
    "torch._inductor.runtime.benchmarking",
    "torch.utils.cpp_extension",
    "triton",
    "tvm_ffi",
    "warp",
}
PACKAGE = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))


class HookedLoader:
    """Stands in for a module's loader until the module runs."""

    def __init__(self, loader: "Any") -> None:
        self.loader = loader

    def __getattr__(self, name: str) -> "Any":
        return getattr(self.__dict__.get("loader"), name)

    def exec_module(self, module: "Any") -> None:
        from warpgrind import hooks

        module.__loader__ = module.__spec__.loader = self.loader
        with hooks.around_import(module.__spec__.name):
            self.loader.exec_module(module)


class Finder:
    def find_spec(self, name: str, path: "Any" = None, target: "ModuleType | None" = None) -> "ModuleSpec | None":
        if name == "warpgrind":  # the one that belongs to the command, whatever is installed
            from importlib.machinery import PathFinder

            return PathFinder.find_spec(name, [os.path.dirname(PACKAGE)])
        if name not in WATCHED or sys.version_info < (3, 10):
            return None
        for finder in sys.meta_path:
            spec = finder.find_spec(name, path, target) if finder is not self and hasattr(finder, "find_spec") else None
            if spec:
                if hasattr(spec.loader, "exec_module"):
                    spec.loader = HookedLoader(spec.loader)  # type: ignore[assignment]
                return spec
        return None


def run_the_next_sitecustomize() -> None:
    here = os.path.realpath(os.path.dirname(__file__))
    sys.path[:] = [folder for folder in sys.path if os.path.realpath(folder) != here]
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
        sys.modules[__name__] = this


sys.meta_path.insert(0, Finder())
run_the_next_sitecustomize()
