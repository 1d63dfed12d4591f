"""Other layouts, float32 parameters for 16-bit inputs, and what the normalisations refuse."""

import torch

from tests.parity.call import FLOATS, Call
from tests.parity.samples import samples_of


def _inputs(make, dtype):
    """Pairs of an input with 6 channels and the dtype of its parameters."""
    for parameters in dict.fromkeys([dtype, torch.promote_types(dtype, torch.float32)]):
        yield make(3, 6, 9, 8), parameters
        yield make(3, 6, 9, 8, memory_format=torch.channels_last), parameters
        yield make(9, 6, 5, noncontiguous=True), parameters


def _running(make, dtype):
    return make(6, dtype=dtype).detach(), make(6, dtype=dtype, low=0.5, high=4).detach()


@samples_of("batch_norm", FLOATS)
@samples_of("instance_norm", FLOATS)
def _channels(make, dtype):
    for x, kind in _inputs(make, dtype):
        for measures in [False, True]:
            yield Call(x, *_running(make, kind), make(6, dtype=kind), make(6, dtype=kind), measures)
    yield Call(make(1, 6, 1), None, None, None, None, True)
    yield Call(make(2, 6, 3), None, None, None, None, False)
    yield Call(make(2, 6, 3), _running(make, dtype)[0], None, None, None, True)
    yield Call(make(2, 5, 3), *_running(make, dtype), None, None, True)


@samples_of("group_norm", FLOATS)
def _groups(make, dtype):
    for x, kind in _inputs(make, dtype):
        yield Call(x, 2, make(6, dtype=kind), make(6, dtype=kind))
    yield Call(make(1, 4), 4)
    yield Call(make(2, 4), 2, make(2))


@samples_of("layer_norm", FLOATS)
@samples_of("rms_norm", FLOATS)
def _layers(make, dtype):
    for x, _ in _inputs(make, dtype):
        yield Call(x, x.shape[2:], make(*x.shape[2:]))
    yield Call(make(2, 3), [2])
    yield Call(make(2, 3), [3], make(1, 3))


@samples_of("normalize", FLOATS)
def _dimensions(make, dtype):
    for x, _ in _inputs(make, dtype):
        for dim in [1, -1, (1, 2), (0, 2), None]:
            yield Call(x, dim=dim)
    yield Call(make(3, 4), p=float("inf"))
    yield Call(make(3, 4), eps=100.0)
    yield Call(make(3))
