"""Compares a module of the C++ catalog with its twin in PyTorch."""

import tessera
import torch
from tessera._core import catalog
from torch.testing import assert_close

from tests.parity.judge import disagreement
from tests.parity.subject import Values

build = catalog.build


def ours(x):
    """A Tessera copy of a PyTorch tensor, which requires a gradient if that does."""
    if x is None:
        return None
    return tessera.from_dlpack(x.detach().clone()).requires_grad_(x.requires_grad)


def theirs(x):
    return None if x is None else torch.from_dlpack(x)


def assert_same_distribution(actual, expected):
    problem = disagreement(
        {"draws": theirs(actual)}, {"draws": expected.detach()}, Values.RANDOM, None
    )
    assert problem is None, problem


def assert_same_start(module, twin):
    """Two new modules print alike, and have the same tensors, drawn from the same distributions."""
    assert repr(module) == repr(twin).replace("NonDynamicallyQuantizable", "")
    assert list(module.named_parameters()) == [name for name, _ in twin.named_parameters()]
    assert module.state_dict().keys() == twin.state_dict().keys()
    for name, expected in twin.state_dict().items():
        assert_same_distribution(module.state_dict()[name], expected)


def assert_same_results(module, twin, inputs, call=None, **tolerances):
    """With the twin's state, results, every gradient, and the state afterwards are the twin's.

    `call(*inputs)` stands in for the twin where that takes or gives something else.
    """
    module.load_state_dict({name: ours(x) for name, x in twin.state_dict().items()})
    module.train(twin.training)
    module.zero_grad()
    twin.zero_grad()
    own_inputs = list(map(ours, inputs))
    actual = module(*own_inputs)
    expected = (call or twin)(*inputs)
    expected = [expected] if isinstance(expected, torch.Tensor) else list(expected)
    assert_close(list(map(theirs, actual)), expected, **tolerances)
    assert_close(
        {k: theirs(x) for k, x in module.state_dict().items()},
        dict(twin.state_dict()),
        **tolerances,
    )

    pairs = [
        (x, y) for x, y in zip(actual, expected, strict=True) if y is not None and y.requires_grad
    ]
    leaves = [
        (x, y) for x, y in zip(own_inputs, inputs, strict=True) if y is not None and y.requires_grad
    ]
    leaves += zip(module.named_parameters().values(), twin.parameters(), strict=True)
    seeds = [torch.randn_like(y) for _, y in pairs]
    own_gradients = tessera.grad(
        [x for x, _ in pairs], [x for x, _ in leaves], list(map(ours, seeds))
    )
    gradients = torch.autograd.grad(
        [y for _, y in pairs], [y for _, y in leaves], seeds, allow_unused=True
    )
    assert_close(list(map(theirs, own_gradients)), list(gradients), **tolerances)
