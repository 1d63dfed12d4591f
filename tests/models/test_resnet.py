"""examples/resnet against the same network in PyTorch, with the weights of resnet18.a1_in1k."""

import os
import re
import struct
import subprocess
import zlib
from pathlib import Path

import pytest
import tessera
import torch
from safetensors.torch import load_file
from torch.nn import functional

from benchmarks.comparison.twins.resnet import ResNet18
from tests.models.closeness import TOLERANCE, assert_matches
from tests.models.hub import download
from tests.nn.parity.twins import build, ours, theirs


@pytest.fixture(scope="module")
def folder():
    return download("timm/resnet18.a1_in1k")


def load(folder, entry, training, **arguments):
    model = build(entry, **arguments)
    model.load_state_dict(tessera.load(folder / "model.safetensors"))
    model.train(training)
    return model


def load_twin(folder, training):
    twin = ResNet18()
    twin.load_state_dict(load_file(folder / "model.safetensors"), strict=True)
    return twin.train(training)


def pictures(count, height, width):
    """From 0 to 1, with detail at several scales."""
    layers = [torch.rand(count, 3, side, side) for side in (3, 11, 47)]
    return sum(functional.interpolate(x, (height, width), mode="bilinear") for x in layers) / 3


def follow(twin, activations):
    """Makes the twin take Tessera's side at each kink, as long as that changes no value.

    A few of a million inputs of ReLU are within float32's rounding of zero. The slope there is 0
    or 1 by chance, and each such choice can move the earlier gradients by more than TOLERANCE.
    """
    unpooled, *rectified = (theirs(x.detach()) for x in activations)

    def replace(layer, function):
        def hook(_, inputs, expected):
            actual = function(*inputs)
            assert (actual - expected).abs().max() <= TOLERANCE * expected.abs().max()
            return actual

        layer.inplace = False
        layer.register_forward_hook(hook)

    _, maxima = functional.max_pool2d(unpooled, 3, 2, 1, return_indices=True)
    replace(twin.maxpool, lambda x: x.flatten(2).gather(2, maxima.flatten(2)).view(maxima.shape))
    layers = [layer for layer in twin.modules() if isinstance(layer, torch.nn.ReLU)]
    for layer, result in zip(layers, rectified, strict=True):
        replace(layer, lambda x, is_open=result > 0: x * is_open)


def assert_same_pass(model, twin, images):
    (actual,), expected = model(ours(images)), twin(images)
    assert_matches("logits", actual, expected)
    for name, buffer in twin.named_buffers():
        assert_matches(name, model.state_dict()[name], buffer)

    parameters, twins = model.named_parameters(), dict(twin.named_parameters())
    assert list(parameters) == list(twins)
    seed = torch.randn_like(expected)
    gradients = tessera.grad([actual], list(parameters.values()), [ours(seed)])
    wanted = torch.autograd.grad(expected, list(twins.values()), seed)
    for name, gradient, twin_gradient in zip(twins, gradients, wanted, strict=True):
        assert_matches(name, gradient, twin_gradient)


@pytest.mark.parametrize("training", [False, True])
def test_outputs_and_gradients_in_float32(folder, training):
    images = 8 * (pictures(2, 224, 224) - 0.5)
    twin = load_twin(folder, training)
    follow(twin, load(folder, "ResNet18Activations", training)(ours(images)))
    assert_same_pass(load(folder, "ResNet18", training), twin, images)


@pytest.mark.parametrize("training", [False, True])
def test_outputs_and_gradients_in_float64(folder, training):
    """Nothing is within this dtype's rounding of a kink, so the twin goes its own way."""
    images = 8 * (pictures(3, 75, 98).double() - 0.5)
    model = load(folder, "ResNet18", training, float64=True)
    assert_same_pass(model, load_twin(folder, training).double(), images)


def write_png(path, pixels):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    _, height, width = pixels.shape
    rows = functional.pad(pixels.permute(1, 2, 0).flatten(1), (1, 0))  # each starts with filter 0
    header = b"IHDR" + struct.pack(">II5B", width, height, 8, 2, 0, 0, 0)
    chunks = [header, b"IDAT" + zlib.compress(rows.numpy().tobytes()), b"IEND"]
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks)))


@pytest.mark.parametrize(("size", "resized"), [((480, 640), (235, 313)), ((90, 60), (352, 235))])
def test_the_program_prepares_pictures_as_the_config_says(folder, tmp_path, size, resized):
    pixels = (255 * pictures(1, *size)).to(torch.uint8)
    write_png(tmp_path / "a.png", pixels[0])
    program = Path(os.environ["TESSERA_RUNFILES"], "examples/classify")
    text = subprocess.check_output(
        [program, folder, "a.png"], env={"BUILD_WORKING_DIRECTORY": str(tmp_path)}, text=True
    )
    percentages, classes = zip(*re.findall(r"([\d.]+)%  class (\d+)", text), strict=True)

    image = functional.interpolate(pixels / 255, resized, mode="bicubic", antialias=True)
    top, left = (round((side - 224) / 2) for side in resized)
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    image = (image[..., top : top + 224, left : left + 224] - mean) / deviation
    expected = load_twin(folder, training=False)(image)[0].softmax(0).topk(5)
    assert list(map(int, classes)) == expected.indices.tolist()
    assert list(map(float, percentages)) == pytest.approx(
        (100 * expected.values).tolist(), abs=0.01
    )
