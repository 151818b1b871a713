"""What PyTorch does on a GPU beyond one operator's values. It is all correct, so there must be no finding."""

import copy

import pytest
import torch
import triton
import triton.language as tl
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.testing import assert_close
from triton.language.extra import libdevice


@triton.jit
def doubled(x, out, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    tl.store(out + at, 2 * tl.load(x + at))


def double(x):
    out = torch.empty_like(x)
    doubled[(1,)](x, out, x.numel())
    return out


def outputs_and_gradients(module, x):
    x = x.clone().requires_grad_()
    y = module(x)
    y = y[0] if isinstance(y, tuple) else y
    y.float().square().sum().backward()
    return [t.float().cpu() for t in (y, x.grad, *(p.grad for p in module.parameters()), *module.buffers())]


@pytest.mark.parametrize("dtype", [torch.float, torch.bfloat16])
@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.LSTM(8, 8),
        lambda: nn.GRU(8, 8),
        lambda: nn.RMSNorm(8),
        lambda: nn.BatchNorm1d(4),
        lambda: nn.GroupNorm(2, 4),
        lambda: nn.Conv1d(4, 4, 3, groups=4),
    ],
)
def test_layers_agree_with_the_cpu(make, dtype):
    torch.manual_seed(0)
    torch.backends.cudnn.enabled = True
    module, x = make().to(dtype).float(), torch.randn(5, 4, 8).to(dtype)
    got = outputs_and_gradients(copy.deepcopy(module).to("cuda", dtype), x.cuda())
    tolerance = 1e-4 if dtype == torch.float else 0.1
    assert_close(got, outputs_and_gradients(module, x.float()), atol=tolerance, rtol=tolerance)


def test_flash_attention_may_be_asked_for():
    q = torch.randn(1, 2, 8, 16)
    with sdpa_kernel(SDPBackend.FLASH_ATTENTION):
        got = nn.functional.scaled_dot_product_attention(*[q.cuda().half()] * 3)
    assert_close(got.float().cpu(), (q @ q.mT / 4).softmax(-1) @ q, atol=1e-2, rtol=1e-2)


def test_random_numbers_follow_the_cuda_generator_alone():
    torch.manual_seed(3)
    cpu_state, first = torch.get_rng_state(), torch.rand(64, device="cuda")
    state, second = torch.cuda.get_rng_state(), nn.functional.dropout(first)
    assert not torch.equal(first, torch.rand(64, device="cuda")) and torch.equal(cpu_state, torch.get_rng_state())
    torch.cuda.set_rng_state(state)
    assert torch.equal(second, nn.functional.dropout(first))
    assert torch.equal(first, torch.rand(64, device="cuda", generator=torch.Generator("cuda").manual_seed(3)))


def test_outputs_grow_and_views_share_their_bytes():
    x, out = torch.arange(12.0, device="cuda").reshape(3, 4), torch.empty(0, device="cuda")
    assert torch.add(x, 1, out=out) is out and out.shape == (3, 4)
    torch.mul(x[0], 10, out=x[1])
    x.T[3].zero_()
    assert x.tolist() == [[0, 1, 2, 0], [0, 10, 20, 0], [8, 9, 10, 0]]
    with pytest.raises(RuntimeError, match="same device"):
        torch.zeros(()).add_(x[0, 0])
    with pytest.raises(RuntimeError):
        x.half() @ x.T


def test_unwritten_bytes_may_be_left_out():
    padded = torch.empty(64, device="cuda")
    padded[:32] = 1
    mask = torch.arange(64, device="cuda") < 32
    assert torch.where(mask, padded, 0).sum() == padded.clone()[:32].sum() == padded[mask].sum() == 32
    assert torch.addmm(torch.empty(1, 1, device="cuda"), padded[None, :32], padded[:32, None], beta=0) == 32


def test_streams_that_wait_for_one_another():
    side, pinned = torch.cuda.Stream(), torch.arange(64.0).pin_memory()
    for _ in range(3):
        with torch.cuda.stream(side):
            x = double(pinned.to("cuda", non_blocking=True)) + 1
        torch.cuda.current_stream().wait_stream(side)
        x.record_stream(torch.cuda.current_stream())
        assert double(x).sum().item() == 2 * (63 * 64 + 64)
    with torch.cuda.stream(side):
        x = torch.ones(64, device="cuda")
        assert len(x.nonzero()) == 64  # the host has waited
    assert x.sum() == 64


def test_a_graph_replays_operators_and_kernels_in_order():
    x, total, graph = torch.zeros(64, device="cuda"), torch.zeros((), device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = double(x + 1).reshape(8, 8).half().softmax(0, dtype=torch.float) + x[0]
        noise = torch.rand(8, device="cuda")
        total += y.sum()
    assert total == 0
    draws = []
    for value in 1, 2:
        x.fill_(value)
        graph.replay()
        draws.append(noise.tolist())
    assert total == (8 + 64) + (8 + 128) and draws[0] != draws[1]


def test_a_training_step_in_a_graph():
    torch.manual_seed(0)
    net, x = nn.Sequential(nn.Linear(8, 8), nn.LayerNorm(8), nn.GELU()).cuda(), torch.randn(4, 8, device="cuda")
    twin, graph = copy.deepcopy(net), torch.cuda.CUDAGraph()

    def step(model):
        model.zero_grad()
        model(x).square().mean().backward()
        torch.optim.SGD(model.parameters(), 0.1).step()

    with torch.cuda.graph(graph):
        step(net)
    for _ in range(2):
        graph.replay()
        step(twin)
    assert_close(list(net.parameters()), list(twin.parameters()))


@pytest.mark.parametrize("mode", ["default", "reduce-overhead"])
def test_compile(mode):
    def function(x, w):
        y = double((x @ w).relu())
        torch._dynamo.graph_break()
        return y[y > 0].sum() + y.softmax(1)

    torch._dynamo.reset()
    compiled = torch.compile(function, mode=mode)
    for _ in range(3):
        x, w = torch.randn(8, 8, device="cuda"), torch.randn(8, 8, device="cuda")
        assert_close(compiled(x, w), function(x, w))


@triton.jit
def centre_in_place(x, sums, rows, BLOCK: tl.constexpr):
    at, total = tl.arange(0, BLOCK), tl.zeros((BLOCK,), tl.float32)
    for row in range(rows):
        values = tl.load(x + row * BLOCK + at)
        total += values
        tl.store(x + row * BLOCK + at, values - tl.sum(values) / BLOCK)
    tl.store(sums + at, total)


@triton.jit
def squash_in_place(x, BLOCK: tl.constexpr):
    at = x + tl.arange(0, BLOCK)
    tl.store(at, libdevice.tanh(tl.load(at)))


@pytest.mark.parametrize("width", [1, 8, 32, 64])
def test_in_place_on_fewer_elements_than_threads(width):
    x, sums = torch.randn(3, width, device="cuda"), torch.empty(width, device="cuda")
    wanted = x - x.mean(1, keepdim=True), x.sum(0)
    centre_in_place[(1,)](x, sums, 3, width)
    assert_close((x, sums), wanted)
    squash_in_place[(1,)](sums, width, num_warps=32)
    assert_close(sums, wanted[1].tanh())
