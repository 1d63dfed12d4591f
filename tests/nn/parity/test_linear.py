"""Linear layers and containers."""

import pytest
import torch
from torch import nn

from tests.nn.parity.twins import assert_same_results, assert_same_start, build


@pytest.mark.parametrize("bias", [True, False])
def test_linear(bias):
    options = {"in_features": 70, "out_features": 300, "bias": bias}
    module, twin = build("Linear", **options), nn.Linear(**options)
    assert_same_start(module, twin)
    assert_same_results(module, twin, [torch.randn(2, 3, 70, requires_grad=True)])


class Nested(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = nn.Sequential(nn.Linear(3, 5), nn.Linear(5, 5), nn.Linear(5, 5))
        self.rest = nn.ModuleList([*(nn.Linear(5, 5) for _ in range(3)), nn.Linear(5, 2, False)])

    def forward(self, x):
        return nn.Sequential(self.first, *self.rest)(x)


def test_containers():
    module, twin = build("Nested"), Nested()
    assert_same_start(module, twin)
    assert_same_results(module, twin, [torch.randn(4, 3, requires_grad=True)])
