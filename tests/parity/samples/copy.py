"""Copies, conversions and rearrangements."""

import itertools

import torch

from tests.parity.call import DTYPES, Call
from tests.parity.samples import samples_of


@samples_of("detach")
def _detach(make, dtype):
    for x in [make(), make(0, 3), make(4, 5), make(4, 5, noncontiguous=True)]:
        yield Call(x)


@samples_of("copy_")
def _copy(make, dtype):
    for shape in [(), (5,), (4, 1), (4, 5)]:
        yield Call(make(4, 5), make(*shape))
        yield Call(make(4, 5, noncontiguous=True), make(*shape, noncontiguous=True))
    yield Call(make(), make())
    yield Call(make(0, 5), make(5))
    yield Call(make(70, 90), make(90, 70).t())
    yield Call(make(4, 5), make(3, 5))
    for source in DTYPES:  # in a range that every dtype holds
        yield Call(make(3, 37), make(3, 37, dtype=source, low=0, high=100))


@samples_of("to")
def _to(make, dtype):
    for target in DTYPES:
        yield Call(make(3, 37, low=0, high=100), target)
        yield Call(make(37, 3, low=0, high=100).t(), dtype=target)


@samples_of("fill_")
def _fill(make, dtype):
    yield Call(make(4, 5), make())
    yield Call(make(4, 5), make(2))


def _images(make, *shape):
    """A batch that is contiguous, has its channels last, and has its last dimensions swapped."""
    n, c, h, w = shape
    return [make(*shape), make(n, h, w, c).permute(0, 3, 1, 2), make(n, c, w, h).mT]


@samples_of("flip")
def _flip(make, dtype):
    for x, dims in itertools.product(_images(make, 2, 3, 5, 37), [(1,), (3,), (0, 2, 3)]):
        yield Call(x, dims)


@samples_of("roll")
def _roll(make, dtype):
    for x in _images(make, 2, 3, 5, 37):
        yield Call(x, (2, -9), (2, 3))
        yield Call(x, (1, 1), (1, -3))
        yield Call(x, 40)


@samples_of("pad", DTYPES[1:])
def _pad(make, dtype):
    pads = [(2, 1, 0, 3), (-1, 2, 1, -2), (-1, 0, 0, -2), (1, 1, 1, 1, 1, 1)]
    for mode in ["constant", "reflect", "replicate", "circular"]:
        for x, pad in itertools.product(_images(make, 2, 3, 5, 37), pads):
            yield Call(x, pad, mode)
        for pad in [(-5, 3), (3, -5), (4, 0), (0, 5), (-3, -2), (), (1, 1, 1, 1)]:
            yield Call(make(2, 4), pad, mode)


@samples_of("pixel_shuffle")
def _pixel_shuffle(make, dtype):
    for r in [2, 3, 4]:
        for x in _images(make, 2, 3 * r * r, 3, 37):
            yield Call(x, r)


@samples_of("pixel_unshuffle")
def _pixel_unshuffle(make, dtype):
    for r in [2, 3, 4]:
        for x in _images(make, 2, 3, 3 * r, 37 * r):
            yield Call(x, r)


@samples_of("repeat_interleave")
def _repeat_interleave(make, dtype):
    counts = torch.tensor([2, 0, 11])
    for x in _images(make, 2, 3, 5, 37):
        yield Call(x, 3, -1)
        yield Call(x, counts, 1)
    yield Call(make(3), counts.int(), output_size=13)
    yield Call(make(3), counts, output_size=12)
    yield Call(make(2, 3), torch.tensor([2]), 0)
    yield Call(counts)
    yield Call(counts.int(), output_size=13)
