"""Differences of the random operators, beyond the stream itself."""

import torch

from tests.parity.call import Call
from tests.parity.difference import Difference, refuse

DIFFERENCES = [
    Difference(
        "multinomial",
        "multinomial takes any number of categories",
        lambda call: call.input.dim() > 0 and call.input.size(-1) > 2**24,
        Call(torch.ones(1).expand(2**24 + 1), 1),
    ),
    Difference(
        "multinomial",
        "every out form converts to the dtype of out, if that loses no kind",
        lambda call: "out" in call.kwargs and call.kwargs["out"].dtype != torch.int64,
        Call(torch.ones(2), 1, out=torch.zeros(1)),
    ),
    Difference(
        "randperm",
        "randperm needs a dtype that has all its values",
        lambda call: call.kwargs.get("dtype") == torch.bfloat16 and call.input > 257,
        Call(258, dtype=torch.bfloat16),
        instead=refuse,
    ),
]
