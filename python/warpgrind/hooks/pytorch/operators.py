"""What an operator of PyTorch does with its arguments, from its schema and, where that is silent, from these tables."""

from typing import Any

import torch

from warpgrind.served import Use

Arguments = dict[str, Any]

# They only allocate, copy with CUDA's own calls or change a tensor's description, and launch nothing.
NATIVE = {
    *("empty", "empty_strided", "resize_", "set_", "record_stream", "is_set_to", "is_pinned", "_pin_memory"),
    *("as_strided", "view", "unfold", "view_as_real", "view_as_complex", "_reshape_alias", "_nested_view_from_buffer"),
    *("_local_scalar_dense", "_efficientzerotensor", "_resize_output_", "_fused_sdp_choice"),
}
# They have one kernel for all devices, which reaches CUDA code or a closed library without a second dispatch.
COMPOSITE = {"copy_", "convolution", "_convolution", "convolution_backward"}
# Of the operators on sparse tensors, those that do more than pass the parts on to dense operators.
SPARSE = {
    *("_coalesce", "_sparse_csr_prod", "_sparse_csr_sum", "_sparse_log_softmax", "_sparse_log_softmax_backward_data"),
    *("_sparse_mask_projection", "_sparse_softmax", "_sparse_softmax_backward_data", "_sparse_sparse_matmul", "add"),
    *("_sparse_sum_backward", "_to_dense", "_to_sparse", "_to_sparse_bsc", "_to_sparse_bsr", "_to_sparse_csc", "mul"),
    *("_to_sparse_csr", "addmm", "addmv", "baddbmm", "bmm", "hspmm", "index_select", "mm", "mv", "sparse_mask"),
    *("sparse_sampled_addmm", "triangular_solve"),
}

# In place, but without a look at the old values.
_OVERWRITING = {
    *("copy_", "fill_", "zero_", "bernoulli_", "cauchy_", "exponential_", "geometric_", "log_normal_", "normal_"),
    *("random_", "uniform_", "_foreach_copy_", "_foreach_zero_"),
}
# Their results depend on every element of their arguments, as do those of pointwise operators and reductions.
_READING = {
    *("mm", "bmm", "dot", "vdot", "addmm", "addmv", "addbmm", "baddbmm", "convolution", "_convolution", "equal"),
    *("_softmax", "_log_softmax", "native_layer_norm", "native_group_norm", "cumsum", "cumprod", "sort", "topk"),
}
_SELECTING = {"where", "masked_fill", "masked_fill_", "clone", "nan_to_num", "nan_to_num_"}
# Arguments that may be on the CPU beside others on the GPU.
_ON_EITHER_DEVICE = {"scalars", "input_lengths", "target_lengths", "lr", "p", "probabilities"}
_INDEXING = {"index", "_index_put_impl_", "_unsafe_index"}
_STATISTICS = {"running_mean", "running_var"}


class Operator:
    def __init__(self, name: str) -> None:
        """`name` is as in "add.Tensor"."""
        self.base, _, overload = name.partition(".")
        self.name = name
        self.label = f"aten::{self.base}".encode()
        self.packet = getattr(torch.ops.aten, self.base)
        self.overload = getattr(self.packet, overload or "default")
        parameters, tags = self.overload._schema.arguments, self.overload.tags
        self.names: list[str] = [parameter.name for parameter in parameters]
        self.keywords = {parameter.name for parameter in parameters if parameter.kwarg_only}
        self.tensors = {parameter.name for parameter in parameters if str(parameter.type) == "Tensor"}
        self.outs = {parameter.name for parameter in parameters if parameter.is_out}
        self.mutated = {parameter.name for parameter in parameters if parameter.is_write}
        aliases = {frozenset(p.alias_info.before_set): p.name for p in parameters if p.alias_info}
        # For each result, the argument that it is, or None for a new tensor.
        self.results: list[str | None] = [
            aliases.get(frozenset(result.alias_info.before_set)) if result.alias_info else None
            for result in self.overload._schema.returns
        ]
        self.is_random = torch.Tag.nondeterministic_seeded in tags
        self._gives_host_values = bool({torch.Tag.dynamic_output_shape, torch.Tag.data_dependent_output} & set(tags))
        computes = self.base in _READING or torch.Tag.pointwise in tags or torch.Tag.reduction in tags
        self._reads_all = computes and self.base not in _SELECTING

    def writes(self, name: str, arguments: Arguments) -> bool:
        return name in self.mutated or (name in _STATISTICS and bool(arguments.get("training")))

    def uses(self, name: str, arguments: Arguments) -> tuple[Use, ...]:
        ignored = name == "self" and "beta" in self.names and arguments.get("beta", 1) == 0
        if name in self.outs or (name in self.mutated and (ignored or self.base in _OVERWRITING)):
            return (Use.WRITTEN,)
        if self.writes(name, arguments):
            return (Use.UPDATED,) if self._reads_all else (Use.MOVED, Use.WRITTEN)
        return () if ignored else (Use.READ,) if self._reads_all else (Use.MOVED,)

    def may_be_on_cpu(self, name: str, tensor: torch.Tensor) -> bool:
        if name in _ON_EITHER_DEVICE or self.base.startswith(("_foreach_copy", "_use_")):
            return True
        return (name == "indices" and self.base in _INDEXING) or (not tensor.dim() and name not in self.mutated)

    def synchronizes(self, arguments: Arguments) -> bool:
        """Whether the host waits for the stream, on a GPU, to learn a value or a shape."""
        if self.base in _INDEXING:
            return any(index is not None and index.dtype in (torch.bool, torch.uint8) for index in arguments["indices"])
        return self._gives_host_values and arguments.get("output_size") is None

    def call(self, function: Any, arguments: Arguments) -> Any:
        positional = (value for name, value in arguments.items() if name not in self.keywords)
        return function(*positional, **{name: value for name, value in arguments.items() if name in self.keywords})

    def entry_for(self, arguments: Arguments) -> Any:
        """A Python kernel is handed PyTorch's wrapped numbers as plain ones, which few overloads take back."""
        has_numbers = any(isinstance(arguments.get(name), (int, float, complex)) for name in self.tensors)
        return self.packet if has_numbers else self.overload
