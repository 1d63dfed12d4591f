"""Differences of the indexing operators."""

import torch
from torch.nn import functional

from tests.parity.call import Call
from tests.parity.difference import Difference, refuse


def _scatter_last(x, dim, index, src):
    """The writes that a later one replaces are cut off from their gradient."""
    shape = [-1 if d == dim % index.dim() else 1 for d in range(index.dim())]
    order = torch.arange(index.size(dim)).view(shape).expand(index.shape)
    last = torch.zeros(x.shape, dtype=torch.int64).scatter_reduce(dim, index, order, "amax")
    stays = last.gather(dim, index) == order
    return x.scatter(dim, index, torch.where(stays, src, src.detach()))


def _has_tensor_src(call):
    return len(call.args) > 3 and isinstance(call.args[3], torch.Tensor)


def _repeats_an_index_with_gradient(call):
    if not _has_tensor_src(call) or not call.args[3].requires_grad or call.args[2].dim() == 0:
        return False
    _, dim, index, _ = call.args
    return bool((index.sort(dim).values.diff(dim=dim) == 0).any())


def _from_the_front(index, size):
    return torch.where(index < 0, index + size, index)


def _embedding_by_frequency(index, weight, padding_idx=None, scale_grad_by_freq=True):
    rows = functional.embedding(index, weight, padding_idx)
    counts = index.flatten().bincount()[index]
    return rows.detach() + (rows - rows.detach()) / counts[..., None]


_X = torch.tensor([4.0, 5.0, 6.0])

DIFFERENCES = [
    Difference(
        "scatter",
        "deprecated parameters are left out",
        lambda call: "reduce" in call.kwargs and _has_tensor_src(call),
        Call(_X, 0, torch.tensor([1]), _X, reduce="add"),
        instead=refuse,
    ),
    Difference(
        "scatter",
        "with duplicate indices the last write wins, and only it gets a gradient",
        _repeats_an_index_with_gradient,
        Call(_X, 0, torch.tensor([1, 1]), torch.ones(2, requires_grad=True)),
        instead=_scatter_last,
    ),
    Difference(
        "take_along_dim",
        "every indexing operator accepts [-n, n)",
        lambda call: (
            len(call.args) > 2
            and call.input.dim() == 1
            and bool((call.args[1] >= len(call.input)).any())
        ),
        Call(_X, torch.tensor([7]), 0),
        instead=refuse,
    ),
    Difference(
        "index_select",
        "every indexing operator accepts [-n, n)",
        lambda call: len(call.args) > 2 and bool((call.args[2] < 0).any()),
        Call(_X, 0, torch.tensor([-1])),
        instead=lambda x, dim, index: x.index_select(dim, _from_the_front(index, x.size(dim))),
    ),
    Difference(
        "embedding",
        "every indexing operator accepts [-n, n)",
        lambda call: bool((call.input < 0).any()),
        Call(torch.tensor([-1]), _X[:, None]),
        instead=lambda index, weight: weight[index],
    ),
    Difference(
        "embedding",
        "the second derivative of embedding is that of the gradient that it gives",
        lambda call: call.kwargs.get("scale_grad_by_freq", False),
        Call(torch.tensor([0, 0]), torch.ones(1, 2, requires_grad=True), scale_grad_by_freq=True),
        instead=_embedding_by_frequency,
        from_order=2,
    ),
    Difference(
        "one_hot",
        "every indexing operator accepts [-n, n)",
        lambda call: len(call.args) > 1 and bool((call.input < 0).any()),
        Call(torch.tensor([-1]), 3),
        instead=lambda x, classes: functional.one_hot(_from_the_front(x, classes), classes),
    ),
]
