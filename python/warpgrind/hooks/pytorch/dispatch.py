"""The Python kernels that take the place of PyTorch's CUDA kernels.

Each is an operation in the current stream. It waits for its turn, views the device's bytes as CPU tensors, computes,
and declares what it read and wrote, for the checks. During a capture it only makes room for its results, and does the
rest at each replay.
"""

import contextlib
import os
import threading
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, NoReturn

import torch
from torch import Tensor

from warpgrind import process, served
from warpgrind.hooks.pytorch import kernels, operators
from warpgrind.hooks.pytorch.operators import Arguments, Operator
from warpgrind.served import Range, Use

C = torch._C
CPU, CUDA, META = torch.device("cpu"), torch.device("cuda", 0), torch.device("meta")
_ON_CPU = C.DispatchKeySet(C.DispatchKey.CPU)
_library = torch.library.Library("aten", "IMPL")
_thread = threading.local()

# ---- Tensors ----


class Region(NamedTuple):
    """Where a dense tensor lies in device memory. Unlike the tensor, it keeps nothing alive."""

    storage: int
    storage_bytes: int
    dtype: torch.dtype
    offset: int
    shape: torch.Size
    strides: tuple[int, ...]
    is_conj: bool
    is_neg: bool

    @staticmethod
    def of(x: Tensor) -> "Region":
        storage = x.untyped_storage()
        offset = int(x.storage_offset())
        return Region(
            storage.data_ptr(), storage.nbytes(), x.dtype, offset, x.shape, x.stride(), x.is_conj(), x.is_neg()
        )

    def range(self, name: str, use: Use) -> Range:
        size = self.dtype.itemsize
        return Range(name.encode(), use, self.storage + self.offset * size, size, self.shape, self.strides)


class Views:
    """CPU tensors over the device's bytes, for one operation. What shares memory there shares a storage here."""

    def __init__(self) -> None:
        self._storages: dict[tuple[int, int], Any] = {}
        self._views: dict[Region, Tensor] = {}

    def __call__(self, region: Region) -> Tensor:
        if 0 in region.shape:
            return torch.empty_strided(region.shape, region.strides, dtype=region.dtype, device=CPU)
        view = self._views.get(region)
        if view is None:
            view = self._views[region] = torch.empty(0, dtype=region.dtype, device=CPU)
            view.set_(self._storage(region), region.offset, region.shape, region.strides)
            C._set_conj(view, region.is_conj)
            C._set_neg(view, region.is_neg)
        return view

    def _storage(self, region: Region) -> Any:
        key = region.storage, region.storage_bytes
        if key not in self._storages:
            address = served.host_address(region.storage)
            if not address:
                raise RuntimeError("the tensor's data is not allocated")
            self._storages[key] = C._construct_storage_from_data_pointer(address, CPU, region.storage_bytes)
        return self._storages[key]


def _map(function: Callable[[Any], Any], value: Any) -> Any:
    """Over an argument or a result, which may be a list of tensors."""
    if type(value) in (list, tuple):
        return type(value)(_map(function, item) for item in value)
    return function(value)


def _leaves(value: Any) -> Iterator[Any]:
    if type(value) in (list, tuple):
        for item in value:
            yield from _leaves(item)
    else:
        yield value


def _is_dense_on_gpu(value: Any) -> bool:
    return isinstance(value, Tensor) and value.is_cuda and value.layout == torch.strided


def _describe(value: Any) -> Any:
    """An argument, with no reference to the device but regions."""
    if isinstance(value, Tensor):
        return Region.of(value) if _is_dense_on_gpu(value) else value.cpu()
    return CPU if isinstance(value, torch.device) else value


def _store(target: Tensor, value: Tensor) -> None:
    """Both may repeat elements by a stride of 0."""
    for axis, stride in enumerate(target.stride()):
        if not stride and target.shape[axis] > 1:
            target, value = target.narrow(axis, 0, 1), value.narrow(axis, 0, 1)
    target.copy_(value)


def _reshape(x: Tensor, shape: torch.Size, strides: tuple[int, ...]) -> None:
    extent = 0 if 0 in shape else 1 + sum((count - 1) * stride for count, stride in zip(shape, strides, strict=True))
    x.resize_(extent).as_strided_(shape, strides)


def _room_for(result: Any) -> Any:
    if not isinstance(result, Tensor):
        return result
    if result.layout != torch.strided:
        return result.to(CUDA)
    return torch.empty_strided(result.shape, result.stride(), dtype=result.dtype, device=CUDA)


# ---- One call ----


def _refuse(operator: Operator, cause: str) -> NoReturn:
    message = f"PyTorch's operator `aten::{operator.name}` cannot be served on the CPU: {cause}"
    process.note_refusal(message, "use another operator, or `warpgrind run --gpu` on a machine with a GPU")
    raise NotImplementedError(f"warpgrind: {message}") from None


class Call:
    def __init__(self, operator: Operator, arguments: Arguments) -> None:
        self.operator, self.arguments = operator, arguments
        self.stream: int = C._cuda_getCurrentRawStream(0)
        for name, value in arguments.items():
            for x in _leaves(value):
                if isinstance(x, Tensor) and x.is_cpu and not operator.may_be_on_cpu(name, x):
                    raise RuntimeError(
                        "Expected all tensors to be on the same device, but found at least two devices, cuda:0 and "
                        f"cpu! (when checking argument `{name}` of {operator.label.decode()})"
                    )

    def _described(self) -> Arguments:
        return {name: _map(_describe, value) for name, value in self.arguments.items()}

    def _fresh(self, results: Any) -> list[Any]:
        """Each result, with None in the place of those that are arguments."""
        aliases = self.operator.results
        results = results if len(aliases) > 1 else [results] * len(aliases)
        return [None if alias else result for alias, result in zip(aliases, results, strict=True)]

    def _reshape_outputs(self, computed: Arguments) -> Iterator[tuple[Tensor, Tensor]]:
        """Gives each argument that was written the shape that the operator gave its stand-in, and yields the two."""
        for name in self.operator.mutated & self.arguments.keys():
            for x, stand_in in zip(_leaves(self.arguments[name]), _leaves(computed[name]), strict=True):
                if _is_dense_on_gpu(x):
                    if x.shape != stand_in.shape:
                        _reshape(x, stand_in.shape, stand_in.stride())
                    yield x, stand_in
                elif isinstance(x, Tensor) and x.is_cuda:
                    x.resize_as_sparse_(stand_in).copy_(stand_in.to(CUDA))

    def _ranges(self, fresh: list[Any]) -> list[Range]:
        ranges = []
        for name, value in self.arguments.items():
            for x in filter(_is_dense_on_gpu, _leaves(value)):
                ranges += [Region.of(x).range(name, use) for use in self.operator.uses(name, self.arguments)]
        return ranges + [Region.of(x).range("result", Use.WRITTEN) for x in filter(_is_dense_on_gpu, _leaves(fresh))]

    def _returned(self, fresh: list[Any]) -> Any:
        results = [self.arguments[alias] if alias else x for alias, x in zip(self.operator.results, fresh, strict=True)]
        return tuple(results) if len(results) > 1 else results[0] if results else None

    def run(self) -> Any:
        described = self._described()
        served.await_turn(self.stream)
        views = Views()
        on_host, results = _compute(self.operator, described, views)
        for x, stand_in in self._reshape_outputs(on_host):
            if (view := views(Region.of(x))) is not stand_in:
                _store(view, stand_in)
        computed = self._fresh(results)
        if any(isinstance(x, Tensor) and (x.is_quantized or x.is_nested) for x in _leaves(computed)):
            _refuse(self.operator, "it gives a quantized or nested tensor")
        fresh = _map(_room_for, computed)
        for x, result in zip(_leaves(fresh), _leaves(computed), strict=True):
            if _is_dense_on_gpu(x):
                _store(views(Region.of(x)), result)
        served.declare(self.stream, self.operator.label, self._ranges(fresh))
        if self.operator.synchronizes(self.arguments):
            served.synchronize(self.stream)
        return self._returned(fresh)

    def _shapes(self) -> tuple[Arguments, Any]:
        """The arguments and results as tensors with no data. The captured work has not run, so there is none."""

        def without_data(value: Any) -> Any:
            if _is_dense_on_gpu(value):
                return torch.empty_strided(value.shape, value.stride(), dtype=value.dtype, device=META)
            return META if isinstance(value, torch.device) else None if isinstance(value, torch.Generator) else value

        if any(isinstance(x, Tensor) and x.layout != torch.strided for x in _leaves(list(self.arguments.values()))):
            _refuse(self.operator, "a sparse tensor cannot be captured in a graph")
        hollow = {name: _map(without_data, value) for name, value in self.arguments.items()}
        try:
            return hollow, kernels.compute_shapes(self.operator, hollow)
        except NotImplementedError:
            _refuse(self.operator, "the shapes of its results are not known during a capture")

    def capture(self) -> Any:
        if self.operator.synchronizes(self.arguments):
            served.synchronize(self.stream)  # which fails, as on a GPU
        hollow, results = self._shapes()
        list(self._reshape_outputs(hollow))
        fresh = _map(_room_for, self._fresh(results))
        # Values on the CPU are taken now, as a launch takes its parameters.
        described = _map(lambda x: x.clone() if isinstance(x, Tensor) else x, list(self._described().values()))
        replay = Replay(self.operator, dict(zip(self.arguments, described, strict=True)), _map(_describe, fresh))
        served.capture(self.stream, self.operator.label, self._ranges(fresh), replay.run)
        return self._returned(fresh)


def _compute(operator: Operator, described: Arguments, views: Views) -> tuple[Arguments, Any]:
    """Gives the arguments as CPU tensors, and the results."""
    on_host = {
        name: _map(lambda x: views(x) if isinstance(x, Region) else x, value) for name, value in described.items()
    }
    for name in operator.outs:  # it may get another shape, and a view of the device's bytes cannot grow
        on_host[name] = _map(torch.clone, on_host[name])
    try:
        return on_host, kernels.compute(operator, on_host)
    except kernels.NoKernelError as error:
        _refuse(operator, str(error))


class Replay(NamedTuple):
    operator: Operator
    arguments: Arguments
    results: list[Any]

    def run(self) -> None:
        try:
            with _below_python():
                views = Views()
                on_host, results = _compute(self.operator, self.arguments, views)
                targets = [self.arguments[name] for name in self.operator.outs]
                values = [on_host[name] for name in self.operator.outs]
                for target, value in zip(self.results, results if len(self.results) > 1 else [results], strict=False):
                    if target is not None:
                        targets.append(target)
                        values.append(value)
                for target, value in zip(_leaves(targets), _leaves(values), strict=True):
                    if isinstance(target, Region) and 0 not in target.shape and value.numel():
                        _store(views(target), value)
        except Exception as error:  # there is no caller to take it
            message = f"PyTorch's operator `aten::{self.operator.name}` failed in the replay of a graph: {error}"
            process.note_refusal(message, "what the graph computed is wrong")


# ---- Becoming PyTorch's kernels ----


@contextlib.contextmanager
def _below_python() -> Iterator[None]:
    """The program's modes, autocast and autograd have had their turn at this operator."""
    with C._DisableTorchDispatch(), C.DisableTorchFunction(), C._AutoDispatchBelowADInplaceOrView():
        with C._DisableAutocast():
            yield


@contextlib.contextmanager
def _at_users_line() -> Iterator[None]:
    if getattr(_thread, "is_inside", False):
        yield
        return
    frame = process.users_frame()
    process.library.warpgrind_pin_line(
        *((os.fsencode(frame.f_code.co_filename), frame.f_lineno) if frame else (b"", 0))
    )
    _thread.is_inside = True
    try:
        yield
    finally:
        _thread.is_inside = False
        process.library.warpgrind_pin_line(None, 0)


def _is_plain_copy(target: Tensor, source: Any, non_blocking: bool = False) -> bool:
    """Whether PyTorch does it with cudaMemcpyAsync. Between devices it does, after converting on one of them."""
    if not isinstance(source, Tensor) or target.is_cuda != source.is_cuda:
        return isinstance(source, Tensor)
    alike = (target.dtype, target.shape, target.is_conj(), target.is_neg())
    same = alike == (source.dtype, source.shape, source.is_conj(), source.is_neg())
    return same and target.is_contiguous() and source.is_contiguous()


def _kernel(name: str) -> Callable[..., Any]:
    operator: Operator | None = None

    def kernel(*args: Any, **kwargs: Any) -> Any:
        nonlocal operator
        if not operator:
            operator = Operator(name)
            process.note_unchecked("PyTorch's own operators: its CPU kernels served them, in place of its CUDA kernels")
        with _at_users_line(), _below_python():
            if name == "copy_" and _is_plain_copy(*args):
                return operator.overload.redispatch(_ON_CPU, *args)  # one kernel serves every device
            call = Call(operator, dict(zip(operator.names, args, strict=False), **kwargs))
            return call.capture() if C._cuda_isCurrentStreamCapturing() else call.run()

    return kernel


def _hide_from_dynamo(function: Callable[..., Any]) -> None:
    """torch.compile would take it, and all that it calls, for the user's code."""
    frames = C._dynamo.eval_frame
    skip = frames._FrameAction.SKIP
    frames.set_code_exec_strategy(function.__code__, frames._FrameExecStrategy(skip, skip))


def install() -> None:
    _hide_from_dynamo(_kernel(""))
    _hide_from_dynamo(Replay.run)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that kernels are overridden
        for key in "CUDA", "SparseCUDA", "SparseCsrCUDA":
            names = C._dispatch_get_registrations_for_dispatch_key(key)
            names = [name.removeprefix("aten::") for name in names if name.startswith("aten::")]
            for name in {*names, *operators.COMPOSITE} if key == "CUDA" else names:
                base = name.partition(".")[0]
                if base not in operators.NATIVE if key == "CUDA" else base in operators.SPARSE:
                    _library.m.impl(name, key, _kernel(name), False)
