"""Triton and Gluon: each kernel is loaded as PTX, and each candidate of an autotuner runs once."""

import itertools
import os
import re
from collections.abc import Callable, Sequence
from typing import Any

import triton.testing
from triton.compiler.compiler import CompiledKernel
from triton.runtime.autotuner import Autotuner
from triton.runtime.jit import DependenciesFinder

from warpgrind.hooks import replace

# For each kernel that is tuned, by its Python function: what its configurations set.
_tuned: dict[Callable[..., Any], list[str]] = {}


def _configuration(kernel: Any) -> str:
    """As in "BLOCK=128, num_warps=4, num_stages=3", or empty for a kernel that is not tuned."""
    function = getattr(kernel.src, "fn", None)
    tuned = _tuned.get(getattr(function, "fn", None))  # type: ignore[arg-type]
    if function is None or tuned is None:
        return ""
    values = {function.arg_names[path[0]]: value for path, value in kernel.src.constants.items()}
    values |= kernel.metadata._asdict()
    return ", ".join(f"{name}={getattr(values[name], 'value', values[name])}" for name in tuned if name in values)


def _with_named_parameters(kernel: Any) -> str:
    """Its PTX, where each parameter's name ends with the Python one. A tuple or a descriptor ends the count."""
    given = [(name, kind) for name, kind in getattr(kernel.src, "signature", {}).items() if kind != "constexpr"]
    plain = itertools.takewhile(lambda pair: re.fullmatch(r"\*?\w+", str(pair[1]), re.ASCII), given)
    names = {str(i): name for i, (name, _) in enumerate(plain) if re.fullmatch(r"\w+", str(name), re.ASCII)}
    return re.sub(
        rf"\b{re.escape(kernel.name)}_param_(\d+)\b",
        lambda found: f"{found[0]}_$_{names[found[1]]}" if found[1] in names else found[0],
        kernel.asm["ptx"],
    )


def _run_once(
    _original: Any,
    fn: Callable[[], Any],
    *arguments: Any,
    quantiles: Sequence[float] | None = None,
    return_mode: str = "mean",
    **_options: Any,
) -> float | list[float]:
    """Times mean nothing here, so all take a millisecond, and the first candidate wins."""
    fn()
    quantiles = quantiles or next((given for given in arguments if _are_quantiles(given)), None)
    if quantiles and len(quantiles) > 1:
        return [1.0] * len(quantiles)
    return [1.0] if return_mode == "all" and not quantiles else 1.0


def _are_quantiles(given: Any) -> bool:
    return isinstance(given, (list, tuple)) and all(isinstance(item, float) for item in given)


def install() -> None:
    replace(triton.testing, "do_bench", "fn", "quantiles")(_run_once)
    replace(triton.testing, "do_bench_cudagraph", "fn", "quantiles")(_run_once)

    @replace(Autotuner, "__init__", "configs")
    def note_configurations(original: Any, self: Any, *args: Any, **kwargs: Any) -> None:
        original(self, *args, **kwargs)
        names = [name for config in self.configs for name in config.kwargs] + ["num_warps", "num_stages"]
        for option in "num_ctas", "maxnreg":
            names += [option] if len({getattr(config, option, None) for config in self.configs}) > 1 else []
        _tuned[self.base_fn] = list(dict.fromkeys(names))

    # Its cache knows a function by its text and first line, and would name the file of a copy that stood elsewhere.
    @replace(DependenciesFinder, "__init__", "globals")
    def hash_file_too(original: Any, self: Any, *args: Any, **kwargs: Any) -> None:
        original(self, *args, **kwargs)
        self.hasher.update(os.fsencode(self.globals.get("__file__") or ""))

    # The cubin's copy of the PTX lacks the comments in which Triton names the caller of tl.sum and the like.
    @replace(CompiledKernel, "_init_handles")
    def load_ptx(original: Any, self: Any) -> None:
        if self.module is not None or "ptx" not in self.asm:
            original(self)
            return
        configuration = " ".join(_configuration(self).split())
        heading = f"// configuration: {configuration}\n" if configuration else ""
        cubin, self.kernel = self.kernel, f"{heading}{_with_named_parameters(self)}\0".encode()
        try:
            original(self)
        finally:
            self.kernel = cubin
