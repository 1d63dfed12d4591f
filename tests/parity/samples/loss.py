"""Losses with weights, at kinks and with broadcasting."""

from tests.parity.call import DTYPES, FLOATS, Call
from tests.parity.samples import samples_of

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
