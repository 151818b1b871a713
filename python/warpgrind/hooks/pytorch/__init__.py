"""PyTorch. Its CUDA wheel holds no PTX, so its own operators are served by its CPU kernels, on the same bytes.

`dispatch` puts a Python kernel in the place of each CUDA kernel, below autograd and autocast. `operators` says what
one reads and writes, and `kernels` has what the CPU lacks or does otherwise. Kernels of Triton and of extensions never
come this way: they are launched and checked like any other.
"""

from collections.abc import Callable
from typing import Any

import torch

from warpgrind.hooks import must_fit, replace


def _hold_switch(name: str, value: bool) -> None:
    getattr(torch._C, name)(value)
    setattr(torch._C, name, lambda _: None)


def _start() -> None:
    with must_fit("torch"):
        from warpgrind.hooks.pytorch import dispatch

        dispatch.install()
        # cuDNN and the fused forms of attention have no CPU kernels, and scripts often ask for them.
        _hold_switch("_set_cudnn_enabled", False)
        vars(type(torch.backends.cudnn))["enabled"].setter = torch._C._set_cudnn_enabled
        for backend in "flash", "mem_efficient", "cudnn":
            _hold_switch(f"_set_sdp_use_{backend}", False)
        _hold_switch("_set_sdp_use_math", True)
        torch.backends.mha.set_fastpath_enabled(False)  # which makes nested tensors
        torch._C._cuda_sleep = lambda _cycles: None


def install() -> None:
    if torch.version.cuda:
        torch.cuda._lazy_call(_start)


def skip_benchmarks() -> None:
    """Each candidate of Inductor's tuner runs once, and the first wins."""
    from torch._inductor import config
    from torch._inductor.runtime import benchmarking

    def run_once(_original: Any, _self: Any, _callable: Callable[[], Any], *_args: Any, **_kwargs: Any) -> float:
        _callable()
        return 1.0

    replace(benchmarking.InductorBenchmarker, "benchmark_gpu", "_callable")(run_once)
    # Its trees of graphs need the caching allocator. Plain graphs do not.
    config.triton.cudagraph_trees = False
