"""The bridge's square brackets against PyTorch's, on op_db's keys and on seeded random ones."""

import functools
import random

import pytest
import tessera
import torch
from torch.testing._internal.common_methods_invocations import op_db

from tests.parity import tally
from tests.parity.call import DTYPES, FLOATS, Call, spell
from tests.parity.differences.subscript import assign_last
from tests.parity.judge import disagreement
from tests.parity.sides import PyTorch, Tessera, run
from tests.parity.subject import Values


def _compare(ours, theirs, x, key, *values, **options):
    """Tensors in the key go through the call, so that each side gets its own."""
    items = key if isinstance(key, tuple) else (key,)
    call = Call(x, [item for item in items if isinstance(item, torch.Tensor)], *values)

    def with_key(function):
        def apply(y, arrays, *rest):
            own = iter(arrays)
            filled = tuple(next(own) if isinstance(i, torch.Tensor) else i for i in items)
            return function(y, filled if isinstance(key, tuple) else filled[0], *rest)

        return apply

    actual = run(Tessera, with_key(ours), call, **options)
    expected = run(PyTorch, with_key(theirs), call, **options)

    def in_float64():
        return run(PyTorch, with_key(theirs), call.in_float64(), **options)

    assert disagreement(actual, expected, Values.SUMMED, in_float64) is None, f"{call} at {key}"


def _read(x, key):
    return x[key]


def _assign(x, key, values):
    x[key] = values
    return x


def _assign_last(x, key, values):
    return x.copy_(assign_last(x.clone(), key, values))


@pytest.mark.parametrize("element", DTYPES, ids=spell)
def test_the_samples_of_getitem(element):
    (info,) = [info for info in op_db if info.name == "__getitem__"]
    order = 2 if element in FLOATS else 0
    for sample in info.sample_inputs("cpu", element, requires_grad=order > 0):
        _compare(_read, _read, sample.input, sample.args[0], order=order)
        for kind in ("values", "gradients", "second gradients")[: order + 1]:
            tally.ran[kind] += 1


def _draw_basic(draw, size):
    def bound():
        return draw.choice([None, draw.randint(-size - 2, size + 2)])

    if draw.random() < 0.3:
        return draw.choice([int, torch.tensor])(draw.randrange(-size, size))
    return slice(bound(), bound(), draw.choice([None, None, 2, 3]))


def _draw_positions(draw, size, broadcast):
    shape = [draw.choice([1, n, n]) for n in broadcast[draw.randrange(len(broadcast)) :]]
    positions = torch.randint(-size, size, shape)
    return draw.choice([positions, positions.int(), positions.tolist() or positions])


def _draw_mask(shape, count):
    mask = torch.zeros(shape, dtype=torch.bool)
    mask.view(-1)[torch.randperm(mask.numel())[: count if count <= mask.numel() else 1]] = True
    return mask


def _draw_key(draw, shape, with_arrays):
    broadcast = [draw.randint(1, 6) for _ in range(draw.randint(1, 3))]
    items, dim = [], 0
    while dim < len(shape):
        kind, covered = draw.random() if with_arrays else 1, 1
        if kind < 0.15:
            covered = draw.randint(1, len(shape) - dim)
            items.append(_draw_mask(shape[dim : dim + covered], broadcast[-1]))
        elif kind < 0.55:
            items.append(_draw_positions(draw, shape[dim], broadcast))
        else:
            items.append(_draw_basic(draw, shape[dim]))
        dim += covered
    start = draw.randint(0, len(items))
    if draw.random() < 0.6:
        items[start : start + draw.randint(0, 2)] = [...]
    elif draw.random() < 0.5:
        del items[start:]
    for _ in range(draw.choice([0, 0, 1, 2])):
        items.insert(draw.randint(0, len(items)), draw.choice([None, None, with_arrays or None]))
    return tuple(items)


def _draw_input(draw):
    """Of up to five dimensions in any order, of which one is sometimes long."""
    shape = [draw.randint(1, 5) for _ in range(draw.randint(0, 5))]
    if shape and draw.random() < 0.25:
        shape[draw.randrange(len(shape))] = draw.randint(30, 300)
    order = draw.sample(range(len(shape)), len(shape)) if draw.random() < 0.5 else range(len(shape))
    return torch.randn(shape, dtype=torch.float64).permute(tuple(order)).requires_grad_()


@pytest.mark.parametrize("with_arrays", [False, True], ids=["basic", "arrays"])
def test_random_keys(with_arrays):
    draw = random.Random(0)
    torch.manual_seed(0)
    for _ in range(600 if with_arrays else 200):
        x = _draw_input(draw)
        key = _draw_key(draw, x.shape, with_arrays)
        _compare(_read, _read, x, key, order=2, layout=not with_arrays)
        _compare(_assign, _assign, x, key, 2.5, order=1, mutates=True)
        selected = x[key].shape
        shape = [draw.choice([1, n, n]) for n in selected[draw.randint(0, len(selected)) :]]
        values = torch.randn([1] * draw.randint(0, 1) + shape, dtype=x.dtype, requires_grad=True)
        _compare(_assign, _assign_last, x, key, values, order=1, mutates=True)


@pytest.mark.parametrize("detach", [False, True])
def test_pairs_of_rows_through_a_linear_layer(detach):
    def step(ops, mm, weight):
        batch, objects, _ = mm.shape
        every = ops.meshgrid([ops.arange(n) for n in (batch, objects, objects)], indexing="ij")
        ids = ops.cat([ops.reshape(column, (-1, 1)) for column in every], 1)
        pair = mm[ids[:, 0][:, None], ids[:, 1:]]
        if detach:
            pair.detach_()
        return ops.matmul(pair[:, 0, :] - pair[:, 1, :], weight)

    torch.manual_seed(0)
    call = Call(*(torch.randn(s).double().requires_grad_() for s in [(3, 9, 70), (70, 50)]))
    actual = run(Tessera, functools.partial(step, tessera.ops), call, order=1)
    expected = run(PyTorch, functools.partial(step, torch), call, order=1)
    assert disagreement(actual, expected, Values.SUMMED, None) is None
