"""Calls that work along a dimension."""

from dataclasses import replace

from benchmarks.comparison.sweep.case import Call, Layout, Operand, Values, call
from benchmarks.comparison.sweep.dice import Dice, Recipe, constant


def _dims(dice: Dice, x: Operand) -> list[int]:
    """One dimension, all of them, or an image's sides with or without its batch."""
    if len(x.shape) == 4 and dice.chance(0.4):
        return dice.one_of([2, 3], [0, 2, 3])
    return list(range(len(x.shape))) if dice.chance(0.25) else [dice.dim(x)]


def _sum(dice: Dice) -> Call:
    x = dice.tensor(dice.any_shape())
    return call(dice.one_of("sum", "mean"), x, _dims(dice, x))


def _extreme(dice: Dice) -> Call:
    x = dice.tensor(dice.any_shape(), dice.one_of(Values.NORMAL, Values.RECTIFIED))
    return dice.one_of(
        call(dice.one_of("amax", "amin"), x, _dims(dice, x)),
        call(dice.one_of("max", "min"), x, dice.dim(x)),
        call("argmax", x, dice.dim(x), has_gradient=False),
    )


def _spread(dice: Dice) -> Call:
    x = dice.tensor(dice.any_shape())
    dims = _dims(dice, x)
    return dice.one_of(
        call(dice.one_of("var", "std"), x, dims, correction=0),
        call("vector_norm", x, ord=dice.one_of(1, 2, 2), dim=dims),
        call("logsumexp", x, dims),
    )


def _other_reduction(dice: Dice) -> Call:
    x = dice.tensor(dice.any_shape(), Values.UNIFORM, 0.99, 1.01)
    return dice.one_of(
        call("prod", x, dice.dim(x)),
        call(
            dice.one_of("any", "all", "sum", "count_nonzero"), dice.mask(x.shape), dim=dice.dim(x)
        ),
    )


def _softmax(dice: Dice) -> Call:
    x = dice.tensor(dice.any_shape())
    dim = dice.one_of(1, 3) if len(x.shape) == 4 else dice.dim(x)
    name = dice.one_of("softmax", "softmax", "log_softmax")
    return call(name, replace(x, values=Values.HIDDEN) if dice.chance(0.25) else x, dim)


def _class_loss(dice: Dice) -> Call:
    """Of samples, or of each pixel."""
    batch, classes, *sides = dice.image_shape() if dice.chance(0.3) else dice.matrix_shape()
    x = dice.tensor((batch, max(2, classes), *sides))
    labels = dice.indices((batch, *sides), x.shape[1])
    weight = Operand(x.shape[1:2], x.dtype, values=Values.UNIFORM, parameters=(0.5, 2))
    return dice.one_of(
        call("cross_entropy", x, labels),
        call("cross_entropy", x, labels, label_smoothing=0.1),
        call("cross_entropy", x, labels, weight=constant(weight)),
        call("cross_entropy", x, constant(dice.beside(x, Values.UNIFORM, 0, 2 / x.shape[1]))),
        # PyTorch has no gradient for images in another layout.
        call("nll_loss", x, labels, has_gradient=not sides or x.layout == Layout.CONTIGUOUS),
    )


def _scan(dice: Dice) -> Call:
    x = dice.tensor(dice.any_shape())
    dim = dice.dim(x)
    return call("diff" if x.shape[dim] > 1 and dice.chance(0.25) else "cumsum", x, dim=dim)


def _keys(dice: Dice) -> Operand:
    values = dice.weighted({Values.NORMAL: 7, Values.RECTIFIED: 2, Values.EQUAL: 1})
    return dice.tensor(dice.any_shape(), values)


def _sort(dice: Dice) -> Call:
    x, name = _keys(dice), dice.one_of("sort", "argsort")
    order = {"dim": dice.dim(x), "descending": dice.chance(0.5), "stable": True}
    return Call(name, (x,), order, has_gradient=name == "sort")


def _topk(dice: Dice) -> Call:
    """Which of equal elements get the gradient is open, so those run forward only."""
    x = _keys(dice)
    dim = dice.dim(x)
    k = dice.extent(1, min(x.shape[dim], 1000))
    distinct = x.values == Values.NORMAL and x.dtype != "bfloat16"
    return call("topk", x, k, dim, has_gradient=distinct, outliers=0.01)


def _token_norm(dice: Dice) -> Call:
    x = dice.tensor(dice.tokens_shape())
    weight = dice.parameter(x.shape[-1])
    if dice.chance(0.3):
        return call("rms_norm", x, x.shape[-1:], weight=weight, eps=1e-6)
    return call("layer_norm", x, x.shape[-1:], weight=weight, bias=weight)


def _batch_norm(dice: Dice) -> Call:
    batch, channels, *sides = (
        dice.matrix_shape() if dice.chance(0.2) else dice.image_shape(dice.axes())
    )
    x = dice.tensor((batch if sides else max(8, batch), channels, *sides))
    running = constant(dice.tensor((channels,), Values.UNIFORM, 0.5, 2))
    weight, training = dice.parameter(channels), dice.chance(0.6)
    return call("batch_norm", x, running, running, weight=weight, bias=weight, training=training)


def _group_norm(dice: Dice) -> Call:
    x = dice.tensor(dice.image_shape(dice.axes()))
    weight = dice.parameter(x.shape[1])
    groups = dice.choice([n for n in (1, 2, 3, 4, 8, 16, 32) if x.shape[1] % n == 0][-3:])
    return call("group_norm", x, groups, weight=weight, bias=weight)


def _other_norm(dice: Dice) -> Call:
    if dice.chance(0.5):
        return call("instance_norm", dice.tensor(dice.image_shape(dice.axes())))
    if dice.chance(0.3):
        batch, channels, *sides = dice.image_shape()
        return call("normalize", dice.tensor((batch, max(2, channels), *sides)), dim=1)
    return call("normalize", dice.tensor(dice.matrix_shape()), dim=1)


RECIPES: dict[str, list[Recipe]] = {
    "normalization": [_token_norm, _batch_norm, _group_norm, _other_norm],
    "reduction": [_sum, _extreme, _spread, _sum, _other_reduction],
    "sequence": [_scan, _sort, _topk],
    "softmax": [_softmax, _class_loss],
}
