"""Matrix products."""

import math

from benchmarks.comparison.row import Pass, Row, Target

ROWS = [
    Row(
        "mm",
        (2048, 2048, 2048),
        lambda draw, s: [draw.normal(s[:2]), draw.normal(s[1:])],
        lambda ops, a, b: ops.mm(a, b),
        {Pass.FORWARD: Target(peak=0.8)},
        flops=lambda s: 2 * math.prod(s),
    ),
]
