"""A whole convolutional network: ResNet-18, with random weights."""

from typing import Any

from benchmarks.comparison.row import Constant, Module, Optimizer, Pass, Row, Size, Target

_RESNET_18 = Module("ResNet18", "benchmarks.comparison.twins.resnet:ResNet18", {})
_CLASSES = 1000
_BATCH = (8, 3, 224, 224)
_TARGET = Target(1)


def _images(draw: Any, size: Size) -> list[Any]:
    return [_RESNET_18, Constant(draw.normal(size))]


def _labelled_images(draw: Any, size: Size) -> list[Any]:
    return [*_images(draw, size), (draw.uniform(size[:1]) * _CLASSES).astype("int64")]


def _classify(ops: Any, model: Any, images: Any) -> Any:
    return model(images)


ROWS = [
    Row(
        "ResNet-18 with cross_entropy",
        _BATCH,
        _labelled_images,
        lambda ops, model, images, labels: ops.cross_entropy(model(images), labels),
        {Pass.STEP: _TARGET},
        # Rounding picks the slope of a few ReLUs, which moves all earlier gradients. PyTorch's own
        # two layouts differ by as much. //tests/models holds the gradients to 1e-4.
        tolerance=0.1,
        outliers=0.02,
        group="ResNet-18",
        optimizer=Optimizer("SGD", {"lr": 0.01, "momentum": 0.9}),
        channels_last=True,
    ),
    Row("ResNet-18", _BATCH, _images, _classify, {Pass.INFERENCE: _TARGET}, channels_last=True),
    Row(
        "ResNet-18 at batch 1",
        (224, 224),
        lambda draw, size: _images(draw, (1, 3, *size)),
        _classify,
        {Pass.INFERENCE: _TARGET, Pass.TAIL: _TARGET},
        group="ResNet-18",
        channels_last=True,
    ),
]
