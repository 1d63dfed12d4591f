"""Calls that move elements."""

from dataclasses import replace

from benchmarks.comparison.sweep.case import Call, Layout, Named, Operand, Values, call
from benchmarks.comparison.sweep.dice import Dice, Recipe, with_extent

_WHOLE = slice(None)


def _copy(dice: Dice) -> Call:
    x, image = dice.tensor(dice.any_shape()), dice.tensor(dice.image_shape())
    other = "float32" if dice.dtype != "float32" else dice.one_of("float64", "bfloat16")
    last = image.layout != Layout.CHANNELS_LAST
    order = Named("channels_last" if last else "contiguous_format")
    return dice.one_of(
        call("clone", x, memory_format=Named("contiguous_format")),
        call("clone", image, memory_format=order),
        call("to", x, Named(other)),
    )


def _join(dice: Dice) -> Call:
    pieces = dice.one_of(2, 2, 3, 8)
    dice.elements = max(1, dice.elements // pieces)
    x = dice.tensor(dice.any_shape())
    return call(dice.one_of("cat", "cat", "stack"), [x] * pieces, dice.dim(x))


def _pad(dice: Dice) -> Call:
    axes = dice.axes()
    mode = dice.one_of("constant", "reflect", "replicate", "circular")
    x = dice.tensor(dice.image_shape(axes))
    return call("pad", x, [dice.one_of(1, 2, 3)] * (2 * axes), mode=mode)


def _rearrangement(dice: Dice) -> Call:
    x = dice.tensor(dice.any_shape())
    dim, times = dice.dim(x), dice.one_of(2, 3)
    batch, channels, height, width = dice.image_shape()
    square = dice.tensor((batch, channels, height, height))
    packed = dice.tensor((batch, channels * times**2, height // times, width // times))
    return dice.one_of(
        call("flip", x, [dim]),
        call("roll", x, [3], dims=[dim]),
        call("repeat", x, with_extent((1,) * len(x.shape), dim, times)),
        call("repeat_interleave", x, times, dim=dim),
        call(dice.one_of("tril", "triu"), square),
        call("pixel_shuffle", packed, times),
    )


def _view(dice: Dice) -> Call:
    x = dice.tensor(dice.one_of(dice.tokens_shape, dice.image_shape)())
    dim = dice.dim(x)
    return dice.one_of(
        call("reshape", x, [x.shape[0], -1]),
        call("transpose", x, 1, 2),
        call("select", x, dim, 0),
        call("narrow", x, dim, 0, (x.shape[dim] + 1) // 2),
        call("chunk", x, 3, dim=dim),
        call("unsqueeze", x, 1),
    )


def _count(dice: Dice, x: Operand, dim: int) -> int:
    """How many places along `dim` an index names."""
    return max(1, round(x.shape[dim] * dice.one_of(0.1, 0.5, 1, 2)))


def _by_element(dice: Dice) -> Call:
    x = dice.tensor(dice.any_shape())
    dim = dice.dim(x)
    shape = with_extent(x.shape, dim, dice.one_of(1, _count(dice, x, dim)))
    index = dice.indices(shape, x.shape[dim])
    last = len(x.shape) - 1
    written = with_extent(x.shape, last, min(x.shape[last], _count(dice, x, last)))
    distinct = dice.indices(written, x.shape[last], Values.DISTINCT)
    return dice.one_of(
        call("gather", x, dim, index),
        call("scatter_add", x, dim, index, dice.tensor(shape)),
        call("scatter", x, last, distinct, dice.tensor(written)),
    )


def _by_slice(dice: Dice) -> Call:
    x = dice.tensor(dice.any_shape())
    dim = dice.one_of(0, dice.dim(x))
    count = _count(dice, x, dim)
    index = dice.indices((count,), x.shape[dim])
    if dice.chance(0.6):
        return call("index_select", x, dim, index)
    return call("index_add", x, dim, index, dice.tensor(with_extent(x.shape, dim, count)))


def _embedding(dice: Dice) -> Call:
    batch, length, width = dice.tokens_shape()
    rows = dice.extent(2, max(2, 4 * dice.elements // width))
    table = Operand((rows, width), dice.dtype)
    return call("embedding", dice.indices((batch, length), rows), table)


def _by_mask(dice: Dice) -> Call:
    x = dice.tensor(dice.any_shape())
    samples, classes = dice.matrix_shape()
    return dice.one_of(
        call("masked_select", x, dice.mask(x.shape)),
        call("nonzero", dice.mask(x.shape)),
        call("one_hot", dice.indices((samples,), classes), num_classes=classes),
    )


def _brackets(dice: Dice) -> Call:
    x = dice.tensor(dice.one_of(dice.matrix_shape, dice.tokens_shape, dice.image_shape)())
    dim = dice.dim(x)
    index = dice.indices((_count(dice, x, dim),), x.shape[dim])
    rows = dice.indices((_count(dice, x, 0),), x.shape[0])
    key = dice.one_of(
        (rows,),
        (*[_WHOLE] * dim, index),
        (rows, replace(rows, parameters=(0, x.shape[1]))),
        (dice.mask(x.shape[: dice.randint(1, len(x.shape))]),),
    )
    return call("getitem", x, key)


def _put(dice: Dice) -> Call:
    x = dice.tensor(dice.any_shape())
    if dice.chance(0.3):
        return call("index_put", x, (dice.mask(x.shape),), Operand((), x.dtype, constant=True))
    accumulate = dice.chance(0.5)
    count = _count(dice, x, 0) if accumulate else min(x.shape[0], _count(dice, x, 0))
    rows = dice.indices((count,), x.shape[0], Values.UNIFORM if accumulate else Values.DISTINCT)
    return call("index_put", x, (rows,), dice.tensor((count, *x.shape[1:])), accumulate=accumulate)


RECIPES: dict[str, list[Recipe]] = {
    "copy": [_copy, _join, _pad, _rearrangement],
    "indexing": [_by_element, _by_slice, _embedding, _by_element, _by_slice, _by_mask],
    "subscript": [_brackets, _brackets, _put],
    "view": [_view],
}
