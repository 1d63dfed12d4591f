"""Random operators, with enough draws to compare distributions."""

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
