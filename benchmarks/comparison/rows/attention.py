"""Attention."""

import math
from typing import Any

from benchmarks.comparison.row import Pass, Row, Size, Target


def _inputs(draw: Any, size: Size) -> list[Any]:
    batch, length, width, heads = size

    def parameter(*shape: int) -> Any:
        return draw.normal(shape) / math.sqrt(width)

    projections = [parameter(3 * width, width), parameter(3 * width)]
    projections += [parameter(width, width), parameter(width)]
    return [draw.normal((length, batch, width)), heads, *projections]


def _self_attention(ops: Any, x: Any, heads: int, *projections: Any) -> Any:
    into, out = projections[:2], projections[2:]
    return ops.multi_head_attention_forward(
        x, x, x, x.shape[-1], heads, *into, None, None, False, 0.0, *out, need_weights=False
    )[0]


def _flops(size: Size) -> int:
    """Four projections, and two products in each head."""
    batch, length, width, _ = size
    return 2 * batch * length * width * (4 * width + 2 * length)


ROWS = [
    Row(
        "MultiheadAttention",
        (8, 512, 512, 8),
        _inputs,
        _self_attention,
        {pass_: Target(1.5, peak=0.6) for pass_ in (Pass.FORWARD, Pass.BACKWARD)},
        flops=_flops,
    ),
]
