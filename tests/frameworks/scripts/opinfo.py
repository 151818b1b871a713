"""Runs the operators of PyTorch's OpInfo database on "cuda" and on the CPU, forward and backward, and compares them.

usage: opinfo.py [NAME...]
Prints a line for each operator that does not agree, and last the counts.
"""

import collections
import itertools
import json
import sys
import warnings

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves, tree_map

SAMPLES = 4
# PyTorch itself refuses these samples on a GPU: it has one for the CPU only, and the other's indices must stay there.
NOT_FOR_CUDA = {"sparse.mm.reduce", "tensor_split"}


def moved(value, device):
    if isinstance(value, torch.Tensor):
        return value.detach().clone().to(device).requires_grad_(value.requires_grad)
    return device if isinstance(value, str) and value == "cpu" else value


def tensors(values):
    return [value for value in tree_leaves(values) if isinstance(value, torch.Tensor)]


def results(operator, sample, device):
    first, rest, options = given = tree_map(lambda x: moved(x, device), (sample.input, sample.args, sample.kwargs))
    outputs = tensors(operator(first, *rest, **options))
    inputs = [x for x in tensors(given) if x.requires_grad]
    varying = [x for x in outputs if x.requires_grad and x.layout == torch.strided]
    if inputs and varying:
        outputs += tensors(torch.autograd.grad(varying, inputs, list(map(torch.ones_like, varying)), allow_unused=True))
    return [x.detach().cpu() for x in outputs]


def has_arbitrary_values(operator):
    is_random = "wrapper_set_seed" in getattr(getattr(operator.op, "__code__", None), "co_names", ())
    return is_random or getattr(operator, "has_nondeterministic_output", False) or "empty" in operator.name


def verdict(operator):
    """None for an operator of which the CPU runs no sample."""
    compared = 0
    for sample in itertools.islice(operator.sample_inputs("cpu", torch.float, operator.supports_autograd), SAMPLES):
        try:
            wanted = results(operator, sample, "cpu")
        except Exception:
            continue
        compared += 1
        try:
            got = results(operator, sample, "cuda")
            if has_arbitrary_values(operator):
                assert [x.shape for x in got] == [x.shape for x in wanted]
            else:
                torch.testing.assert_close(got, wanted, equal_nan=True, atol=1e-4, rtol=1e-4)
        except Exception as error:
            text = " ".join(str(error).split())[:200]
            return "refused" if text.startswith("warpgrind: ") else "differs", text
    return ("agrees", "") if compared else None


warnings.simplefilter("ignore")
counts = collections.Counter()
for operator in op_db:
    name = ".".join(filter(None, (operator.name, operator.variant_test_name)))
    takes_floats = all(torch.float in operator.supported_dtypes(device) for device in ("cpu", "cuda"))
    if takes_floats and name in (sys.argv[1:] or [name]) and (found := verdict(operator)):
        outcome = "not for CUDA" if name in NOT_FOR_CUDA and found[0] == "differs" else found[0]
        counts[outcome] += 1
        if outcome != "agrees":
            print(name, outcome, found[1], flush=True)
print(json.dumps(counts))
