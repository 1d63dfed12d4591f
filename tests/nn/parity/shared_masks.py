"""Gives a twin the random masks that Tessera's module draws."""

from unittest import mock

import tessera
import torch
from torch.nn import functional

from tests.nn.parity.twins import assert_same_results, ours, theirs


def _dropout(x, p, training):
    return x * theirs(tessera.ops.dropout(ours(torch.ones_like(x)), p, training))


def _bernoulli_(x, p):
    return x.copy_(theirs(tessera.ops.bernoulli_(ours(x), p=p)))


def assert_same_random_results(module, twin, inputs, call=None):
    """assert_same_results, where both sides draw from Tessera's generator with one seed."""

    def with_same_masks(*arguments):
        tessera.manual_seed(1)
        with (
            mock.patch.object(functional, "dropout", _dropout),
            mock.patch.object(torch.Tensor, "bernoulli_", _bernoulli_),
        ):
            return (call or twin)(*arguments)

    tessera.manual_seed(1)
    assert_same_results(module, twin, inputs, with_same_masks, rtol=1e-4, atol=1e-4)
