"""The workloads, each written once for both libraries."""

import math

from benchmarks.comparison.row import Constant, NativeRow, Pass, Row, Size, Target, Traffic, targets


def _grid_sample(name: str, size: Size, mode: str) -> Row:
    return Row(
        f"grid_sample {name}",
        size,
        lambda draw, s: [draw.normal(s), (draw.affine if len(s) == 4 else draw.scattered)(s)],
        lambda ops, x, grid: ops.grid_sample(x, grid, mode=mode, align_corners=False),
        targets(2, 3),
        outliers=1e-4,  # the grid's gradient jumps where a point crosses a pixel's centre
    )


def _interpolate(mode: str, size: Size, forward: float, backward: float) -> Row:
    return Row(
        f"interpolate {mode}",
        size,
        lambda draw, s: [draw.normal(s)],
        lambda ops, x: ops.interpolate(x, scale_factor=2.0, mode=mode),
        targets(forward, backward),
        traffic=Traffic.LINEAR,
    )


def _soft_margin_loss(exponent: int) -> Row:
    return Row(
        f"soft_margin_loss 1e{exponent}",
        (10**exponent,),
        lambda draw, s: [draw.normal(s), Constant(draw.uniform(s))],
        lambda ops, x, y: ops.soft_margin_loss(x, y),
        targets(2, 2) | {Pass.SECOND: Target()},
        group="soft_margin_loss",
    )


ROWS: list[Row | NativeRow] = [
    _grid_sample("bilinear", (8, 16, 256, 256), "bilinear"),
    _grid_sample("bicubic", (8, 16, 256, 256), "bicubic"),
    _grid_sample("3-D", (2, 4, 64, 64, 64), "bilinear"),
    Row(
        "affine_grid",
        (8, 256, 256),
        lambda draw, s: [draw.normal((s[0], 2, 3)), [s[0], 1, *s[1:]]],
        lambda ops, theta, size: ops.affine_grid(theta, size, align_corners=False),
        targets(5, 5),
        traffic=Traffic.LINEAR,
    ),
    _interpolate("nearest", (8, 16, 128, 128), 1.5, 2),
    _interpolate("bilinear", (8, 16, 128, 128), 3, 4),
    _interpolate("bicubic", (8, 16, 128, 128), 6, 8),
    _interpolate("trilinear", (1, 16, 40, 48, 56), 3, 4),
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
    *map(_soft_margin_loss, range(3, 9)),
    Row(
        "mm",
        (2048, 2048, 2048),
        lambda draw, s: [draw.normal(s[:2]), draw.normal(s[1:])],
        lambda ops, a, b: ops.mm(a, b),
        {Pass.FORWARD: Target(peak=0.8)},
        flops=lambda s: 2 * math.prod(s),
    ),
    NativeRow("add from C++", "add", {Pass.FORWARD: Target(5)}),
    NativeRow("sum(a * b) from C++", "backward", {Pass.BACKWARD: Target(5)}),
]
