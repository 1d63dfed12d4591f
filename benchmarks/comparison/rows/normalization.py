"""layer_norm and batch_norm, each with a weight and a bias."""

from collections.abc import Sequence
from typing import Any

from benchmarks.comparison.inputs import Draw
from benchmarks.comparison.row import Constant, Row, Size, Traffic, targets

_TARGETS = targets(1.3, 1.3, or_copy=0.8)


def _with_parameters(draw: Draw, size: Size) -> Sequence[Any]:
    return [draw.normal(size), draw.normal(size[1:2]), draw.normal(size[1:2])]


def _with_running_statistics(draw: Draw, size: Size) -> Sequence[Any]:
    return [*_with_parameters(draw, size), *(Constant(draw.uniform(size[1:2])) for _ in range(2))]


ROWS = [
    Row(
        "layer_norm",
        (4096, 1024),
        lambda draw, s: [*_with_parameters(draw, s), s[1:]],
        lambda ops, x, weight, bias, shape: ops.layer_norm(x, shape, weight, bias),
        _TARGETS,
        Traffic.NONLINEAR,
    ),
    Row(
        "batch_norm",
        (32, 64, 56, 56),
        _with_running_statistics,
        lambda ops, x, weight, bias, mean, var: ops.batch_norm(x, mean, var, weight, bias, True),
        _TARGETS,
        Traffic.NONLINEAR,
    ),
]
