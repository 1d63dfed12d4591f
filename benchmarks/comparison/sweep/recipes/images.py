"""Calls on signals, images and volumes."""

import math

from benchmarks.comparison.sweep.case import Call, Operand, Values, call
from benchmarks.comparison.sweep.dice import Dice, Recipe

# Multiply-adds for each of the dice's elements, which keeps a convolution to some milliseconds.
_CONVOLUTION_WORK = 64

# Rounding picks the side where a coordinate falls between two pixels.
_AT_JUMPS = 0.01


def _convolution(dice: Dice) -> Call:
    axes = dice.axes()
    kernel = dice.weighted({1: 2, 3: 5, 5: 1, 7: 1})
    stride = dice.weighted({1: 3, 2: 1})
    transposed, work = dice.chance(0.15), dice.elements * _CONVOLUTION_WORK
    filters = dice.channels()
    groups = dice.weighted({"one": 15, "depthwise": 4, "some": 1})
    if groups != "depthwise":
        dice.elements = min(dice.elements, max(1024, work // (filters * kernel**axes)))
    x = dice.tensor(dice.image_shape(axes))
    channels = x.shape[1]
    count = {"one": 1, "depthwise": channels, "some": math.gcd(channels, filters, 8)}[groups]
    filters = channels if groups == "depthwise" else filters
    sizes = (channels, filters // count) if transposed else (filters, channels // count)
    dilation = 2 if kernel == 3 and dice.chance(0.15) else 1
    return call(
        f"conv{'_transpose' * transposed}{axes}d",
        x,
        dice.parameter(*sizes, *[kernel] * axes),
        bias=dice.one_of(None, dice.parameter(filters)),
        stride=stride,
        padding=dice.weighted({kernel // 2 * dilation: 3, 0: 1}),
        dilation=dilation,
        groups=count,
    )


def _window_pool(dice: Dice) -> Call:
    axes, kind = dice.axes(), dice.one_of("max", "avg")
    if (axes, kind) == (3, "avg"):
        dice.without_bfloat16()
    kernel, stride, padding = dice.one_of(
        (2, 2, 0), (2, 2, 0), (3, 2, 1), (3, 2, 0), (3, 1, 1), (4, 4, 0), (5, 1, 2), (7, 7, 0)
    )
    x = dice.tensor(dice.image_shape(axes))
    ceil_mode = dice.chance(0.2) or None
    name = f"{kind}_pool{axes}d"
    return call(name, x, kernel, stride=stride, padding=padding, ceil_mode=ceil_mode)


def _adaptive_pool(dice: Dice) -> Call:
    axes = dice.axes()
    x = dice.tensor(dice.image_shape(axes))
    return call(f"adaptive_avg_pool{axes}d", x, [dice.one_of(1, 1, 2, 3, 6, 7)] * axes)


def _interpolate(dice: Dice) -> Call:
    axes = dice.axes()
    linear = ["linear", "bilinear", "trilinear"][axes - 1]
    odds = {"nearest": 3, "nearest-exact": 1, linear: 5, "area": 1, "bicubic": 3 * (axes == 2)}
    mode = dice.weighted(odds)
    factor = dice.one_of(2, 2, 4, 0.5, 0.25, dice.uniform(1, 3), dice.uniform(0.1, 1))
    antialias = mode in ("bilinear", "bicubic") and dice.chance(0.5 if factor < 1 else 0.1)
    if antialias:
        dice.without_bfloat16()
    dice.elements = max(1, round(dice.elements / max(1, factor**axes)))
    x = dice.tensor(dice.image_shape(axes))
    size = [max(2, round(side * factor)) for side in x.shape[2:]]
    corners = mode in (linear, "bicubic") and not antialias and dice.chance(0.3)
    return call(
        "interpolate",
        x,
        size,
        mode=mode,
        align_corners=corners or None,
        antialias=antialias or None,
        # Even in float64, PyTorch picks the pixels of a long signal in float32.
        outliers=_AT_JUMPS if "nearest" in mode or mode == "linear" else 0,
    )


def _grid_sample(dice: Dice) -> Call:
    axes = dice.weighted({2: 4, 3: 1})
    factor = dice.one_of(1, 1, 0.5, dice.uniform(0.2, 1.5))
    dice.elements = max(1, dice.elements // 2)
    x = dice.tensor(dice.image_shape(axes))
    shape = (x.shape[0], *(max(2, round(side * factor)) for side in x.shape[2:]), axes)
    degrees = dice.one_of(2, 90, dice.randrange(360), dice.randrange(360))
    grid = Operand(shape, x.dtype, values=Values.ROTATED, parameters=(degrees,))
    if dice.chance(0.2):
        grid = Operand(shape, x.dtype, values=Values.UNIFORM, parameters=(-1.1, 1.1))
    return call(
        "grid_sample",
        x,
        grid,
        mode=dice.weighted({"bilinear": 3, "nearest": 1, "bicubic": axes == 2}),
        padding_mode=dice.one_of("zeros", "border", "reflection"),
        align_corners=dice.chance(0.5),
        outliers=_AT_JUMPS,
    )


def _affine_grid(dice: Dice) -> Call:
    axes = dice.weighted({2: 4, 3: 1})
    shape = dice.image_shape(axes)
    theta = Operand((shape[0], axes, axes + 1), dice.dtype)
    return call("affine_grid", theta, list(shape), align_corners=dice.chance(0.5))


RECIPES: dict[str, list[Recipe]] = {
    "convolution": [_convolution],
    "pooling": [_window_pool, _window_pool, _window_pool, _adaptive_pool],
    "resize": [_interpolate],
    "warp": [*[_grid_sample] * 5, _affine_grid],
}
