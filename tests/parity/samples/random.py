"""Random operators, with enough draws to compare distributions."""

import torch

from tests.parity.call import DTYPES, FLOATS, Call
from tests.parity.samples import samples_of

# Enough draws to tell two distributions apart whose quantiles differ by a few percent.
_MANY = (200, 250)


@samples_of("rand", FLOATS, ())
@samples_of("randn", FLOATS, ())
def _draws(make, dtype):
    for size in [(), (0, 3), (7,), _MANY]:
        yield Call(size, dtype=dtype)
    yield Call((2, 3))
    yield Call((-1,), dtype=dtype)


@samples_of("randint", DTYPES[1:], ())
def _randint(make, dtype):
    yield Call(7, _MANY, dtype=dtype)
    yield Call(20, 100, _MANY, dtype=dtype)
    yield Call(3, 3, (2,), dtype=dtype)


@samples_of("uniform_", FLOATS, ())
@samples_of("normal_", FLOATS, ())
def _redraws(make, dtype):
    yield Call(make(*_MANY))
    yield Call(make(*_MANY, noncontiguous=True), -2, 3)


@samples_of("rand_like", FLOATS, ())
@samples_of("randn_like", FLOATS, ())
def _draws_like(make, dtype):
    yield Call(make(*_MANY, noncontiguous=True))
    yield Call(make(*_MANY, dtype=torch.int32), dtype=dtype)


@samples_of("randperm", DTYPES[1:], ())
def _randperm(make, dtype):
    for n in [-1, 0, 1, 128]:
        yield Call(n, dtype=dtype)
    yield Call(70_000)


@samples_of("bernoulli", FLOATS)
def _bernoulli(make, dtype):
    yield Call(make(*_MANY, low=0, high=0.3))
    yield Call(make(3, low=2, high=3))


@samples_of("bernoulli_")
def _bernoulli_in_place(make, dtype):
    yield Call(make(*_MANY))
    yield Call(make(*_MANY, noncontiguous=True), 0.1)
    yield Call(make(*_MANY), make(_MANY[1], low=0.7, high=1, dtype=torch.float32))
    yield Call(make(2), 1.5)


@samples_of("multinomial", FLOATS, ())
def _multinomial(make, dtype):
    weights = (torch.arange(40) % 7).square().to(dtype)
    yield Call(weights, 30_000, replacement=True)
    for num_samples in [1, 20]:
        yield Call(weights.expand(5000, 40), num_samples)


@samples_of("dropout", FLOATS)
def _dropout(make, dtype):
    yield Call(make(*_MANY, low=1, high=2), 0.2)
    yield Call(make(*_MANY, low=1, high=2, noncontiguous=True), 0.9)
    yield Call(make(2), 1.5)


@samples_of("dropout2d", FLOATS)
def _dropout2d(make, dtype):
    yield Call(make(100, 120, 2, 2, low=1, high=2), 0.2)


@samples_of("dropout3d", FLOATS)
def _dropout3d(make, dtype):
    yield Call(make(100, 120, 2, 1, 2, low=1, high=2), 0.2)
    yield Call(make(10_000, 1, 2, 2, low=1, high=2), 0.8)
