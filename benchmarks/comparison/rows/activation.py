"""gelu, against PyTorch's and against its formula."""

import math

from benchmarks.comparison.row import Pass, Row, Target, Traffic, targets

ROWS = [
    Row(
        "gelu",
        (64, 128, 56, 56),
        lambda draw, s: [draw.normal(s)],
        lambda ops, x: ops.gelu(x),
        targets(1.2, 1.2, or_copy=0.8),
        traffic=Traffic.NONLINEAR,
    ),
    Row(
        "gelu against its formula in Tessera",
        (64, 128, 56, 56),
        lambda draw, s: [draw.normal(s)],
        lambda ops, x: ops.gelu(x),
        {Pass.FORWARD: Target(3)},
        versus=lambda ops, x: x * 0.5 * (1 + ops.erf(x / math.sqrt(2))),
    ),
]
