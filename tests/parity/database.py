"""PyTorch's own operator samples, `op_db`, as subjects."""

import functools

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.testing._internal.opinfo.core import SampleInput

from tests.parity import references, tally
from tests.parity.call import DTYPES, FLOATS, Call
from tests.parity.subject import Subject

# The operators that op_db files under another name.
_FILED_AS = {"fill_": "fill", "normal_": "normal.in_place", "uniform_": "uniform"}

_FILED_AS |= {f"max_pool{n}d_with_indices": f"nn.functional.max_pool{n}d" for n in (1, 2, 3)}


def _with_correction(x, *args, **kwargs):
    """`correction` in place of the deprecated `unbiased`, which may also follow the input."""
    unbiased = args[0] if args else kwargs.pop("unbiased", None)
    return Call(x, **kwargs) if unbiased is None else Call(x, **kwargs, correction=int(unbiased))


def _for_operator(operator, samples):
    """PyTorch's `return_indices` chooses between two operators here."""
    wanted = operator.endswith("_with_indices")
    for sample in samples:
        if not operator.startswith("max_pool"):
            yield sample
        elif sample.kwargs.get("return_indices", False) == wanted:
            kwargs = {name: x for name, x in sample.kwargs.items() if name != "return_indices"}
            yield SampleInput(sample.input, args=sample.args, kwargs=kwargs)


def _to_call(operator, sample):
    args = [sample.input, *sample.args]
    if operator == "where":  # op_db wants a differentiable argument first
        args[0], args[1] = args[1], args[0]
    if operator == "meshgrid" and isinstance(args[0], torch.Tensor):  # C++ takes one list
        args = [args]
    if operator == "einsum":  # op_db puts the operands first
        args.reverse()
    if operator == "embedding":  # op_db has `weight` first, and `sparse` only without gradients
        args[0], args[1] = args[1], args[0]
        return Call(*args, **{k: v for k, v in sample.kwargs.items() if k != "sparse"})
    if operator in ("std", "var"):
        return _with_correction(*args, **sample.kwargs)
    return Call(*args, **sample.kwargs)


def _is_real(call):
    """Tessera has no complex dtypes and no sparse layouts."""
    numbers = [x for x in (*call.args, *call.kwargs.values()) if isinstance(x, complex)]
    return not numbers and not any(
        x.is_complex() or x.layout != torch.strided for x in call.tensors()
    )


def _to_subject(operator, info):
    def samples(dtype, requires_grad):
        # The reference inputs add large, infinite and NaN values, where gradients mean little.
        source = info.sample_inputs if requires_grad else info.reference_inputs
        drawn = source("cpu", dtype, requires_grad=requires_grad, set_seed=False)
        for sample in _for_operator(operator, drawn):
            call = _to_call(operator, sample)
            if _is_real(call):
                yield call
            else:
                tally.skipped[tally.LEFT_OUT] += 1

    def refused():
        errors = info.error_inputs("cpu") if info.error_inputs_func else []
        drawn = _for_operator(operator, (error.sample_input for error in errors))
        return list(filter(_is_real, (_to_call(operator, sample) for sample in drawn)))

    differentiable = info.supported_backward_dtypes("cpu") if info.supports_autograd else ()
    return Subject(
        operator=operator,
        label=".".join(filter(None, [operator, info.variant_test_name])),
        dtypes=[dtype for dtype in DTYPES if dtype in info.supported_dtypes("cpu")],
        gradient_dtypes=[dtype for dtype in FLOATS if dtype in differentiable],
        samples=samples,
        refused=refused,
    )


def subjects_of(operator):
    """One subject per entry of op_db for this operator."""
    names = {operator, f"nn.functional.{operator}", f"linalg.{operator}"}
    return [
        _to_subject(operator, info)
        for info in op_db
        if (info.name in names or info.full_name == _FILED_AS.get(operator))
        and info.supported_dtypes("cpu")
    ]


def function_of(name):
    """PyTorch's function of that name, from the first place that has one, or None."""
    if name in ("index", "slice"):
        return getattr(torch.ops.aten, name)
    if name in references.BY_NAME:
        return references.BY_NAME[name]
    if name == "dropout_":  # torch.dropout_ has other parameters
        return functools.partial(torch.nn.functional.dropout, inplace=True)
    if name == "solve":  # torch.solve only says that it was removed
        return torch.linalg.solve
    places = [torch.nn.functional, torch, torch.Tensor, torch.linalg]
    return next((getattr(place, name) for place in places if hasattr(place, name)), None)
