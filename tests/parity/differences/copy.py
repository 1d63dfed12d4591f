"""How pad differs."""

from tests.parity.call import Call, ramp
from tests.parity.difference import Difference, refuse


def _pad_mode(call):
    return call.args[2] if len(call.args) > 2 else call.kwargs.get("mode", "constant")


def _padded_axes(call):
    """The size of each padded dimension, and what goes before and after it."""
    pad = call.args[1]
    return list(zip(reversed(call.input.shape), pad[::2], pad[1::2], strict=False))


def _wraps_past_the_crop(call):
    return _pad_mode(call) == "circular" and any(
        max(pair) > size + min(*pair, 0) for size, *pair in _padded_axes(call)
    )


DIFFERENCES = [
    Difference(
        "pad",
        "circular pad wraps around what cropping leaves",
        _wraps_past_the_crop,
        Call(ramp(4), (-4, 3), "circular"),
        instead=refuse,
    ),
    Difference(
        "pad",
        "every mode of pad takes every dtype, empty channels and an empty result",
        lambda call: (
            _pad_mode(call) in ("reflect", "replicate") and 0 in map(sum, _padded_axes(call))
        ),
        Call(ramp(4), (-2, -2), "reflect"),
    ),
]
