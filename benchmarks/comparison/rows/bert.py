"""A whole encoder: the configuration of all-MiniLM-L6-v2, with random weights and no padding."""

from typing import Any

from benchmarks.comparison.row import Module, Optimizer, Pass, Row, Size, Target

_VOCABULARY = 30522

_MINI_LM = Module(
    "Bert",
    "benchmarks.comparison.twins.bert:bert",
    {
        "vocab_size": _VOCABULARY,
        "hidden_size": 384,
        "num_hidden_layers": 6,
        "num_attention_heads": 12,
        "intermediate_size": 1536,
    },
    is_random=True,
)


def _batch(draw: Any, size: Size) -> list[Any]:
    return [_MINI_LM, (1 + draw.uniform(size) * (_VOCABULARY - 2)).astype("int64")]


def _one_sequence(draw: Any, size: Size) -> list[Any]:
    return _batch(draw, (1, *size))


def _encode(ops: Any, model: Any, ids: Any) -> Any:
    return model(ids)


_TARGET = Target(1.3)

ROWS = [
    Row(
        "MiniLM",
        (16, 128),
        _batch,
        _encode,
        {Pass.STEP: _TARGET, Pass.INFERENCE: _TARGET},
        # Softmax ignores a shift, so the gradient of the keys' bias is only rounding errors.
        slack=1e-4,
        optimizer=Optimizer("AdamW", {"lr": 5e-5}),
    ),
    Row(
        "MiniLM at batch 1",
        (32,),
        _one_sequence,
        _encode,
        {Pass.INFERENCE: _TARGET, Pass.TAIL: _TARGET},
        group="MiniLM",
    ),
]
