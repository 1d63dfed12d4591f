"""Recurrent cells and layers. A size is the steps, the batch, the inputs and the hidden units."""

from typing import Any

from benchmarks.comparison.row import Constant, Pass, Row, Size, Target


def _inputs(draw: Any, size: Size, *leading: int) -> list[Any]:
    """The state, then the weights as a layer starts with them."""
    _, batch, features, hidden = size
    shapes = [(4 * hidden, features), (4 * hidden, hidden), (4 * hidden,), (4 * hidden,)]
    state = [Constant(draw.normal((*leading, batch, hidden))) for _ in "hc"]
    return [*state, *((2 * draw.uniform(shape) - 1) / hidden**0.5 for shape in shapes)]


def _cell_inputs(draw: Any, size: Size) -> list[Any]:
    return [size[0], Constant(draw.normal(size[1:3])), *_inputs(draw, size)]


def _cell_steps(ops: Any, steps: int, x: Any, h: Any, c: Any, *weights: Any) -> Any:
    for _ in range(steps):
        h, c = ops.lstm_cell(x, (h, c), *weights)
    return h


def _recorded_cell_steps(ops: Any, steps: int, x: Any, h: Any, c: Any, *weights: Any) -> Any:
    return _cell_steps(ops, steps, x, h, c, *(w.detach().requires_grad_() for w in weights))


def _layer(ops: Any, x: Any, h: Any, c: Any, *weights: Any) -> Any:
    # Biases, one layer, no dropout, one direction, time first. PyTorch needs `train` for backward.
    return ops.lstm(x, (h, c), weights, True, 1, 0.0, x.requires_grad, False, False)[0]


def _flops(size: Size) -> int:
    steps, batch, features, hidden = size
    return 2 * steps * batch * 4 * hidden * (features + hidden)


def _cell_rows(batch: int) -> list[Row]:
    cases: list[tuple[str, int, Any, Pass]] = [
        ("", 512, _cell_steps, Pass.FORWARD),
        (" recorded", 512, _recorded_cell_steps, Pass.FORWARD),
        (" summed", 32, lambda ops, *inputs: ops.sum(_cell_steps(ops, *inputs)), Pass.BACKWARD),
    ]
    return [
        Row(
            f"lstm_cell{kind}, batch {batch}",
            (steps, batch, 256, 512),
            _cell_inputs,
            run,
            {pass_: Target(2.5)},
            # One row is bound by reading the weights, and backward has no product for x.
            flops=_flops if batch > 1 and pass_ == Pass.FORWARD else None,
            group="lstm_cell",
        )
        for kind, steps, run, pass_ in cases
    ]


ROWS = [
    *_cell_rows(1),
    *_cell_rows(32),
    *(
        Row(
            f"lstm, batch {size[1]}",
            size,
            lambda draw, s: [draw.normal(s[:3]), *_inputs(draw, s, 1)],
            _layer,
            {Pass.FORWARD: Target(), Pass.BACKWARD: Target()},
            flops=_flops,
            group="lstm",
        )
        for size in [(100, 1, 256, 512), (100, 10, 128, 128), (100, 32, 256, 512)]
    ),
]
