"""The products that end in an activation."""

from tests.parity.call import FLOATS, Call
from tests.parity.samples import samples_of


def _layers(make):
    for *rows, features, outputs in [(3, 4), (2, 5, 3, 4), (0, 3, 4), (40, 9, 70)]:
        x = make(*rows, features, low=-1, high=1)
        weight = make(outputs, features, low=-1, high=1)
        yield x, weight, None
        yield x, weight, make(outputs, low=-1, high=1)


@samples_of("linear_relu", FLOATS)
def _rectified(make, dtype):
    for x, weight, bias in _layers(make):
        yield Call(x, weight, bias)


@samples_of("linear_gelu", FLOATS)
def _gated(make, dtype):
    for x, weight, bias in _layers(make):
        yield Call(x, weight, bias)
        yield Call(x, weight, bias=bias, approximate="tanh")
