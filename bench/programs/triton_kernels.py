"""Prints a check of a Triton kernel's result, and the seconds that one launch takes once it is compiled.

usage: triton_kernels.py softmax|product
With TRITON_INTERPRET=1 the tensors are on the CPU.
"""

import os
import sys
import time

import torch
import triton
import triton.language as tl

DEVICE = "cpu" if os.environ.get("TRITON_INTERPRET") else "cuda"


@triton.jit
def softmax(x, out, WIDTH: tl.constexpr):
    at = tl.program_id(0) * WIDTH + tl.arange(0, WIDTH)
    row = tl.load(x + at)
    powers = tl.exp(row - tl.max(row))
    tl.store(out + at, powers / tl.sum(powers))


@triton.jit
def product(x, out, WIDTH: tl.constexpr, TILE: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    total = tl.zeros((TILE, TILE), tl.float32)
    for k in range(0, WIDTH, 32):
        inner = k + tl.arange(0, 32)
        total += tl.dot(tl.load(x + rows * WIDTH + inner[None, :]), tl.load(x + inner[:, None] * WIDTH + columns))
    tl.store(out + rows * WIDTH + columns, total)


def launch(name):
    """With new values each time, so that no launch repeats another."""
    x = torch.randn(1024, 1024) if name == "softmax" else torch.randn(512, 512).half()
    given, out = x.to(DEVICE), torch.empty(x.shape, device=DEVICE)
    start = time.perf_counter()
    if name == "softmax":
        softmax[(1024,)](given, out, 1024)
    else:
        product[(8, 8)](given, out, 512, 64)
    result = out.cpu()
    seconds = time.perf_counter() - start
    wanted = x.softmax(1) if name == "softmax" else x.float() @ x.float()
    return "right" if torch.allclose(result, wanted, rtol=1e-3, atol=1e-3 * wanted.abs().mean()) else "wrong", seconds


launch(sys.argv[1])
print(*launch(sys.argv[1]))
