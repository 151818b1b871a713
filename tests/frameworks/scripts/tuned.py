"""One candidate of a tuner overruns. Two other kernels have warnings that their user can do nothing about."""

import cupy
import torch
import triton
import triton.language as tl


@triton.autotune([triton.Config({"BLOCK": 64}), triton.Config({"BLOCK": 128}, num_warps=2)], key=[])
@triton.jit
def fill(out, BLOCK: tl.constexpr):
    tl.store(out + tl.arange(0, BLOCK), 1.0)


@triton.jit
def raise_flag(flag):
    tl.store(flag + tl.arange(0, 128) // 128, 1)


fill[(1,)](torch.empty(64, device="cuda"))
raise_flag[(1,)](torch.empty(1, dtype=torch.int, device="cuda"))
columns = cupy.arange(256 * 256, dtype=cupy.float32).reshape(256, 256)
assert cupy.ascontiguousarray(columns.T)[1, 0] == 1
