"""The recurrent operators, none of which op_db has."""

import itertools

import torch

from tests.parity.call import FLOATS, Call
from tests.parity.samples import samples_of


def _weights(make, features, hidden, width, biases):
    shapes = [(4 * hidden, features), (4 * hidden, width)]
    shapes += [(4 * hidden,)] * (2 * biases) + [(width, hidden)] * (width != hidden)
    return [make(*shape, low=-(hidden**-0.5), high=hidden**-0.5) for shape in shapes]


def _state(make, *leading, hidden, width):
    return [make(*leading, size, low=-1, high=1) for size in (width, hidden)]


@samples_of("lstm_cell", FLOATS)
def _cells(make, dtype):
    for (batch, features, hidden), biases in itertools.product(
        [(1, 1, 1), (3, 10, 20), (33, 7, 37), (0, 4, 5)], [False, True]
    ):
        x = make(batch, features, low=-1, high=1)
        hx = _state(make, batch, hidden=hidden, width=hidden)
        yield Call(x, hx, *_weights(make, features, hidden, hidden, biases))
    weights = _weights(make, 4, 5, 5, biases=True)
    yield Call(make(2, 4), _state(make, 3, hidden=5, width=5), *weights)
    yield Call(make(2, 3), _state(make, 2, hidden=5, width=5), *weights)


@samples_of("lstm", FLOATS)
def _sequences(make, dtype):
    features, hidden, batch = 5, 9, 3
    for layers, directions, width, biases in itertools.product(
        [1, 2], [1, 2], [hidden, 4], [False, True]
    ):
        inputs = [features] * directions + [directions * width] * (directions * (layers - 1))
        params = [w for size in inputs for w in _weights(make, size, hidden, width, biases)]
        hx = _state(make, layers * directions, batch, hidden=hidden, width=width)
        # A dropout of 0 or 1 is not random.
        settings = (hx, params, biases, layers, float(width == 4 and biases), True, directions == 2)
        yield Call(make(4, batch, features, low=-1, high=1), *settings, False)
        yield Call(make(batch, 2, features, low=-1, high=1), *settings, True)
        yield Call(make(8, features, low=-1, high=1), torch.tensor([3, 2, 2, 1]), *settings)


@samples_of("forget_mult", FLOATS)
def _quasi_recurrences(make, dtype):
    for shape in [(1, 1, 1), (5, 2, 3), (20, 4, 67), (3, 0, 2), (7,)]:
        for c0 in [None, make(*shape[1:], low=-1, high=1)]:
            yield Call(make(*shape, low=0, high=1), make(*shape, low=-1, high=1), c0)
