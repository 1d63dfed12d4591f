"""Optimisers, schedules, clipping and initialisers."""

import pytest
import tessera
import torch
from torch.nn import init
from torch.optim import lr_scheduler
from torch.testing import assert_close

from tests.nn.parity.twins import assert_same_distribution, build, ours, theirs

# As in catalog/training.cc.
_SCHEDULERS = {
    "": lambda o: lr_scheduler.LambdaLR(o, lambda _: 1),
    "step": lambda o: lr_scheduler.StepLR(o, 30, 0.5),
    "linear": lambda o: lr_scheduler.LinearLR(o, 1, 0.1, 80),
    "cosine": lambda o: lr_scheduler.CosineAnnealingLR(o, 70, 1e-4),
    "warmup": lambda o: lr_scheduler.SequentialLR(
        o, [lr_scheduler.LambdaLR(o, lambda i: i / 10), lr_scheduler.CosineAnnealingLR(o, 90)], [10]
    ),
}

_RUNS = [
    ("SGD", {}, {}),
    ("SGD", {"lr": 0.05, "momentum": 0.9}, {"schedule": "step"}),
    (
        "SGD",
        {"lr": 0.05, "momentum": 0.8, "dampening": 0.3, "maximize": True},
        {"clip_value": 0.01},
    ),
    (
        "SGD",
        {"lr": 0.05, "momentum": 0.9, "nesterov": True, "weight_decay": 0.01},
        {"schedule": "cosine"},
    ),
    ("Adam", {}, {}),
    (
        "Adam",
        {"lr": 0.01, "betas": (0.5, 0.9), "eps": 1e-4, "weight_decay": 0.1},
        {"schedule": "linear"},
    ),
    ("Adam", {"lr": 0.01, "amsgrad": True, "maximize": True}, {}),
    ("AdamW", {}, {}),
    (
        "AdamW",
        {"lr": 0.01, "weight_decay": 0.3, "amsgrad": True},
        {"schedule": "warmup", "max_norm": 0.1},
    ),
]


def _loss(ops, step, x, y, first, second, bias):
    """The bias has no gradient in every third step."""
    guess = ops.linear(ops.tanh(ops.linear(x, first)), second, bias if step % 3 else None)
    return ops.mse_loss(ops.tanh(guess), y)


@pytest.mark.parametrize("dtype, tolerance", [(torch.float64, 1e-10), (torch.float32, 2e-5)])
@pytest.mark.parametrize("name, options, extras", _RUNS)
def test_follows_pytorch_for_100_steps(name, options, extras, dtype, tolerance):
    starts = [torch.randn(13, 37).t(), torch.randn(3, 37), torch.randn(3)]
    params = [(0.2 * start).to(dtype).requires_grad_() for start in starts]
    own = list(map(ours, params))
    stepper = build(name, params=own[:1], slow_params=own[1:], **options, **extras)
    optimizer = getattr(torch.optim, name)(params[:1], **options)
    optimizer.add_param_group({"params": params[1:], "lr": optimizer.defaults["lr"] / 10})
    scheduler = _SCHEDULERS[extras.get("schedule", "")](optimizer)

    for step in range(100):
        data = [torch.randn(16, 13, dtype=dtype), torch.randn(16, 3, dtype=dtype)]
        _loss(tessera.ops, step, *map(ours, data), *own).backward()
        stepper()
        _loss(torch.nn.functional, step, *data, *params).backward()
        if "max_norm" in extras:
            torch.nn.utils.clip_grad_norm_(params, extras["max_norm"])
        if "clip_value" in extras:
            torch.nn.utils.clip_grad_value_(params, extras["clip_value"])
        optimizer.step()
        scheduler.step()
        optimizer.zero_grad()
        assert_close(list(map(theirs, own)), params, rtol=0, atol=tolerance)


def test_initialisers():
    fills = [
        lambda x: init.xavier_uniform_(x, init.calculate_gain("tanh")),
        init.xavier_normal_,
        lambda x: init.kaiming_uniform_(x, 0.5),
        lambda x: init.kaiming_normal_(x, mode="fan_out", nonlinearity="relu"),
        lambda x: init.orthogonal_(x, 2),
        lambda x: init.uniform_(x, -1, 3),
        lambda x: init.normal_(x, 1, 0.1),
    ]
    weights = [torch.empty(200, 30, 3, 3, requires_grad=True) for _ in fills]
    filled = build("Initialisers")(*map(ours, weights))
    for actual, fill, weight in zip(filled, fills, weights, strict=True):
        assert_same_distribution(actual, fill(weight))
