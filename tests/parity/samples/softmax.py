"""Long and strided lines, label smoothing, and what the losses refuse."""

import itertools

import torch

from tests.parity.call import FLOATS, Call
from tests.parity.samples import samples_of

_REDUCTIONS = ["none", "mean", "sum"]


@samples_of("softmax", FLOATS)
@samples_of("log_softmax", FLOATS)
def _layouts(make, dtype):
    for dim in range(3):
        yield Call(make(3, 70, 37), dim)
        yield Call(make(3, 70, 37, noncontiguous=True), dim)
    yield Call(make(3), 1)


@samples_of("cross_entropy", FLOATS)
def _smoothing(make, dtype):
    for reduction, shape in itertools.product(_REDUCTIONS, [(5,), (6, 5), (2, 5, 19)]):
        options = {"reduction": reduction, "label_smoothing": 0.25}
        weight = make(5, low=0.5, high=2)
        labels = make(*(shape[:1] + shape[2:] if len(shape) > 1 else ()), **_labels(4))
        yield Call(make(*shape), labels, **options)
        yield Call(make(*shape), labels, weight.detach(), ignore_index=4, **options)
        yield Call(make(*shape), make(*shape, low=0, high=1), weight, **options)
    yield Call(make(9, 3), torch.arange(9) % 3, ignore_index=1, label_smoothing=0.5)
    yield Call(make(2, 3), make(2, 3), ignore_index=0)
    yield Call(make(2, 3), make(2, **_labels(3)), label_smoothing=1.5)


@samples_of("nll_loss", FLOATS)
@samples_of("cross_entropy", FLOATS)
def _unusual_labels(make, dtype):
    yield Call(make(2, 3), make(2, **_labels(3)).byte())
    yield Call(make(2, 3), torch.tensor([0, 3]))
    yield Call(make(2, 3), torch.tensor([0, -1]))
    yield Call(make(2, 3), torch.tensor([0, 1, 2]))
    yield Call(make(2, 3), torch.tensor([0, 1]), make(2).detach())


@samples_of("nll_loss", FLOATS, ())
@samples_of("cross_entropy", FLOATS, ())
def _without_gradients_in_pytorch(make, dtype):
    yield Call(make(3), torch.tensor([1]), reduction="none")
    for reduction in _REDUCTIONS:
        yield Call(make(0, 5), make(0, **_labels(5)), reduction=reduction)


def _labels(classes):
    return {"dtype": torch.int64, "low": 0, "high": classes}
