"""Numba, by way of numba-cuda: line information, a cache of its own, and the names of shared arrays."""

import re
from collections.abc import Sequence
from typing import Any

from numba.cuda import cudaimpl, dispatcher, lowering
from numba.cuda.core import config

from warpgrind import installation
from warpgrind.hooks import replace

# Numba compiles under one lock.
_being_assigned: list[str] = []


def _variable_of(lowerer: Any, assignment: Any) -> str:
    """The user's variable that gets the value, perhaps by way of a temporary. Its versions end in .1, .2 and so on."""
    name: str = assignment.target.name
    for block in lowerer.func_ir.blocks.values() if name.startswith("$") else ():
        for statement in block.body:
            if getattr(getattr(statement, "value", None), "name", None) == assignment.target.name:
                name = statement.target.name
    return "" if name.startswith("$") else name.partition(".")[0]


def install() -> None:
    config.CACHE_DIR = str(installation.cache_folder("frameworks/numba"))

    @replace(dispatcher._Kernel, "__init__", "lineinfo", "debug")
    def add_lineinfo(original: Any, *args: Any, **options: Any) -> None:
        original(*args, **(options if options.get("debug") else options | {"lineinfo": True}))

    @replace(dispatcher, "compile_cuda", "lineinfo", "debug")
    def add_lineinfo_to_functions(original: Any, *args: Any, **options: Any) -> Any:
        return original(*args, **(options if options.get("debug") else options | {"lineinfo": True}))

    @replace(lowering.Lower, "lower_assign", "inst")
    def note_variable(original: Any, self: Any, ty: Any, inst: Any) -> Any:
        is_array = getattr(inst.value, "op", None) == "call" and hasattr(ty, "ndim")
        _being_assigned.append(_variable_of(self, inst) if is_array else "")
        try:
            return original(self, ty, inst)
        finally:
            _being_assigned.pop()

    # The symbol carries the declaration through Numba's cache and the cubin to the report:
    # tile_$_float32_$_32x32_$_cudapy_smem_1.
    @replace(cudaimpl, "_generic_array", "shape", "dtype", "symbol_name")
    def name_array(
        original: Any, context: Any, builder: Any, shape: Sequence[int], dtype: Any, symbol_name: str, **options: Any
    ) -> Any:
        if symbol_name.startswith("_cudapy_smem"):
            name = _being_assigned[-1] if _being_assigned else ""
            name = name if re.fullmatch(r"\w\w*", name, re.ASCII) and name != "_" else "shared"
            element = str(dtype) if re.fullmatch(r"[a-z]+\d*", str(dtype)) else "element"
            symbol_name = f"{name}_$_{element}_$_{'x'.join(map(str, shape))}_${symbol_name}"
        return original(context, builder, shape, dtype, symbol_name, **options)
