"""Recurrent cells and layers. A size is the steps, the batch, the inputs and the hidden units."""

from dataclasses import replace
from typing import Any

from benchmarks.comparison.row import Constant, Module, Pass, Row, Size, Target

_CLASSES = 10

# With layer normalisation, a cell that is fed its own output is chaotic: PyTorch's own float32 and
# float64 differ by 1e-6 after this many steps, and by 0.4 after 100.
_STABLE_STEPS = 10


def _module(file: str, name: str, size: Size, is_random: bool = False, **options: Any) -> Module:
    arguments = {"input_size": size[2], "hidden_size": size[3], **options}
    return Module(name, f"benchmarks.models.{file}:{name}", arguments, is_random=is_random)


def _input_and_state(draw: Any, size: Size) -> list[Any]:
    _, batch, features, hidden = size
    return [Constant(draw.normal((batch, width))) for width in (features, hidden, hidden)]


def _recorded(ops: Any, model: Any, *inputs: Any) -> Any:
    return model(*inputs)


def _unrecorded(ops: Any, model: Any, *inputs: Any) -> Any:
    with ops.no_grad():
        return model(*inputs)


def _summed(ops: Any, model: Any, *inputs: Any) -> Any:
    return ops.sum(model(*inputs))


def _flops(size: Size) -> int:
    steps, batch, features, hidden = size
    return 2 * steps * batch * 4 * hidden * (features + hidden)


def _cell_rows(fused: bool, batch: int) -> list[Row]:
    def inputs(draw: Any, size: Size) -> list[Any]:
        cell = _module("plain_cell", "PlainCell", size, steps=size[0], fused=fused)
        return [cell, *_input_and_state(draw, size)]

    name = "LSTM cell, fused" if fused else "LSTM cell, eager"
    cases: list[tuple[str, int, Any, Pass]] = [
        ("", 512, _unrecorded, Pass.FORWARD),
        (", recorded", 512, _recorded, Pass.FORWARD),
        (", summed", 32, _summed, Pass.BACKWARD),
    ]
    return [
        Row(
            f"{name}{kind}, batch {batch}",
            (steps, batch, 256, 512),
            inputs,
            run,
            {pass_: Target(2.5 if fused else 1.5)},
            # One row is bound by reading the weights, and backward has no product for x.
            flops=_flops if batch > 1 and pass_ == Pass.FORWARD else None,
            group=name,
        )
        for kind, steps, run, pass_ in cases
    ]


def _variant_row(name: str, kind: str, **options: Any) -> Row:
    def inputs(draw: Any, size: Size) -> list[Any]:
        cell = _module("lstm_variants", kind, size, True, steps=size[0], dropout=0.5, **options)
        if options.get("layer_norm"):
            cell = replace(cell, compared_with={"steps": _STABLE_STEPS})
        return [cell, *_input_and_state(draw, size)]

    size = (100, 10, 128, 128)
    return Row(name, size, inputs, _recorded, {Pass.FORWARD: Target(2)}, group="LSTM variants")


def _bn_lstm_row(name: str, has_state: bool) -> Row:
    def inputs(draw: Any, size: Size) -> list[Any]:
        steps, batch, _, hidden = size
        model = _module("bn_lstm", "BNLSTMClassifier", size, max_length=steps, classes=_CLASSES)
        labels = (_CLASSES * draw.uniform((batch,))).astype("int64")
        state = [0.1 * draw.normal((1, batch, hidden)) for _ in "hc" if has_state]
        return [model, labels, *map(Constant, [draw.uniform(size[:3]), *state])]

    def loss(ops: Any, model: Any, labels: Any, *inputs: Any) -> Any:
        return ops.cross_entropy(model(*inputs), labels)

    size, gpu_size = ((784, batch, 1, 100) for batch in (5, 20))
    targets = {Pass.BACKWARD: Target(2)}
    row = Row(name, size, inputs, loss, targets, group="BN-LSTM", gpu_size=gpu_size)
    # At batch 20 from this state, PyTorch's own float32 and float64 disagree in as many elements.
    return replace(row, gpu_outliers=0.01 if has_state else 0)


def _qrnn_row(form: str, target: Target) -> Row:
    def inputs(draw: Any, size: Size) -> list[Any]:
        model = _module("qrnn", "QRNN", size, True, num_layers=10, dropout=0.4, form=form)
        return [model, Constant(draw.normal(size[:3]))]

    size = (20, 20, 128, 256)
    return Row(f"QRNN, {form}", size, inputs, _summed, {Pass.BACKWARD: target}, group="QRNN")


def _layer_inputs(draw: Any, size: Size) -> list[Any]:
    """The input, the state, and the weights as a layer starts with them."""
    _, batch, features, hidden = size
    shapes = [(4 * hidden, features), (4 * hidden, hidden), (4 * hidden,), (4 * hidden,)]
    x = draw.normal(size[:3])
    state = [Constant(draw.normal((1, batch, hidden))) for _ in "hc"]
    return [x, *state, *((2 * draw.uniform(shape) - 1) / hidden**0.5 for shape in shapes)]


def _layer(ops: Any, x: Any, h: Any, c: Any, *weights: Any) -> Any:
    # Biases, one layer, no dropout, one direction, time first. PyTorch needs `train` for backward.
    return ops.lstm(x, (h, c), weights, True, 1, 0.0, x.requires_grad, False, False)[0]


def _with_traced_steps(row: Row, ratio: float) -> Row:
    """The same row, in which Tessera's cell runs each step through jit::compile."""

    def inputs(draw: Any, size: Size) -> list[Any]:
        cell, *others = row.inputs(draw, size)
        return [replace(cell, own_arguments={"traced": True}), *others]

    def renamed(name: str) -> str:
        return name.replace("eager", "traced") if "eager" in name else f"{name}, traced"

    targets = dict.fromkeys(row.targets, Target(ratio))
    return replace(
        row,
        name=renamed(row.name),
        inputs=inputs,
        targets=targets,
        group=renamed(row.group or row.name),
    )


_EAGER_CELLS, _FUSED_CELLS = (
    [row for batch in (1, 32) for row in _cell_rows(fused, batch)] for fused in (False, True)
)

_VARIANTS = [
    _variant_row("SlowLSTM", "SlowLSTM"),
    *(
        _variant_row(
            f"{norm}{name}LSTM",
            "VariantLSTM",
            variant=name.lower() or "output",
            layer_norm=bool(norm),
        )
        for norm in ("", "LayerNorm")
        for name in ("", "Gal", "Moon", "Semeniuta")
    ),
    _bn_lstm_row("BN-LSTM", has_state=True),
    _bn_lstm_row("BN-LSTM, no initial state", has_state=False),
]

ROWS = [
    *_EAGER_CELLS,
    *_FUSED_CELLS,
    *(_with_traced_steps(row, 2.5) for row in _EAGER_CELLS),
    *_VARIANTS,
    *(_with_traced_steps(row, 3) for row in _VARIANTS),
    _qrnn_row("kernel", Target(2)),
    _qrnn_row("loop", Target()),
    replace(_qrnn_row("loop", Target()), name="QRNN, loop, traced", traced=True),
    *(
        Row(
            f"lstm, batch {size[1]}",
            size,
            _layer_inputs,
            _layer,
            {Pass.FORWARD: Target(), Pass.BACKWARD: Target()},
            flops=_flops,
            group="lstm",
        )
        for size in [(100, 1, 256, 512), (100, 10, 128, 128), (100, 32, 256, 512)]
    ),
]
