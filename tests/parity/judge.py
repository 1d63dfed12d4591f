"""Decides whether Tessera's outcome of a call is PyTorch's.

Dtypes, shapes and integers must be equal. Floats must be within the default tolerances of
torch.testing.assert_close. Where they are not, PyTorch may be the one that is off, so its float64
result decides, as in its own tests of decompositions: Tessera may be as far from that as PyTorch
is, plus the tolerance.
"""

import math

import torch
from torch.testing._comparison import default_tolerances

from tests.parity.subject import Values

# Two samples of one distribution exceed this Kolmogorov-Smirnov score once in a million times.
_KS_LIMIT = 2.7

_RANDOM = (Values.RANDOM, Values.RANDOM_CHANNELS)


def _is_close(actual, expected, slack=0.0):
    rtol, atol = default_tolerances(actual.dtype)
    actual, expected = actual.double(), expected.double()
    near = (actual - expected).abs() <= atol + rtol * expected.abs() + slack
    return (near & expected.isfinite()) | (actual == expected) | (actual.isnan() & expected.isnan())


def _is_as_accurate(actual, expected, precise, summed):
    error = (expected.double() - precise).abs().nan_to_num(nan=0, posinf=0)
    # The error of one sum is luck; the largest among them shows what rounding can do.
    slack = error.max() if summed else error
    return _is_close(actual, precise, slack) | (actual == precise.to(actual.dtype))


def _compare_distributions(actual, expected):
    ours, theirs = (x.double().flatten().sort().values for x in (actual, expected))
    points = torch.cat([ours, theirs])
    below = [torch.searchsorted(x, points, right=True) for x in (ours, theirs)]
    score = (below[0] - below[1]).abs().max().item() / math.sqrt(len(points))
    return f"another distribution: score {score:.1f}" if score > _KS_LIMIT else None


def _compare(actual, expected, values, precise, levels):
    if not isinstance(expected, torch.Tensor) or not isinstance(actual, torch.Tensor):
        return None if actual == expected else f"{actual}, expected {expected}"
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return f"{actual.dtype} {actual.shape}, expected {expected.dtype} {expected.shape}"
    if values == Values.UNSPECIFIED or torch.equal(actual, expected):
        return None
    if values == Values.RANDOM_CHANNELS:  # the test holds only for independent draws
        actual, expected = (x.reshape(*x.shape[:2], -1)[..., 0] for x in (actual, expected))
    if values in _RANDOM:
        return _compare_distributions(actual, expected)

    right = (actual.long() - expected.long()).abs() <= levels if levels else actual == expected
    if actual.is_floating_point():
        right = _is_close(actual, expected)
        if precise and not right.all() and actual.dtype != torch.float64:
            right |= _is_as_accurate(actual, expected, precise(), values == Values.SUMMED)
    if right.all():
        return None
    wrong = (~right).nonzero()
    first = tuple(wrong[0].tolist())
    return (
        f"{len(wrong)} of {right.numel()} elements differ, first at {list(first)}: "
        f"{actual[first].item()}, expected {expected[first].item()}"
    )


def disagreement(actual, expected, values, run_in_float64, levels=0):
    """The first way in which two outcomes differ, or None.

    `run_in_float64` gives PyTorch's float64 outcome; with None, `expected` has the last word.
    Integers may be `levels` apart.
    """
    for label, wanted in expected.items():
        # Any gradient may be a sum, over broadcast dimensions or the uses of an element.
        kind = Values.SUMMED if "gradient" in label and values not in _RANDOM else values
        precise = run_in_float64 and (lambda key=label: run_in_float64()[key])
        if problem := _compare(actual[label], wanted, kind, precise, levels):
            return f"{label}: {problem}"
    return None
