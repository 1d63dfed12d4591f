"""PyTorch's own operator samples, `op_db`, as subjects."""

import torch
from torch.testing._internal.common_methods_invocations import op_db

from tests.parity import tally
from tests.parity.call import DTYPES, FLOATS, Call
from tests.parity.subject import Subject

# The operators that op_db files under another name.
_FILED_AS = {"fill_": "fill", "normal_": "normal.in_place", "uniform_": "uniform"}


def _with_correction(x, *args, **kwargs):
    """`correction` in place of the deprecated `unbiased`, which may also follow the input."""
    unbiased = args[0] if args else kwargs.pop("unbiased", None)
    return Call(x, **kwargs) if unbiased is None else Call(x, **kwargs, correction=int(unbiased))


def _to_call(operator, sample):
    args = [sample.input, *sample.args]
    if operator == "where":  # op_db wants a differentiable argument first
        args[0], args[1] = args[1], args[0]
    if operator == "meshgrid" and isinstance(args[0], torch.Tensor):  # C++ takes one list
        args = [args]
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
        for sample in source("cpu", dtype, requires_grad=requires_grad, set_seed=False):
            call = _to_call(operator, sample)
            if _is_real(call):
                yield call
            else:
                tally.skipped[tally.LEFT_OUT] += 1

    def refused():
        errors = info.error_inputs("cpu") if info.error_inputs_func else []
        return list(filter(_is_real, (_to_call(operator, error.sample_input) for error in errors)))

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
    if name == "slice":
        return torch.ops.aten.slice
    places = [torch.nn.functional, torch, torch.Tensor, torch.linalg]
    return next((getattr(place, name) for place in places if hasattr(place, name)), None)
