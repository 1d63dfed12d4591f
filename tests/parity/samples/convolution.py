"""Layers wide enough for every kernel, in both layouts, and options that op_db does not combine."""

import itertools

import torch

from tests.parity.call import FLOATS, Call
from tests.parity.samples import samples_of

# PyTorch's 16-bit convolutions are slow, and round partial sums.
_WIDE = [torch.float32, torch.float64]


def _channels_last(x):
    moved = x.detach().movedim(1, -1).contiguous().movedim(-1, 1)
    return moved.requires_grad_(x.requires_grad)


def _layers(make, rank, transposed):
    # Input channels, output channels, kernel, stride, groups.
    layers = [(32, 40, 3, 1, 1), (18, 14, 3, 2, 2), (20, 24, 1, 1, 1), (20, 20, 3, 1, 20)]
    sides = [(150,), (15, 18), (3, 9, 10)][rank - 1]
    for (inputs, outputs, kernel, stride, groups), lay_out in itertools.product(
        layers, [lambda x: x, _channels_last]
    ):
        channels = (inputs, outputs // groups) if transposed else (outputs, inputs // groups)
        yield Call(
            lay_out(make(2, inputs, *sides, low=-1, high=1)),
            make(*channels, *[kernel] * rank, low=-1, high=1),
            make(outputs),
            stride,
            kernel // 2,
            groups=groups,
        )


for _rank in (1, 2, 3):
    for _name, _transposed in ((f"conv{_rank}d", False), (f"conv_transpose{_rank}d", True)):
        samples_of(_name, _WIDE, _WIDE)(
            lambda make, dtype, rank=_rank, transposed=_transposed: _layers(make, rank, transposed)
        )


@samples_of("conv2d", [*FLOATS, torch.int8, torch.int32], _WIDE)
def _named_padding(make, dtype):
    for padding in ("same", "valid"):
        yield Call(make(2, 2, 5, 6), make(3, 2, 2, 3), make(3), 1, padding)
        yield Call(make(2, 5, 6), make(2, 1, 4, 1), padding=padding, groups=2)
    yield Call(make(0, 2, 5, 6), make(3, 2, 2, 3))
    yield Call(make(1, 2, 5, 6), make(3, 2, 2, 3), padding="full")
