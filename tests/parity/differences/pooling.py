"""How pooling differs."""

import torch
from torch.nn import functional

from tests.parity.call import Call, ramp
from tests.parity.difference import Difference

_SAME_ARGUMENTS = "pooling takes the same arguments in every layout and number of dimensions"
_INDEX = "the index of a maximum lies in its window"


def _is_smaller_than_its_kernel(call):
    kernel = torch.tensor(call.args[1] if len(call.args) > 1 else call.kwargs["kernel_size"])
    is_padded = call.kwargs.get("padding", 0) != 0 and kernel.numel() in (1, 3)
    return is_padded and bool((torch.tensor(call.input.shape[-3:]) < kernel).any())


def _has_bytes_in_channels_last(call):
    return call.input.element_size() == 1 and not call.input.is_contiguous()


def _of_contiguous(function):
    return lambda x, *args, **kwargs: function(x.contiguous(), *args, **kwargs)


def _has_minus_infinity_in_channels_last(call):
    return not call.input.is_contiguous() and bool(call.input.isneginf().any())


def _located_in_volume(x, *args, **kwargs):
    finite = x.detach().clamp(min=torch.finfo(x.dtype).min)
    _, indices = functional.max_pool3d_with_indices(finite.contiguous(), *args, **kwargs)
    return x.flatten(-3).gather(-1, indices.flatten(-3)).reshape(indices.shape), indices


_BYTES = torch.zeros(1, 2, 3, 10, 30, dtype=torch.uint8).to(memory_format=torch.channels_last_3d)
_MINUS_INFINITIES = torch.full((1, 4, 2, 2, 2), -torch.inf).movedim(-1, 1).requires_grad_()

DIFFERENCES = [
    Difference(
        "avg_pool3d",
        _SAME_ARGUMENTS,
        _is_smaller_than_its_kernel,
        Call(ramp(2, 2, 2), 3, padding=1),
    ),
    Difference(
        "max_pool2d_with_indices",
        _SAME_ARGUMENTS,
        _has_bytes_in_channels_last,
        Call(_BYTES[:, :, 0].contiguous(memory_format=torch.channels_last), 2),
        _of_contiguous(functional.max_pool2d_with_indices),
    ),
    Difference(
        "max_pool3d_with_indices",
        _SAME_ARGUMENTS,
        _has_bytes_in_channels_last,
        Call(_BYTES, 2),
        _of_contiguous(functional.max_pool3d_with_indices),
    ),
    Difference(
        "max_pool3d_with_indices",
        _INDEX,
        _has_minus_infinity_in_channels_last,
        Call(_MINUS_INFINITIES, 2),
        _located_in_volume,
    ),
    Difference(
        "max_pool3d",
        _INDEX,
        _has_minus_infinity_in_channels_last,
        Call(_MINUS_INFINITIES, 2),
        lambda *args, **kwargs: _located_in_volume(*args, **kwargs)[0],
    ),
    Difference(
        "max_pool1d_with_indices",
        _INDEX,
        lambda call: call.input.numel() == 1 and call.kwargs.get("dilation") == 2,
        Call(ramp(1), 2, padding=1, dilation=2),
    ),
]
