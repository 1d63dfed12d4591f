"""grid_sample, affine_grid and interpolate."""

from benchmarks.comparison.row import Row, Size, Traffic, targets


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


ROWS = [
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
]
