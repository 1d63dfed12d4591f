"""soft_margin_loss at every size."""

from benchmarks.comparison.row import Constant, Pass, Row, Target, targets


def _soft_margin_loss(exponent: int) -> Row:
    return Row(
        f"soft_margin_loss 1e{exponent}",
        (10**exponent,),
        lambda draw, s: [draw.normal(s), Constant(draw.uniform(s))],
        lambda ops, x, y: ops.soft_margin_loss(x, y),
        targets(2, 2) | {Pass.SECOND: Target()},
        group="soft_margin_loss",
    )


ROWS = [*map(_soft_margin_loss, range(3, 9))]
