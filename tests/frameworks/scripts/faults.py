"""Faults that lie between PyTorch's operators and a kernel, and an operator that only CUDA has."""

import torch
import triton
import triton.language as tl
from numba import cuda


@triton.jit
def fill(out, BLOCK: tl.constexpr):
    tl.store(out + tl.arange(0, BLOCK), 1.0)  # out-of-bounds


@triton.jit
def count(STEP: tl.constexpr, one, size, total):
    tl.store(total, tl.load(total) + STEP * one * size)


@cuda.jit
def count_rows(rows, size, total):
    total[0] += size


count[(2,)](1, 1, 7, torch.zeros(1, device="cuda"))
count_rows[2, 1](cuda.device_array((2, 2)), 7, cuda.to_device([0]))

half_written = torch.empty(256, device="cuda")
fill[(1,)](half_written, 128)
half_written.sum()  # uninitialized

shared = torch.zeros(128, device="cuda")
torch.cuda.synchronize()
with torch.cuda.stream(torch.cuda.Stream()):
    shared.add_(1)
shared.sum()  # race
torch.cuda.synchronize()

graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    fill[(1,)](torch.empty(100, device="cuda"), 128)
graph.replay()

try:
    torch._convert_weight_to_int4pack(torch.zeros(8, 64, dtype=torch.uint8, device="cuda"), 2)  # refused
except NotImplementedError:
    print("refused, and went on")
