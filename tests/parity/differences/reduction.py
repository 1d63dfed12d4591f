"""How the reductions differ."""

import torch

from tests.parity.call import Call
from tests.parity.difference import Difference

DIFFERENCES = [
    *(
        Difference(
            operator,
            "every out form converts to the dtype of out, if that loses no kind",
            lambda call: "out" in call.kwargs and call.kwargs["out"].dtype != call.input.dtype,
            Call(torch.ones(2, 2), 0, out=torch.zeros(2, dtype=torch.float64)),
        )
        for operator in ["amax", "amin"]
    ),
]
