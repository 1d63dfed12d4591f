"""How det differs."""

import itertools
import math

import torch

from tests.parity.call import Call
from tests.parity.difference import Difference


def _by_permutations(matrices):
    """Leibniz's formula, in float64. Autograd gets every derivative of a polynomial right."""
    a = matrices.double()
    total = 0
    for columns in itertools.permutations(range(a.shape[-1])):
        inversions = sum(i > j for i, j in itertools.combinations(columns, 2))
        total = total + (-1) ** inversions * math.prod(a[..., i, j] for i, j in enumerate(columns))
    return total.to(matrices.dtype)


def _is_small(call):
    return call.input.numel() > 0 and call.input.shape[-1] <= 4


DIFFERENCES = [
    Difference(
        "det",
        "the first two derivatives of det are right at singular matrices",
        lambda call: _is_small(call) and bool((_by_permutations(call.input) == 0).any()),
        Call(torch.tensor([[1.0, 2.0], [2.0, 4.0]], requires_grad=True)),
        _by_permutations,
    ),
    Difference(
        "det",
        "det, inv and solve lose nothing to overflow or underflow on the way",
        lambda call: _is_small(call) and bool(call.input.abs().max() > 1e19),
        Call(torch.diag(torch.tensor([1e30, 1e30, 1e-30, 1e-30]))),
        _by_permutations,
    ),
]
