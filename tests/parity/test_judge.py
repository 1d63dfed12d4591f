"""The judge finds what is wrong, and forgives only PyTorch's own rounding."""

import math

import torch

from tests.parity.judge import disagreement
from tests.parity.subject import Values


def is_accepted(actual, expected, precise=None, values=Values.ELEMENTWISE):
    actual, expected = ({"result": torch.as_tensor(x)} for x in (actual, expected))
    precise = {"result": torch.as_tensor(precise or expected["result"], dtype=torch.float64)}
    return disagreement(actual, expected, values, lambda: precise) is None


def test_what_is_wrong():
    assert is_accepted([100.0001, math.nan], [100.0, math.nan])
    for wrong in ([100.001], [math.nan], [math.inf], [100], [[100.0]]):
        assert not is_accepted(wrong, [100.0])
    assert not is_accepted([3e38], [math.inf])
    assert not is_accepted([2**62], [2**62 + 1])


def test_float64_decides():
    assert is_accepted([0.995, 1.0], [1.01, math.nan], precise=[1, 1])
    assert not is_accepted([0.98], [1.01], precise=[1])
    assert not is_accepted([1.0, 0.995], [1.01, 1.0], precise=[1, 1])
    assert is_accepted([1.0, 0.995], [1.01, 1.0], precise=[1, 1], values=Values.SUMMED)


def test_distributions():
    torch.manual_seed(0)
    normal = torch.randn(3, 50_000)
    assert is_accepted(normal[0], normal[1], values=Values.RANDOM)
    assert not is_accepted(normal[0], 1.1 * normal[2], values=Values.RANDOM)
