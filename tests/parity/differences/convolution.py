"""How the convolutions differ."""

import math

import torch

from tests.parity.call import Call
from tests.parity.difference import Difference

DIFFERENCES = [
    Difference(
        "conv2d",
        "padding adds nothing to a convolution",
        lambda call: not call.args[1].isfinite().all(),
        Call(torch.ones(1, 1, 3, 3), torch.tensor([[[[math.inf, 1, 1]]]]), padding=(0, 1)),
    ),
    Difference(
        "conv2d",
        "a convolution takes empty channels and empty images",
        lambda call: call.input.dim() == 4 and call.input.shape[1] == 0,
        Call(torch.ones(2, 0, 5, 5), torch.ones(3, 0, 2, 2), torch.ones(3)),
    ),
]
