"""Samples for the operators that op_db lacks, and for what its samples leave out."""

from torch.testing import make_tensor

from tests.parity.call import DTYPES, FLOATS, Call
from tests.parity.subject import Subject

SUBJECTS: list[Subject] = []

# Enough draws to tell two distributions apart whose quantiles differ by a few percent.
_MANY = (200, 250)


def samples_of(operator, dtypes=DTYPES, gradient_dtypes=FLOATS):
    """Registers a function that takes a maker of tensors and their dtype, and yields calls."""

    def register(function):
        def samples(dtype, requires_grad):
            def make(*shape, **options):
                options = {"dtype": dtype, "device": "cpu"} | options
                wanted = requires_grad and options["dtype"].is_floating_point
                return make_tensor(shape, requires_grad=wanted, **options)

            return function(make, dtype)

        SUBJECTS.append(Subject(operator, f"{operator}.own", dtypes, gradient_dtypes, samples))
        return function

    return register


@samples_of("detach")
def _detach(make, dtype):
    for x in [make(), make(0, 3), make(4, 5), make(4, 5, noncontiguous=True)]:
        yield Call(x)


@samples_of("copy_")
def _copy(make, dtype):
    for shape in [(), (5,), (4, 1), (4, 5)]:
        yield Call(make(4, 5), make(*shape))
        yield Call(make(4, 5, noncontiguous=True), make(*shape, noncontiguous=True))
    yield Call(make(), make())
    yield Call(make(0, 5), make(5))
    yield Call(make(70, 90), make(90, 70).t())
    yield Call(make(4, 5), make(3, 5))
    for source in DTYPES:  # in a range that every dtype holds
        yield Call(make(3, 37), make(3, 37, dtype=source, low=0, high=100))


@samples_of("to")
def _to(make, dtype):
    for target in DTYPES:
        yield Call(make(3, 37, low=0, high=100), target)
        yield Call(make(37, 3, low=0, high=100).t(), dtype=target)


@samples_of("fill_")
def _fill(make, dtype):
    yield Call(make(4, 5), make())
    yield Call(make(4, 5), make(2))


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
