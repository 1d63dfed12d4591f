"""The layers of ResNet-18 at batch 8, and those of a 3-D U-Net.

The share of peak counts the operations of the definition, so Winograd's method can pass 100%.
"""

import math

from benchmarks.comparison.row import Row, Size, targets

_TARGETS = targets(0.8, 0.8)
_VOLUME = (1, 32, 48, 48, 48)

# Input channels, side, output channels, kernel, stride.
_RESNET_18 = [
    (3, 224, 64, 7, 2),
    (64, 56, 64, 3, 1),
    (64, 56, 128, 3, 2),
    (64, 56, 128, 1, 2),
    (128, 28, 128, 3, 1),
    (128, 28, 256, 3, 2),
    (128, 28, 256, 1, 2),
    (256, 14, 256, 3, 1),
    (256, 14, 512, 3, 2),
    (256, 14, 512, 1, 2),
    (512, 7, 512, 3, 1),
]


def _layer(inputs: int, side: int, outputs: int, kernel: int, stride: int) -> Row:
    def flops(size: Size) -> int:
        pixels = math.prod(math.ceil(length / stride) for length in size[2:])
        return 2 * size[0] * size[1] * outputs * pixels * kernel**2

    return Row(
        f"conv2d k{kernel} s{stride}, {inputs} to {outputs}",
        (8, inputs, side, side),
        lambda draw, s: [draw.normal(s), draw.normal((outputs, s[1], kernel, kernel))],
        lambda ops, x, weight: ops.conv2d(x, weight, stride=stride, padding=kernel // 2),
        _TARGETS,
        flops=flops,
        group="conv2d",
    )


ROWS = [
    *(_layer(*layer) for layer in _RESNET_18),
    Row(
        "conv3d k3",
        _VOLUME,
        lambda draw, s: [draw.normal(s), draw.normal((s[1], s[1], 3, 3, 3))],
        lambda ops, x, weight: ops.conv3d(x, weight, padding=1),
        _TARGETS,
        flops=lambda s: 2 * math.prod(s) * s[1] * 3**3,
    ),
    Row(
        "conv_transpose3d k2 s2",
        _VOLUME,
        lambda draw, s: [draw.normal(s), draw.normal((s[1], s[1], 2, 2, 2))],
        lambda ops, x, weight: ops.conv_transpose3d(x, weight, stride=2),
        _TARGETS,
        flops=lambda s: 2 * math.prod(s) * s[1] * 2**3,
    ),
]
