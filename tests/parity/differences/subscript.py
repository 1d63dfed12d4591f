"""`index_put`."""

import torch

from tests.parity.call import Call
from tests.parity.difference import Difference


def _places(x, key):
    return torch.arange(x.numel()).view(x.shape)[key]


def assign_last(x, key, values):
    """`x` after `x[key] = values`, where of several values for one element only the last counts."""
    places = _places(x, key)
    surplus = max(0, values.dim() - places.dim())
    values = values.reshape(values.shape[surplus:]).expand(places.shape).flatten()
    last = {place: i for i, place in enumerate(places.flatten().tolist())}
    kept, written = (torch.tensor(list(i), dtype=torch.int64) for i in (last.values(), last))
    return x.flatten().index_put((written,), values[kept]).view(x.shape)


def _writes_twice(call):
    places = _places(call.input, tuple(call.args[1]))
    return not call.kwargs.get("accumulate") and len(places.unique()) < places.numel()


DIFFERENCES = [
    Difference(
        "index_put",
        "with duplicate indices the last write wins",
        _writes_twice,
        Call(torch.zeros(2), (torch.tensor([1, 1]),), torch.tensor([5.0, 7], requires_grad=True)),
        instead=lambda x, indices, values, accumulate=False: assign_last(x, tuple(indices), values),
    ),
]
