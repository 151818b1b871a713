"""Computes an operator from CPU tensors, with the results that its CUDA kernel gives."""

import functools
import importlib
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import torch
from torch import Tensor

from warpgrind.hooks.pytorch.operators import Arguments, Operator

aten = torch.ops.aten
NARROW = (torch.half, torch.bfloat16)
MaybeTensor: TypeAlias = Tensor | None


class NoKernelError(Exception):
    pass


# ---- Where the two devices differ, and what only CUDA has ----


def _wide(x: Tensor) -> Tensor:
    return x.float() if x.dtype in NARROW else x


def _softmax(operator: Any, x: Tensor, dim: int, half_to_float: bool) -> Any:
    return operator(x.float() if half_to_float else x, dim, False)


def _softmax_backward(operator: Any, gradient: Tensor, y: Tensor, dim: int, input_dtype: torch.dtype) -> Any:
    return operator(gradient, y, dim, gradient.dtype).to(input_dtype)


def _product_as(operator: Any, *arguments: Any, **options: Any) -> Any:
    *factors, dtype = arguments
    return operator(*map(_wide, factors), **options).to(dtype)


def _rms_norm(x: Tensor, shape: Sequence[int], weight: MaybeTensor, eps: float | None) -> tuple[Tensor, Tensor]:
    wide = _wide(x)
    mean_square = wide.square().mean(list(range(-len(shape), 0)), keepdim=True)
    scale = (mean_square + (torch.finfo(wide.dtype).eps if eps is None else eps)).rsqrt()
    return (wide * scale * (1 if weight is None else weight)).to(x.dtype).contiguous(), scale


def _rms_norm_backward(
    gradient: Tensor, x: Tensor, shape: Sequence[int], scale: Tensor, weight: MaybeTensor, wanted: Sequence[bool]
) -> tuple[MaybeTensor, MaybeTensor]:
    normal, weighted = _wide(x) * scale, _wide(gradient) * (1 if weight is None else weight)
    along = (weighted * normal).mean(list(range(-len(shape), 0)), keepdim=True)
    of_x = ((weighted - normal * along) * scale).to(x.dtype).contiguous()
    of_weight = None if weight is None else (_wide(gradient) * normal).reshape(-1, *shape).sum(0).to(weight.dtype)
    return of_x if wanted[0] else None, of_weight if wanted[1] else None


def _biased(gates: Tensor, bias: MaybeTensor) -> Tensor:
    return gates if bias is None else gates + bias


def _lstm_cell(
    inputs: Tensor, hidden: Tensor, cell: Tensor, input_bias: MaybeTensor = None, hidden_bias: MaybeTensor = None
) -> tuple[Tensor, ...]:
    enter, forget, new, leave = (_biased(inputs, input_bias) + _biased(hidden, hidden_bias)).chunk(4, 1)
    enter, forget, new, leave = enter.sigmoid(), forget.sigmoid(), new.tanh(), leave.sigmoid()
    cell = forget * cell + enter * new
    return leave * cell.tanh(), cell, torch.cat((enter, forget, new, leave), 1)


def _lstm_cell_backward(
    of_output: MaybeTensor, of_cell: MaybeTensor, old_cell: Tensor, cell: Tensor, gates: Tensor, has_bias: bool
) -> tuple[MaybeTensor, ...]:
    enter, forget, new, leave = gates.chunk(4, 1)
    of_output = torch.zeros_like(cell) if of_output is None else of_output
    of_cell = _biased(of_output * leave * (1 - cell.tanh().square()), of_cell)
    of_gates = torch.cat(
        (
            aten.sigmoid_backward(of_cell * new, enter),
            aten.sigmoid_backward(of_cell * old_cell, forget),
            aten.tanh_backward(of_cell * enter, new),
            aten.sigmoid_backward(of_output * cell.tanh(), leave),
        ),
        1,
    )
    return of_gates, of_cell * forget, of_gates.sum(0) if has_bias else None


def _gru_cell(
    inputs: Tensor, hidden: Tensor, state: Tensor, input_bias: MaybeTensor = None, hidden_bias: MaybeTensor = None
) -> tuple[Tensor, Tensor]:
    given, recalled = _biased(inputs, input_bias).chunk(3, 1), _biased(hidden, hidden_bias).chunk(3, 1)
    reset, keep = (given[0] + recalled[0]).sigmoid(), (given[1] + recalled[1]).sigmoid()
    new = (given[2] + reset * recalled[2]).tanh()
    return new + keep * (state - new), torch.cat((reset, keep, new, state, recalled[2]), 1)


def _gru_cell_backward(gradient: Tensor, saved: Tensor, has_bias: bool) -> tuple[MaybeTensor, ...]:
    reset, keep, new, state, recalled = saved.chunk(5, 1)
    of_new = aten.tanh_backward(gradient * (1 - keep), new)
    of_gates = aten.sigmoid_backward(of_new * recalled, reset), aten.sigmoid_backward(gradient * (state - new), keep)
    of_inputs, of_hidden = torch.cat((*of_gates, of_new), 1), torch.cat((*of_gates, of_new * reset), 1)
    of_biases = (of_inputs.sum(0), of_hidden.sum(0)) if has_bias else (None, None)
    return of_inputs, of_hidden, gradient * keep, *of_biases


_OWN: dict[str, Callable[..., Any]] = {
    "_softmax": functools.partial(_softmax, aten._softmax),
    "_log_softmax": functools.partial(_softmax, aten._log_softmax),
    "_softmax_backward_data": functools.partial(_softmax_backward, aten._softmax_backward_data),
    "_log_softmax_backward_data": functools.partial(_softmax_backward, aten._log_softmax_backward_data),
    "mm.dtype": functools.partial(_product_as, aten.mm),
    "bmm.dtype": functools.partial(_product_as, aten.bmm),
    "addmm.dtype": functools.partial(_product_as, aten.addmm),
    "baddbmm.dtype": functools.partial(_product_as, aten.baddbmm),
    "_fused_rms_norm": _rms_norm,
    "_fused_rms_norm_backward": _rms_norm_backward,
    "_thnn_fused_lstm_cell": _lstm_cell,
    "_thnn_fused_lstm_cell_backward_impl": _lstm_cell_backward,
    "_thnn_fused_gru_cell": _gru_cell,
    "_thnn_fused_gru_cell_backward": _gru_cell_backward,
    "_use_cudnn_ctc_loss": lambda *_: False,
    "_use_cudnn_ctc_loss.Tensor": lambda *_: False,
    "_use_miopen_ctc_loss": lambda *_: False,
    "_use_miopen_ctc_loss.Tensor": lambda *_: False,
}

# ---- Half precision ----

# CUDA sums these in fp32. The CPU's kernels for half and bfloat16 do not, or are very slow.
_SUMMING = {
    *("mm", "bmm", "addmm", "addmm_", "addmv", "addmv_", "addbmm", "addbmm_", "baddbmm", "baddbmm_", "dot", "vdot"),
    *("_addmm_activation", "convolution", "_convolution", "convolution_backward", "embedding_dense_backward"),
    *("native_layer_norm", "native_layer_norm_backward", "native_group_norm", "native_group_norm_backward"),
    *("native_batch_norm", "native_batch_norm_backward", "_native_batch_norm_legit", "_batch_norm_with_update"),
    *("nll_loss_forward", "nll_loss2d_forward", "mse_loss", "smooth_l1_loss", "huber_loss"),
}
# For each of their results that is not narrowed like the first argument: the argument whose type it has, or "" for
# the statistics that stay in fp32.
_RESULT_TYPES = {
    "native_layer_norm": {1: "", 2: ""},
    "native_batch_norm": {1: "", 2: ""},
    "_native_batch_norm_legit": {1: "", 2: ""},
    "_batch_norm_with_update": {1: "", 2: ""},
    "native_layer_norm_backward": {1: "weight", 2: "bias"},
    "native_batch_norm_backward": {1: "weight", 2: "weight"},
}


def _narrow_type(arguments: Arguments) -> torch.dtype | None:
    return next((x.dtype for x in arguments.values() if isinstance(x, Tensor) and x.dtype in NARROW), None)


def _has_one_type(arguments: Arguments) -> bool:
    return len({x.dtype for x in arguments.values() if isinstance(x, Tensor) and x.is_floating_point()}) == 1


def _in_fp32(operator: Operator, arguments: Arguments, narrow: torch.dtype) -> Any:
    wide = {name: _wide(value) if isinstance(value, Tensor) else value for name, value in arguments.items()}
    results = operator.call(operator.entry_for(wide), wide)
    for name, value in arguments.items():
        if wide[name] is not value and operator.writes(name, arguments):
            value.resize_as_(wide[name]).copy_(wide[name])

    def narrowed(index: int, result: Any) -> Any:
        if not isinstance(result, Tensor) or result.dtype != torch.float:
            return result
        like = _RESULT_TYPES.get(operator.base, {}).get(index)
        return result.to(narrow if like is None else getattr(arguments.get(like), "dtype", torch.float))

    return tuple(narrowed(*pair) for pair in enumerate(results)) if isinstance(results, tuple) else narrowed(0, results)


# ---- Choosing ----


@functools.cache
def _has_cpu_kernel(name: str) -> bool:
    return bool(torch._C._dispatch_has_computed_kernel_for_dispatch_key(f"aten::{name}", "CPU"))


def _has_sparse(arguments: Arguments) -> bool:
    return any(isinstance(x, Tensor) and x.layout != torch.strided for x in arguments.values())


def _compute(operator: Operator, arguments: Arguments) -> Any:
    if own := _OWN.get(operator.name):
        return operator.call(own, arguments)
    if not _has_cpu_kernel(operator.name) and not _has_sparse(arguments):
        decomposition = importlib.import_module("torch._decomp").decomposition_table.get(operator.overload)
        if not decomposition:
            raise NoKernelError("PyTorch has it only for CUDA")
        return operator.call(decomposition, arguments)
    narrow = _narrow_type(arguments)
    # A product of mixed types must still fail.
    if narrow and operator.base in _SUMMING and ("norm" in operator.base or _has_one_type(arguments)):
        return _in_fp32(operator, arguments, narrow)
    try:
        return operator.call(operator.entry_for(arguments), arguments)
    except RuntimeError as error:  # of which NotImplementedError is one
        if not narrow or not any(f"not implemented for '{name}'" in str(error) for name in ("Half", "BFloat16")):
            raise
    return _in_fp32(operator, arguments, narrow)


def _seed(generator: torch.Generator | None) -> int:
    """From the CUDA generator's state, which moves on, so that `manual_seed` and `set_rng_state` work."""
    generator = generator or torch.cuda.default_generators[0]
    offset = generator.get_offset()
    generator.set_offset(offset + 4)
    mixed = (generator.initial_seed() * 0x9E3779B97F4A7C15 + offset) * 0xBF58476D1CE4E5B9 % 2**64
    return int(mixed ^ mixed >> 32)  # the CPU's generator takes only the low half


def compute(operator: Operator, arguments: Arguments) -> Any:
    if not operator.is_random:
        return _compute(operator, arguments)
    seed = _seed(arguments.get("generator"))
    if "generator" in operator.keywords or "generator" in arguments:
        return _compute(operator, arguments | {"generator": torch.Generator().manual_seed(seed)})
    state = torch.default_generator.get_state()
    torch.default_generator.manual_seed(seed)
    try:
        return _compute(operator, arguments)
    finally:
        torch.default_generator.set_state(state)


def compute_shapes(operator: Operator, arguments: Arguments) -> Any:
    """The same for tensors on the `meta` device."""
    narrow = _narrow_type(arguments)
    if narrow and operator.base in _RESULT_TYPES:
        return _in_fp32(operator, arguments, narrow)
    return operator.call(_OWN.get(operator.name) or operator.entry_for(arguments), arguments)
