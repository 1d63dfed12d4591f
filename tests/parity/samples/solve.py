"""Singular matrices, and the forms of solve that op_db leaves out."""

import torch

from tests.parity.call import Call
from tests.parity.samples import samples_of

_DTYPES = (torch.float32, torch.float64)


def _invertible(make, *batch, n):
    a = make(*batch, n, n, low=-1, high=1)
    a.detach().add_(n * torch.eye(n).flip(0))
    return a


def _with_zero_rows(make, n, count):
    a = make(2, n, n, low=-1, high=1)
    a.detach()[1, :count] = 0
    return a


@samples_of("det", _DTYPES, _DTYPES)
def _determinants(make, dtype):
    for n in (1, 2, 3, 4):
        for count in range(1, n + 1):
            yield Call(_with_zero_rows(make, n, count))


@samples_of("inv", _DTYPES, _DTYPES)
def _inverses(make, dtype):
    for n in (2, 3, 4, 9, 40):
        yield Call(_invertible(make, 19, n=n))
        yield Call(_with_zero_rows(make, n, 1))


@samples_of("solve", _DTYPES, _DTYPES)
def _systems(make, dtype):
    for n in (2, 3, 9, 40):
        yield Call(_invertible(make, 2, n=n), make(2, n))
        yield Call(_invertible(make, 2, n=n), make(2, n), left=False)
        yield Call(_invertible(make, 2, 1, n=n), make(3, n, 5))
        yield Call(_invertible(make, 3, n=n), make(2, 1, 5, n), left=False)
        yield Call(_with_zero_rows(make, n, 1), make(n))
