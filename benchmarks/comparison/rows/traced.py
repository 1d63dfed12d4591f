"""Pointwise functions, which Tessera traces and fuses. rows/recurrent.py has the traced cells."""

import math
from typing import Any

from benchmarks.comparison.row import Pass, Row, Size, Target, targets

_FIRST_CALLS = dict.fromkeys([Pass.FIRST, Pass.FIRST_BACKWARD], Target(seconds=0.02))


def _boxes(draw: Any, size: Size) -> list[Any]:
    """x1, y1, x2 and y2 of some boxes as columns, and of others as rows."""
    sides = []
    for shape in [(size[0], 1), (1, size[1])]:
        corner = [draw.uniform(shape) for _ in "xy"]
        sides += [*corner, *(low + 0.1 + draw.uniform(shape) for low in corner)]
    return sides


def _intersection_over_union(ops: Any, *sides: Any) -> Any:
    a, b = sides[:4], sides[4:]

    def overlap(axis: int) -> Any:
        length = ops.minimum(a[axis + 2], b[axis + 2]) - ops.maximum(a[axis], b[axis])
        return ops.clamp(length, min=0, max=math.inf)

    def area(box: Any) -> Any:
        return (box[2] - box[0]) * (box[3] - box[1])

    both = overlap(0) * overlap(1)
    return both / (area(a) + area(b) - both)


def _lstm_gates(ops: Any, gates: Any, c: Any) -> Any:
    i, f, g, o = ops.chunk(gates, 4, dim=1)
    return ops.sigmoid(o) * ops.tanh(ops.sigmoid(f) * c + ops.sigmoid(i) * ops.tanh(g))


ROWS = [
    Row(
        "IoU, traced",
        (1024, 1024),
        _boxes,
        _intersection_over_union,
        targets(3, 5) | _FIRST_CALLS,
        traced=True,
        against_compiled=True,
    ),
    Row(
        "LSTM gates, traced",
        (64, 2048),
        lambda draw, s: [draw.normal(s), draw.normal((s[0], s[1] // 4))],
        _lstm_gates,
        targets(2, 2) | _FIRST_CALLS,
        traced=True,
        against_compiled=True,
    ),
]
