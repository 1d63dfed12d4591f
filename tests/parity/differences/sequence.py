"""How the operators on sequences differ."""

import torch

from tests.parity.call import Call
from tests.parity.difference import Difference


def _has_ties(x, dim):
    if x.dim() == 0 or not -x.dim() <= dim < x.dim():
        return False
    ordered = x.detach().sort(dim).values.movedim(dim, 0)
    return bool((ordered[1:] == ordered[:-1]).any())


def _sort_may_reorder(x, dim=-1, descending=False, stable=False):
    return not stable and _has_ties(x, dim)


def _topk_may_reorder(x, k, dim=-1, *_):
    return _has_ties(x, dim)


def _stable_sort(x, dim=-1, descending=False, stable=False):
    return x.sort(dim=dim, descending=descending, stable=True)


def _stable_topk(x, k, dim=-1, largest=True, *_):
    torch.topk(x, k, dim)  # for its refusals
    return tuple(y.narrow(dim, 0, k) for y in _stable_sort(x, dim, largest))


_RULE = "equal elements keep their order"

DIFFERENCES = [
    Difference(
        "sort",
        _RULE,
        lambda call: _sort_may_reorder(*call.args, **call.kwargs),
        Call(torch.arange(100) % 2),
        instead=_stable_sort,
    ),
    Difference(
        "argsort",
        _RULE,
        lambda call: _sort_may_reorder(*call.args, **call.kwargs),
        Call(torch.arange(100) % 2),
        instead=lambda *args, **kwargs: _stable_sort(*args, **kwargs).indices,
    ),
    Difference(
        "topk",
        _RULE,
        lambda call: _topk_may_reorder(*call.args, **call.kwargs),
        Call(torch.zeros(5), 2),
        instead=_stable_topk,
    ),
]
