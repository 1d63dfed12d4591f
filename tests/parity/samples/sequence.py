"""Lines that are long, strided or full of special values."""

import math

import torch

from tests.parity.call import DTYPES, FLOATS, Call
from tests.parity.samples import samples_of


@samples_of("cumsum")
def _long_sums(make, dtype):
    for dim in range(3):
        yield Call(make(3, 70, 37), dim)
        yield Call(make(3, 70, 37, noncontiguous=True), dim)


@samples_of("sort")
@samples_of("argsort", DTYPES, ())
def _long_sorts(make, dtype):
    for descending in [False, True]:
        yield Call(make(3, 700), descending=descending, stable=True)
        yield Call(make(70, 20, noncontiguous=True), dim=0, descending=descending, stable=True)


@samples_of("sort", FLOATS, ())
def _special_values(make, dtype):
    x = torch.tensor([1, math.nan, -0.0, math.inf, 0, -math.inf, -math.nan, -0.0], dtype=dtype)
    for descending in [False, True]:
        yield Call(x, descending=descending, stable=True)


@samples_of("topk")
def _long_selections(make, dtype):
    for k in [0, 1, 20, 300, 700, 701]:
        yield Call(make(3, 700), k)
        yield Call(make(700, 3), k, 0, False)
