"""Calls that treat each element on its own."""

from dataclasses import replace
from typing import Any

from benchmarks.comparison.sweep.case import Call, Named, Operand, Values, call
from benchmarks.comparison.sweep.dice import Dice, Recipe, constant, with_extent


def _simple_function(dice: Dice) -> Call:
    name = dice.one_of("abs", "neg", "square", "sign", "floor", "ceil", "round", "nan_to_num")
    return call(name, dice.tensor(dice.any_shape()))


def _transcendental(dice: Dice) -> Call:
    name = dice.one_of("exp", "expm1", "sin", "cos", "tanh", "erf", "erfc", "atan", "sinh", "cosh")
    return call(name, dice.tensor(dice.any_shape()))


def _of_positive(dice: Dice) -> Call:
    name = dice.one_of("sqrt", "rsqrt", "reciprocal", "log", "log1p", "log2")
    return call(name, dice.tensor(dice.any_shape(), Values.UNIFORM, 0.1, 10))


def _other_function(dice: Dice) -> Call:
    name = dice.one_of("tan", "asin", "acos", "isnan", "isfinite")
    x = dice.tensor(dice.any_shape(), Values.UNIFORM, -0.9, 0.9)
    return call(name, x, has_gradient=not name.startswith("is"))


def _common_activation(dice: Dice) -> Call:
    name = dice.one_of("relu", "gelu", "silu", "sigmoid")
    approximate = dice.one_of(None, "tanh") if name == "gelu" else None
    return call(name, dice.tensor(dice.any_shape()), approximate=approximate)


def _rare_activation(dice: Dice) -> Call:
    name = dice.one_of(
        "leaky_relu", "elu", "hardtanh", "hardswish", "logsigmoid", "softplus", "glu", "prelu"
    )
    if name == "glu":
        shape = dice.tokens_shape()
        return call(name, dice.tensor(with_extent(shape, 2, shape[2] // 2 * 2)))
    if name == "prelu":
        x = dice.tensor(dice.image_shape())
        return call(name, x, dice.parameter(dice.one_of(1, x.shape[1])))
    return call(name, dice.tensor(dice.any_shape()))


def _partner(dice: Dice, x: Operand) -> Operand:
    """Positive. Of the same shape, or a bias, a value for each channel or one for each row."""
    other = dice.beside(x, Values.UNIFORM, 0.5, 2)
    if len(x.shape) == 1 or dice.chance(0.5):
        return other
    per_channel = (x.shape[1], *[1] * (len(x.shape) - 2))
    shape = dice.one_of(x.shape[-1:], per_channel, (*x.shape[:-1], 1))
    return Operand(shape, other.dtype, values=other.values, parameters=other.parameters)


def _arithmetic(dice: Dice) -> Call:
    x = dice.tensor(dice.any_shape())
    other = 1.5 if dice.chance(0.2) else _partner(dice, x)
    return call(dice.one_of("add", "sub", "mul", "div"), x, other)


def _choice(dice: Dice) -> Call:
    x = dice.tensor(dice.any_shape())
    mask = dice.mask(dice.one_of(x.shape, x.shape[-1:]))
    return dice.one_of(
        call("where", mask, x, dice.beside(x)),
        call("masked_fill", x, mask, 0.0),
        call("clamp", x, min=-1.0, max=1.0),
        call(dice.one_of("maximum", "minimum"), x, _partner(dice, x)),
        call(dice.one_of("lt", "eq"), x, dice.one_of(0.5, _partner(dice, x)), has_gradient=False),
        call("logical_and", dice.mask(x.shape), mask),
    )


def _other_binary(dice: Dice) -> Call:
    x = dice.tensor(dice.any_shape(), Values.UNIFORM, 0.1, 4)
    other = _partner(dice, x)
    return dice.one_of(
        call("pow", x, dice.one_of(2, 3, 0.5, 1.7, other)),
        call(dice.one_of("atan2", "xlogy"), x, other),
        call("remainder", x, constant(other)),
        call("lerp", x, dice.beside(x), 0.25),
        call(dice.one_of("addcmul", "addcdiv"), x, dice.beside(x), other, value=0.5),
    )


def _loss(dice: Dice, name: str, x: Operand, target: Operand, **options: Any) -> Call:
    reduction = dice.weighted({"mean": 3, "sum": 1, "none": 1})
    return call(name, x, constant(target), reduction=reduction, **options)


def _regression_loss(dice: Dice) -> Call:
    x = dice.tensor(dice.any_shape())
    name = dice.one_of("mse_loss", "mse_loss", "l1_loss", "smooth_l1_loss", "huber_loss")
    return _loss(dice, name, x, dice.beside(x))


def _likelihood_loss(dice: Dice) -> Call:
    x = dice.tensor(dice.any_shape())
    shares = dice.beside(x, Values.UNIFORM, 0.02, 0.98)
    return dice.one_of(
        _loss(dice, "binary_cross_entropy_with_logits", x, shares),
        _loss(dice, "binary_cross_entropy", replace(shares, layout=x.layout), shares),
        _loss(dice, "soft_margin_loss", x, dice.beside(x, Values.SIGNS)),
        _loss(dice, "poisson_nll_loss", x, shares),
        call("kl_div", x, constant(shares), reduction="batchmean"),
    )


def _dropout(dice: Dice) -> Call:
    name, shape = dice.weighted(
        {("dropout", dice.any_shape): 2, ("dropout2d", dice.image_shape): 1}
    )
    return call(name, dice.tensor(shape()), p=dice.one_of(0.1, 0.5), outliers=1)


def _random_tensor(dice: Dice) -> Call:
    shape = dice.any_shape()
    weights = constant(dice.tensor(dice.matrix_shape(), Values.UNIFORM, 0.01, 1))
    samples = dice.one_of(1, dice.extent(1, weights.shape[1]))
    return dice.one_of(
        call(dice.one_of("rand", "randn"), shape, dtype=Named(dice.dtype), outliers=1),
        call("randint", 1000, shape, outliers=1),
        call("randperm", dice.elements, outliers=1),
        call("bernoulli", constant(dice.tensor(shape, Values.UNIFORM, 0, 1)), outliers=1),
        call("multinomial", weights, samples, replacement=dice.chance(0.5), outliers=1),
    )


def _filled(dice: Dice) -> Call:
    shape, dtype = dice.any_shape(), Named(dice.dtype)
    return dice.one_of(
        call(dice.one_of("zeros", "ones"), shape, dtype=dtype),
        call("full", shape, 2.5, dtype=dtype),
        call("zeros_like", constant(dice.tensor(shape))),
        call("eye", round(dice.elements**0.5), dtype=dtype),
        call("arange", dice.elements),
        call("linspace", -1.0, 1.0, dice.elements, dtype=dtype),
    )


RECIPES: dict[str, list[Recipe]] = {
    "activation": [_common_activation, _rare_activation],
    "binary": [_arithmetic, _choice, _arithmetic, _other_binary],
    "creation": [_filled],
    "loss": [_regression_loss, _likelihood_loss],
    "random": [_dropout, _random_tensor],
    "unary": [_simple_function, _transcendental, _of_positive, _other_function],
}
