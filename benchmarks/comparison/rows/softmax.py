"""softmax and cross_entropy over the rows of a matrix."""

import numpy as np

from benchmarks.comparison.inputs import Draw
from benchmarks.comparison.row import Constant, Row, Size, Traffic, targets

_SIZE = (4096, 1024)
_TARGETS = targets(1.3, 1.3, or_copy=0.8)


def _labels(draw: Draw, size: Size) -> Constant:
    samples, classes = size
    return Constant((draw.uniform((samples,)) * classes).astype(np.int64))


ROWS = [
    Row(
        "softmax",
        _SIZE,
        lambda draw, s: [draw.normal(s)],
        lambda ops, x: ops.softmax(x, -1),
        _TARGETS,
        Traffic.NONLINEAR,
    ),
    Row(
        "cross_entropy",
        _SIZE,
        lambda draw, s: [draw.normal(s), _labels(draw, s)],
        lambda ops, x, labels: ops.cross_entropy(x, labels),
        _TARGETS,
        Traffic.NONLINEAR,
    ),
]
