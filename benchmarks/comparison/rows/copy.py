"""Copies that change the layout."""

from benchmarks.comparison.row import Row, Traffic, targets

ROWS = [
    Row(
        "transposed copy",
        (4096, 1024),
        lambda draw, s: [draw.normal(s)],
        lambda ops, x: ops.contiguous(ops.t(x)),
        targets(1.3, 1.3, or_copy=0.8),
        Traffic.LINEAR,
    ),
]
