"""What each framework needs in order to run under Warpgrind, done as it is imported.

Before the import it gets a cache of Warpgrind's own, since what it compiles here differs from its usual code, and is
asked for line information. Afterwards its hook patches it. A hook that fails does not fit the framework's version: the
program is then refused, unless it never uses CUDA.
"""

import atexit
import contextlib
import functools
import importlib
import inspect
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from warpgrind import installation, process


class Framework(NamedTuple):
    title: str
    tried: str = ""  # the version
    caches: tuple[str, ...] = ()  # variables that name folders
    settings: Mapping[str, str] = {}
    hook: str = ""  # "module:function" in this package
    cpu_hook: str = ""  # the same, but not under --gpu
    cpu_settings: Mapping[str, str] = {}
    calls_nvcc: bool = False


# By the module that starts it; startup/sitecustomize.py watches for these.
FRAMEWORKS = {
    "cuda.bindings": Framework("cuda.bindings", caches=("CUDA_CACHE_PATH",)),
    "cupy": Framework(
        "CuPy", "14.2", ("CUPY_CACHE_DIR", "CUDA_CACHE_PATH"), hook="cupy:keep_sources", cpu_hook="cupy:bypass_pool"
    ),
    "cutlass": Framework("CuTe DSL", "4.9", ("CUTE_DSL_CACHE_DIR",), {"CUTE_DSL_LINEINFO": "1"}),
    "numba.cuda": Framework("Numba", "numba-cuda 0.30", hook="numba:install"),
    "pycuda": Framework("PyCUDA", caches=("PYCUDA_CACHE_DIR",), calls_nvcc=True),
    "tilelang": Framework("TileLang", "0.1.16", ("TILELANG_CACHE_DIR",), hook="tilelang:install"),
    "torch": Framework(
        "PyTorch",
        "2.11",
        ("TORCHINDUCTOR_CACHE_DIR",),
        cpu_hook="pytorch:install",
        # Its caching allocator would hide overruns, and its own launcher would go round Triton's hook.
        cpu_settings={"PYTORCH_NO_CUDA_MEMORY_CACHING": "1", "TORCHINDUCTOR_USE_STATIC_CUDA_LAUNCHER": "0"},
    ),
    "torch._inductor.runtime.benchmarking": Framework("PyTorch", "2.11", cpu_hook="pytorch:skip_benchmarks"),
    "torch.utils.cpp_extension": Framework("PyTorch", "2.11", ("TORCH_EXTENSIONS_DIR",), calls_nvcc=True),
    "triton": Framework(
        "Triton", "3.6", ("TRITON_CACHE_DIR",), {"TRITON_DISABLE_LINE_INFO": "0"}, cpu_hook="triton:install"
    ),
    "tvm_ffi": Framework("TVM FFI", caches=("TVM_FFI_CACHE_DIR",), calls_nvcc=True),
    "warp": Framework("Warp", "1.20", ("WARP_CACHE_PATH",), hook="warp:install"),
}


def replace(owner: Any, name: str, *parameters: str) -> Callable[[Callable[..., Any]], None]:
    """Decorates a function that takes the place of `owner.name`, and gets that as its first argument.

    The original must exist and have these parameters, or the hook does not fit.
    """
    original = getattr(owner, name)
    for parameter in parameters:
        if parameter not in inspect.signature(original).parameters:
            raise TypeError(f"{name} has no parameter `{parameter}`")

    def decorate(replacement: Callable[..., Any]) -> None:
        setattr(owner, name, functools.wraps(original)(lambda *args, **kwargs: replacement(original, *args, **kwargs)))

    return decorate


@contextlib.contextmanager
def must_fit(module: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        framework = FRAMEWORKS[module]
        version = getattr(sys.modules.get(module.partition(".")[0]), "__version__", "of this version")
        process.refuse_cuda(
            f"Warpgrind's hook does not fit {framework.title} {version}: {type(error).__name__}: {error}",
            f"install the version that it was tried with, {framework.tried}",
        )


@functools.cache
def _start() -> None:
    installation.offer_installed_tools()
    process.watch_script()
    process.add_scripts()  # by the end, the main module has forgotten its file
    atexit.register(process.add_scripts)


def _prepare(framework: Framework) -> None:
    for variable in framework.caches:
        name = variable.lower().removesuffix("_dir").removesuffix("_path").removesuffix("_cache")
        # A tuner's timings on the CPU say nothing about a GPU.
        os.environ[variable] = str(
            installation.cache_folder(f"frameworks/{name}{'' if process.is_simulated else '-gpu'}")
        )
    os.environ.update(framework.settings)
    if process.is_simulated:
        os.environ.update(framework.cpu_settings)
    flags = os.environ.get("NVCC_APPEND_FLAGS", "")
    if framework.calls_nvcc and "-lineinfo" not in flags:
        os.environ["NVCC_APPEND_FLAGS"] = f"{flags} -lineinfo".strip()


@contextlib.contextmanager
def around_import(module: str) -> Iterator[None]:
    if not process.is_active:
        yield
        return
    framework = FRAMEWORKS[module]
    _start()
    _prepare(framework)
    yield
    for hook in filter(None, (framework.hook, framework.cpu_hook if process.is_simulated else "")):
        name, function = hook.split(":")
        with must_fit(module):
            getattr(importlib.import_module(f"{__name__}.{name}"), function)()
