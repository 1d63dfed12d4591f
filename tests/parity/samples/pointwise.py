"""Pointwise operators at their kinks and special values."""

from tests.parity.call import FLOATS, Call
from tests.parity.samples import samples_of


@samples_of("nan_to_num")
def _nan_to_num(make, dtype):
    x = make(3, 37)
    if dtype.is_floating_point:
        for row, value in zip(x.detach(), ["nan", "inf", "-inf"], strict=True):
            row[::3] = float(value)
    yield Call(x)
    yield Call(x, 1.5, -2, 1e6)
    yield Call(x, nan=None, neginf=0.25)
    yield Call(x, nan=float("inf"), posinf=float("nan"))


def _around_kinks(make):
    x = make(3, 37)
    for column, value in enumerate([-3, -1, -0.0, 0, 0.5, 1, 3]):
        x.detach()[:, column] = value
    return x


@samples_of("leaky_relu", FLOATS)
@samples_of("elu", FLOATS)
def _with_slope(make, dtype):
    for slope in [0, 0.25, 2]:
        yield Call(_around_kinks(make), slope)


@samples_of("hardswish", FLOATS)
@samples_of("hardtanh", FLOATS)
@samples_of("logsigmoid", FLOATS)
def _at_kinks(make, dtype):
    yield Call(_around_kinks(make))


@samples_of("softplus", FLOATS)
def _softplus(make, dtype):
    for options in [(), (2, 1), (-2, 6), (0.5, -1)]:
        yield Call(_around_kinks(make), *options)
