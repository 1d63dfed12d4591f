"""Differences that hold for many families, and those of families that have few."""

import math

import torch
from torch.nn import functional

from tests.parity.call import Call, Form, ramp
from tests.parity.difference import Difference, refuse


def _overlaps_itself(x):
    if x.is_contiguous():
        return False
    cells = torch.arange(x.untyped_storage().nbytes() // x.element_size())
    return len(cells.as_strided(x.shape, x.stride()).unique()) < x.numel()


def _writes_over_an_input(call):
    out = call.kwargs["out"]
    return any(x.data_ptr() == out.data_ptr() for x in Call(*call.args).tensors() if x.numel())


def _number_first(operator, applies):
    return Difference(
        operator,
        "a number may stand on either side",
        applies,
        Call(2, 3),
        instead=lambda a, b: getattr(torch, operator)(torch.tensor(a), b),
    )


def _is_number(x):
    return not isinstance(x, torch.Tensor)


def _grid_sample_in_float32(x, grid, *args, **options):
    """A float64 call, which stands for the exact result of a 16-bit one, stays as it is."""
    wide = torch.promote_types(x.dtype, torch.float32)
    return functional.grid_sample(x.to(wide), grid.to(wide), *args, **options).to(x.dtype)


def _overlapping():
    return torch.zeros(3).as_strided((2, 2), (1, 1))


def _overlapping_out():
    x = torch.ones(2, 3)
    return Call([x], out=x)


DIFFERENCES = [
    Difference(
        "add",
        "an output that overlaps itself is refused",
        lambda call: _overlaps_itself(call.input),
        Call(_overlapping(), 1),
        instead=refuse,
        form=Form.IN_PLACE,
    ),
    Difference(
        "fill_",
        "an output that overlaps itself is refused",
        lambda call: _overlaps_itself(call.input),
        Call(_overlapping(), 1),
        instead=refuse,
    ),
    Difference(
        "cat",
        "an input that overlaps the output acts as if copied first",
        lambda call: "out" in call.kwargs and _writes_over_an_input(call),
        _overlapping_out(),
    ),
    Difference(
        "gather",
        "every out form converts to the dtype of out, if that loses no kind",
        lambda call: "out" in call.kwargs and call.kwargs["out"].dtype != call.input.dtype,
        Call(torch.ones(1), 0, torch.tensor([0]), out=torch.zeros(1, dtype=torch.float64)),
    ),
    *(
        _number_first(operator, lambda call: _is_number(call.input))
        for operator in ["eq", "ne", "lt", "le", "gt", "ge"]
    ),
    *(
        _number_first(operator, lambda call: all(map(_is_number, call.args)))
        for operator in ["pow", "remainder", "xlogy", "bitwise_and", "bitwise_or", "bitwise_xor"]
    ),
    Difference(
        "silu",
        "no overflow or 0·inf on the way to a finite answer",
        lambda call: bool(call.input.isneginf().any()),
        Call(torch.tensor([-math.inf])),
        instead=lambda x: functional.silu(x.clamp(min=torch.finfo(x.dtype).min)),
    ),
    Difference(
        "grid_sample",
        "coordinates never use a 16-bit type",
        lambda call: call.input.element_size() == 2,
        Call((ramp(1, 1200) % 2).half(), torch.full((1, 1, 1, 2), 0.75).half()),
        instead=_grid_sample_in_float32,
    ),
]
