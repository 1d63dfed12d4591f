"""The pooling at the start of a ResNet."""

from benchmarks.comparison.row import Row, Traffic, targets

ROWS = [
    Row(
        "max_pool2d",
        (8, 64, 112, 112),
        lambda draw, s: [draw.normal(s)],
        lambda ops, x: ops.max_pool2d(x, 3, stride=2, padding=1),
        targets(5, 3),
        traffic=Traffic.LINEAR,
    ),
]
