"""Calls that are made of matrix products."""

from benchmarks.comparison.sweep.case import Call, Operand, Values, call
from benchmarks.comparison.sweep.dice import Dice, Recipe, constant

# Multiply-adds for each of the dice's elements, which keeps a call to some milliseconds.
_WORK = 64


def _rest(dice: Dice, work_of_one: int, most: int) -> int:
    """The extent that uses up the work."""
    return max(1, min(most, _WORK * dice.elements // work_of_one))


def _linear(dice: Dice) -> Call:
    width, features = dice.extent(8, 2048), dice.extent(1, 2048)
    most = 4 * dice.elements // max(width, features)
    rows = 1 if dice.chance(0.2) else _rest(dice, width * features, most)
    bias = dice.one_of(None, dice.parameter(features))
    return call("linear", dice.tensor((rows, width)), dice.parameter(features, width), bias=bias)


def _product(dice: Dice) -> Call:
    inner, columns = dice.extent(2, 1024), dice.extent(2, 1024)
    rows = _rest(dice, inner * columns, dice.elements // max(inner, columns))
    return call("mm", dice.tensor((rows, inner)), dice.tensor((inner, columns)))


def _batched_product(dice: Dice) -> Call:
    rows, inner, columns = (dice.extent(2, 256) for _ in range(3))
    largest = max(rows * inner, inner * columns, rows * columns)
    batch = _rest(dice, rows * inner * columns, dice.elements // largest)
    a, b = dice.tensor((batch, rows, inner)), dice.tensor((batch, inner, columns))
    return dice.one_of(call("matmul", a, b), call("einsum", "bij,bjk->bik", [a, b]))


def _vector_product(dice: Dice) -> Call:
    rows, columns = dice.matrix_shape()
    return dice.one_of(
        call("mv", dice.tensor((rows, columns)), dice.tensor((columns,))),
        call("dot", dice.tensor((dice.elements,)), dice.tensor((dice.elements,))),
        call("outer", dice.tensor((rows,)), dice.tensor((columns,))),
    )


def _attention(dice: Dice) -> Call:
    heads, width = dice.one_of(1, 4, 8, 12), dice.one_of(16, 32, 40, 64, 64, 128)
    keys = dice.extent(8, max(8, round((_WORK * dice.elements / (2 * heads * width)) ** 0.5)))
    queries = 1 if dice.chance(0.2) else keys
    batch = _rest(dice, 2 * heads * keys * keys * width, dice.batch())
    query, key = (Operand((batch, heads, n, width), dice.dtype) for n in (queries, keys))
    hiding = dice.one_of("nothing", "future", "padding")
    mask = Operand((batch, 1, 1, keys), "bool", values=Values.MASK, parameters=(0.9,))
    return call(
        "scaled_dot_product_attention",
        query,
        key,
        key,
        attn_mask=mask if hiding == "padding" else None,
        is_causal=(hiding == "future" and queries > 1) or None,
    )


def _lstm(dice: Dice) -> Call:
    width, hidden = dice.extent(8, 512), dice.extent(16, 512)
    work = 4 * hidden * (width + hidden)
    batch = _rest(dice, work, dice.batch())
    weights = [dice.parameter(4 * hidden, n) for n in (width, hidden)]
    bias = dice.parameter(4 * hidden)
    if dice.chance(0.4):
        x, state = dice.tensor((batch, width)), Operand((batch, hidden), dice.dtype)
        return call("lstm_cell", x, [state, state], *weights, b_ih=bias, b_hh=bias)
    x = Operand((max(2, _rest(dice, work * batch, 50)), batch, width), dice.dtype)
    directions = dice.weighted({1: 3, 2: 1})
    state = constant(Operand((directions, batch, hidden), dice.dtype))
    parameters = [*weights, bias, bias] * directions
    return call("lstm", x, [state, state], parameters, True, 1, 0.0, True, directions == 2, False)


def _linear_system(dice: Dice) -> Call:
    dice.without_bfloat16()
    order = dice.extent(2, round((_WORK * dice.elements) ** (1 / 3)) // 2)
    batch = () if dice.chance(0.3) else (_rest(dice, 64 * order**2 + order**3, 10_000),)
    a = Operand((*batch, order, order), dice.dtype, values=Values.INVERTIBLE)
    b = Operand((*batch, order, dice.one_of(1, dice.extent(1, order))), dice.dtype)
    return dice.one_of(call("inv", a), call("det", a), call("solve", a, b))


RECIPES: dict[str, list[Recipe]] = {
    "attention": [_attention],
    "linalg": [_linear, _product, _batched_product, _linear, _vector_product],
    "recurrent": [_lstm],
    "solve": [_linear_system],
}
