"""How each family's calls are drawn. Each module lists its RECIPES by family."""

import re

from benchmarks.comparison.row import Pass
from benchmarks.comparison.sweep.case import Case
from benchmarks.comparison.sweep.dice import Dice
from benchmarks.comparison.sweep.recipes import elementwise, images, lines, movement, products

FAMILIES = dict(
    sorted(
        (family, recipes)
        for module in (elementwise, images, lines, movement, products)
        for family, recipes in module.RECIPES.items()
    )
)


def draw_case(family: str, seed: int, number: int, scale: float = 1) -> Case:
    """Depends on no other case. A family's recipes take turns, so a few cases reach them all."""
    dice = Dice(f"{family}/{seed}/{number}", scale)
    with_backward = dice.chance(0.5)
    recipes = FAMILIES[family]
    call = recipes[number % len(recipes)](dice)
    with_backward &= call.has_gradient and any(x.is_differentiable for x in call.operands)
    pass_ = Pass.BACKWARD if with_backward else Pass.FORWARD
    return Case(family, seed, number, dice.dtype, pass_, call)


def case_named(name: str, scale: float = 1) -> Case:
    parts = re.fullmatch(r"(\w+)/(\d+)/(\d+)", name)
    if not parts or parts[1] not in FAMILIES:
        raise ValueError(f"expected a case such as softmax/0/3, got {name!r}")
    return draw_case(parts[1], int(parts[2]), int(parts[3]), scale)
