"""How interpolate differs."""

import torch
from torch.nn import functional

from tests.parity import interpolate_reference
from tests.parity.call import Call, ramp
from tests.parity.difference import Difference

_OPTIONS = "every option of an interpolating mode works with every other"
_ADJOINT = "the backward of interpolate is the adjoint of its forward"


def _mode(call):
    return call.kwargs.get("mode", "nearest")


def _new_lengths(call):
    return [length for length, _ in interpolate_reference.axes_of(*call.args, **call.kwargs)]


def _rounds_to(call, multiple):
    """Whether another scale factor gives an axis that multiple of its length.

    Some of PyTorch's kernels then ignore the factor, and others do not.
    """
    axes = interpolate_reference.axes_of(*call.args, **call.kwargs)
    return any(
        length == multiple * old and extent.get("scale_factor", multiple) != multiple
        for old, (length, extent) in zip(call.input.shape[2:], axes, strict=True)
    )


def _keeps_its_size(call):
    return _rounds_to(call, 1) and _new_lengths(call) == list(call.input.shape[2:])


def _picks_otherwise_in_float64(call):
    if call.input.dtype != torch.float64 or not _mode(call).startswith("nearest"):
        return False
    if 0 in _new_lengths(call):
        return False
    pixels = ramp(*call.input.shape[2:])
    picks = [
        functional.interpolate(x, *call.args[1:], **call.kwargs) for x in (pixels, pixels.double())
    ]
    return not torch.equal(picks[0].double(), picks[1])


def _is_antialiased(call):
    return call.kwargs.get("antialias", False)


def _interpolate(rule, applies, example, instead=None):
    # A uint8 result close to a half may round the other way in float32 than in float64.
    levels = int(instead is interpolate_reference.rounded_once)
    return Difference("interpolate", rule, applies, example, instead, levels=levels)


DIFFERENCES = [
    _interpolate(
        _OPTIONS,
        lambda call: _is_antialiased(call) and call.kwargs.get("align_corners"),
        Call(ramp(1, 3), (1, 5), mode="bilinear", align_corners=True, antialias=True),
    ),
    _interpolate(
        _OPTIONS,
        lambda call: _mode(call) == "lanczos" and not _is_antialiased(call),
        Call(ramp(3, 3), 5, mode="lanczos"),
    ),
    _interpolate(
        _OPTIONS,
        lambda call: _is_antialiased(call) and _mode(call) in ("linear", "trilinear"),
        Call(ramp(9), 4, mode="linear", antialias=True),
        interpolate_reference.rounded_once,
    ),
    _interpolate(
        _OPTIONS,
        lambda call: _is_antialiased(call) and _new_lengths(call)[-1] == 1,
        Call(ramp(2, 1), (4, 1), mode="bilinear", antialias=True),
        interpolate_reference.rounded_once,
    ),
    _interpolate(
        _ADJOINT,
        lambda call: _is_antialiased(call) and _rounds_to(call, 1),
        Call(ramp(4, 4).requires_grad_(), scale_factor=(2.0, 1.2), mode="bilinear", antialias=True),
        interpolate_reference.rounded_once,
    ),
    _interpolate(
        "integer images round and saturate once",
        lambda call: call.input.dtype == torch.uint8 and not _mode(call).startswith("nearest"),
        Call(torch.tensor([[[[0, 255], [255, 0]]]], dtype=torch.uint8), 4, mode="bicubic"),
        interpolate_reference.rounded_once,
    ),
    _interpolate(
        _ADJOINT,
        lambda call: _mode(call) == "nearest" and (_rounds_to(call, 1) or _rounds_to(call, 2)),
        Call(ramp(4).requires_grad_(), scale_factor=1.2, mode="nearest"),
        interpolate_reference.nearest,
    ),
    _interpolate(
        "nearest interpolate uses one formula",
        _picks_otherwise_in_float64,
        Call(ramp(2).double(), 82, mode="nearest"),
        interpolate_reference.nearest,
    ),
    _interpolate(
        _ADJOINT,
        lambda call: (
            _mode(call) == "bicubic" and call.input.requires_grad and _keeps_its_size(call)
        ),
        Call(ramp(4, 4).requires_grad_(), scale_factor=1.2, mode="bicubic"),
    ),
    _interpolate(
        "an empty result has a gradient",
        lambda call: _mode(call) == "area" and call.input.requires_grad and 0 in _new_lengths(call),
        Call(ramp(1).requires_grad_(), scale_factor=0.5, mode="area"),
    ),
]
