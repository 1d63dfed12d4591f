"""Ties, NaNs and infinities in max pooling, and every option on rows longer than a vector."""

import itertools
import math

import torch

from tests.parity.call import DTYPES, FLOATS, Call
from tests.parity.samples import samples_of

_SHAPES = {1: (2, 9, 75), 2: (2, 9, 7, 41), 3: (1, 9, 5, 6, 35)}


def _inputs(make, axes):
    """Channels first and last."""
    yield make(*_SHAPES[axes])
    x = make(*_SHAPES[axes])
    moved = x.detach().movedim(1, -1).contiguous().movedim(-1, 1)
    yield moved.requires_grad_(x.requires_grad)


def _with_ties(x):
    values = x.detach()
    if x.is_floating_point():
        values.round_()
        values[values < 0] = -math.inf
        values[values > 7] = math.nan
    return x


def _register(axes):
    @samples_of(f"max_pool{axes}d", FLOATS)
    @samples_of(f"max_pool{axes}d_with_indices", DTYPES[1:])
    def _maxima(make, dtype):
        for stride, dilation in [(1, 1), (2, 1), (3, 2)]:
            for x in _inputs(make, axes):
                yield Call(_with_ties(x), 3, stride, 1, dilation, ceil_mode=stride > 1)

    floats = FLOATS if axes < 3 else (torch.float32, torch.float64)

    @samples_of(f"avg_pool{axes}d", (torch.int64, *floats), floats)
    def _averages(make, dtype):
        flags = [False, True]
        for stride, ceil_mode, count_include_pad in itertools.product([1, 2, 5], flags, flags):
            for x in _inputs(make, axes):
                yield Call(x, 4, stride, 2, ceil_mode, count_include_pad)


for _axes in _SHAPES:
    _register(_axes)
