"""The sums of a matrix's columns and of its rows."""

from benchmarks.comparison.row import Row, Traffic, targets


def _sum(dim: int) -> Row:
    return Row(
        f"sum over dim {dim}",
        (4096, 1024),
        lambda draw, s: [draw.normal(s)],
        lambda ops, x: ops.sum(x, dim),
        targets(1.3, 1.3, or_copy=0.8),
        Traffic.LINEAR,
    )


ROWS = [_sum(0), _sum(1)]
