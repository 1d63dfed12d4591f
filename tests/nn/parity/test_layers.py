"""The modules that have one input, and the losses."""

import pytest
import torch
from torch import nn

from tests.nn.parity.twins import assert_same_results, assert_same_start, build, ours, theirs

_PADDING_MODES = ["zeros", "reflect", "replicate", "circular"]
_IMAGES = (3, 8, 6, 6)


def _spatial(dims):
    """Cases for the modules that exist for 1, 2 and 3 dimensions."""
    shape, ramp = (2, 8, *[9, 8, 7][:dims]), (3, 2, 1)[:dims]
    filters = {"in_channels": 8, "out_channels": 40, "kernel_size": 3}
    odd = {**filters, "kernel_size": ramp, "groups": 2, "dilation": 2}
    tracked = {"num_features": 8, "affine": True, "track_running_stats": True}
    cases = [
        ("Conv", filters, shape),
        ("Conv", {**odd, "stride": ramp, "padding": 1, "bias": False}, shape[1:]),
        *(
            ("Conv", {**odd, "dilation": 1, "padding": padding, "padding_mode": mode}, shape)
            for mode in _PADDING_MODES
            for padding in [ramp, "same", "valid"]
        ),
        ("ConvTranspose", filters, shape),
        ("ConvTranspose", {**odd, "stride": 2, "padding": 1, "output_padding": 1}, shape),
        ("MaxPool", {"kernel_size": 2}, shape),
        (
            "MaxPool",
            {"kernel_size": 3, "stride": 2, "padding": 1, "dilation": 2, "ceil_mode": True},
            shape,
        ),
        ("AvgPool", {"kernel_size": 2}, shape),
        (
            "AvgPool",
            {"kernel_size": 3, "stride": 2, "padding": 1, "count_include_pad": False},
            shape,
        ),
        ("AdaptiveAvgPool", {"output_size": 2}, shape),
        ("BatchNorm", {"num_features": 8}, shape),
        ("BatchNorm", {"num_features": 8, "momentum": None, "bias": False, "eps": 0.1}, shape),
        ("BatchNorm", {"num_features": 8, "affine": False, "track_running_stats": False}, shape),
        ("InstanceNorm", {"num_features": 8}, shape[1:]),
        ("InstanceNorm", {**tracked, "momentum": 0.3}, shape),
    ]
    return [(f"{name}{dims}d", options, shape) for name, options, shape in cases]


_CASES = [
    *(case for dims in (1, 2, 3) for case in _spatial(dims)),
    *(
        (name, {}, _IMAGES)
        for name in ["ReLU", "SiLU", "Sigmoid", "Tanh", "Hardswish", "LogSigmoid"]
    ),
    *(
        (name, {}, _IMAGES)
        for name in ["LeakyReLU", "ELU", "Softplus", "GELU", "Hardtanh", "PReLU"]
    ),
    *((name, {"dim": 1}, _IMAGES) for name in ["Softmax", "LogSoftmax", "GLU"]),
    ("Identity", {}, _IMAGES),
    ("LeakyReLU", {"negative_slope": 0.2}, _IMAGES),
    ("ELU", {"alpha": 0.5}, _IMAGES),
    ("Softplus", {"beta": 2.0, "threshold": 1.0}, _IMAGES),
    ("GELU", {"approximate": "tanh"}, _IMAGES),
    ("Hardtanh", {"min_val": 0.0, "max_val": 0.5}, _IMAGES),
    ("PReLU", {"num_parameters": 8, "init": 0.1}, _IMAGES),
    ("Flatten", {}, _IMAGES),
    ("Flatten", {"start_dim": 0, "end_dim": 2}, _IMAGES),
    ("PixelShuffle", {"upscale_factor": 2}, _IMAGES),
    ("PixelUnshuffle", {"downscale_factor": 3}, _IMAGES),
    ("Upsample", {"scale_factor": 2}, _IMAGES),
    (
        "Upsample",
        {"scale_factor": (1.5, 0.7), "mode": "bicubic", "recompute_scale_factor": True},
        _IMAGES,
    ),
    ("Upsample", {"size": (7, 9), "mode": "bilinear", "align_corners": True}, _IMAGES),
    ("BatchNorm1d", {"num_features": 8}, (5, 8)),
    ("LayerNorm", {"normalized_shape": 6}, _IMAGES),
    ("LayerNorm", {"normalized_shape": (6, 6), "eps": 0.1, "bias": False}, _IMAGES),
    ("LayerNorm", {"normalized_shape": 6, "elementwise_affine": False}, _IMAGES),
    ("RMSNorm", {"normalized_shape": 6}, _IMAGES),
    ("RMSNorm", {"normalized_shape": (6, 6), "eps": 0.1, "elementwise_affine": False}, _IMAGES),
    ("GroupNorm", {"num_groups": 2, "num_channels": 8}, _IMAGES),
    ("GroupNorm", {"num_groups": 4, "num_channels": 8, "eps": 0.1, "bias": False}, _IMAGES),
]


def _twins(name, options):
    """Both modules, in float64. The catalog spells a few options its own way."""
    own = {key: ours(x) if torch.is_tensor(x) else x for key, x in options.items()}
    if isinstance(own.get("padding"), str):
        own["padding_name"] = own.pop("padding")
    if "padding_mode" in own:
        own["padding_mode"] = _PADDING_MODES.index(own["padding_mode"])
    if own.get("momentum", 0) is None:
        own["cumulative"] = True
    module, twin = build(name, **own), getattr(nn, name)(**options)
    assert_same_start(module, twin)
    module.to("float64")
    return module, twin.double()


def _draw(*shape):
    return torch.randn(shape, dtype=torch.float64, requires_grad=True)


@pytest.mark.parametrize("name, options, shape", _CASES)
def test_layer(name, options, shape):
    module, twin = _twins(name, options)
    for parameter in twin.parameters():
        nn.init.normal_(parameter)
    for training in [True, True, False]:
        assert_same_results(module, twin.train(training), [_draw(*shape)])


@pytest.mark.parametrize("name, dims", [("Dropout", 1), ("Dropout2d", 4), ("Dropout3d", 5)])
def test_dropout(name, dims):
    module, twin = _twins(name, {"p": 0.25})
    x = _draw(*[100, 100, 2, 2, 2][:dims] if dims > 1 else [10_000])
    kept = theirs(module(ours(x))[0]) / x.detach()
    assert set(kept.round(decimals=6).unique().tolist()) == {0, 1.333333}
    assert abs(kept.mean() - 1) < 0.03
    assert_same_results(module, twin.eval(), [x])


def test_bilinear():
    options = {"in1_features": 30, "in2_features": 5, "out_features": 100}
    assert_same_results(*_twins("Bilinear", options), [_draw(4, 30), _draw(4, 5)])


@pytest.mark.parametrize(
    "options",
    [{}, {"padding_idx": -1, "max_norm": 2.0, "norm_type": 1.0, "scale_grad_by_freq": True}],
)
def test_embedding(options):
    module, twin = _twins("Embedding", {"num_embeddings": 5, "embedding_dim": 2000} | options)
    assert_same_results(module, twin, [torch.randint(5, (4, 6))])


_WEIGHT = torch.tensor([0.5, 1, 2, 4])

_LOSSES = [
    *((name, {}) for name in ["MSELoss", "L1Loss", "SoftMarginLoss", "KLDivLoss"]),
    ("SmoothL1Loss", {"beta": 0.2}),
    ("HuberLoss", {"delta": 0.2}),
    ("PoissonNLLLoss", {"log_input": False, "full": True}),
    ("KLDivLoss", {"log_target": True}),
    ("NLLLoss", {"weight": _WEIGHT, "ignore_index": 1}),
    ("CrossEntropyLoss", {}),
    ("CrossEntropyLoss", {"weight": _WEIGHT, "ignore_index": 1, "label_smoothing": 0.1}),
    ("BCELoss", {"weight": _WEIGHT}),
    ("BCEWithLogitsLoss", {"weight": _WEIGHT, "pos_weight": _WEIGHT.flip(0)}),
]


@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
@pytest.mark.parametrize("name, options", _LOSSES)
def test_loss(name, options, reduction):
    x, target = torch.rand(2, 9, 4, dtype=torch.float64)
    if name in ("NLLLoss", "CrossEntropyLoss"):
        target = torch.randint(4, (9,))
    assert_same_results(
        *_twins(name, options | {"reduction": reduction}), [x.requires_grad_(), target]
    )
