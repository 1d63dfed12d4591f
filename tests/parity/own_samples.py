"""Samples for the operators that op_db lacks, and for what its samples leave out."""

import itertools

import torch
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


_REDUCTIONS = ["none", "mean", "sum"]


@samples_of("l1_loss", FLOATS)
@samples_of("huber_loss", FLOATS)
def _weighted_regression(make, dtype):
    for reduction in _REDUCTIONS:
        yield Call(make(3, 37), make(3, 37), reduction=reduction, weight=make(3, 37, low=0.5))
        yield Call(make(5), make(4, 5), reduction=reduction, weight=make(5, low=0.5))
    yield Call(make(4, 5), make(4, 5), weight=make(5))


@samples_of("l1_loss", DTYPES[1:], ())
def _integer_l1(make, dtype):
    for reduction in _REDUCTIONS:
        yield Call(make(3, 37), make(3, 37), reduction=reduction)


@samples_of("l1_loss", FLOATS)
@samples_of("smooth_l1_loss", FLOATS)
@samples_of("huber_loss", FLOATS)
def _errors_at_kinks(make, dtype):
    x, y = make(3), make(3)
    for i, error in enumerate([0, 1, -1]):
        x.detach()[i], y.detach()[i] = 2 + error, 2
    yield Call(x, y, reduction="none")
    yield Call(make(4, 1), make(4))
    yield Call(make(4), make(4), reduction="batchmean")


@samples_of("poisson_nll_loss", FLOATS)
@samples_of("kl_div", FLOATS)
def _broadcast_distributions(make, dtype):
    for reduction in [*_REDUCTIONS, "batchmean"]:
        for shapes in [((4, 5), (5,)), ((5,), (4, 5)), ((), (4, 5)), ((4, 0), (4, 0))]:
            yield Call(make(*shapes[0], high=0), make(*shapes[1], low=0.1), reduction=reduction)


def _images(make, *shape):
    """A batch that is contiguous, has its channels last, and has its last dimensions swapped."""
    n, c, h, w = shape
    return [make(*shape), make(n, h, w, c).permute(0, 3, 1, 2), make(n, c, w, h).mT]


@samples_of("flip")
def _flip(make, dtype):
    for x, dims in itertools.product(_images(make, 2, 3, 5, 37), [(1,), (3,), (0, 2, 3)]):
        yield Call(x, dims)


@samples_of("roll")
def _roll(make, dtype):
    for x in _images(make, 2, 3, 5, 37):
        yield Call(x, (2, -9), (2, 3))
        yield Call(x, (1, 1), (1, -3))
        yield Call(x, 40)


@samples_of("pad", DTYPES[1:])
def _pad(make, dtype):
    pads = [(2, 1, 0, 3), (-1, 2, 1, -2), (-1, 0, 0, -2), (1, 1, 1, 1, 1, 1)]
    for mode in ["constant", "reflect", "replicate", "circular"]:
        for x, pad in itertools.product(_images(make, 2, 3, 5, 37), pads):
            yield Call(x, pad, mode)
        for pad in [(-5, 3), (3, -5), (4, 0), (0, 5), (-3, -2), (), (1, 1, 1, 1)]:
            yield Call(make(2, 4), pad, mode)


@samples_of("pixel_shuffle")
def _pixel_shuffle(make, dtype):
    for r in [2, 3, 4]:
        for x in _images(make, 2, 3 * r * r, 3, 37):
            yield Call(x, r)


@samples_of("pixel_unshuffle")
def _pixel_unshuffle(make, dtype):
    for r in [2, 3, 4]:
        for x in _images(make, 2, 3, 3 * r, 37 * r):
            yield Call(x, r)


@samples_of("repeat_interleave")
def _repeat_interleave(make, dtype):
    counts = torch.tensor([2, 0, 11])
    for x in _images(make, 2, 3, 5, 37):
        yield Call(x, 3, -1)
        yield Call(x, counts, 1)
    yield Call(make(3), counts.int(), output_size=13)
    yield Call(make(3), counts, output_size=12)
    yield Call(make(2, 3), torch.tensor([2]), 0)
    yield Call(counts)
    yield Call(counts.int(), output_size=13)
