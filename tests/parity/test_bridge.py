"""The bridge beside PyTorch and NumPy: shared memory and symbols."""

import gc
import operator as symbols
import weakref

import numpy as np
import pytest
import tessera
import torch

from tests.parity.call import DTYPES, Call, spell
from tests.parity.judge import disagreement
from tests.parity.sides import PyTorch, Tessera, run
from tests.parity.subject import Values


def assert_agree(function, call, **options):
    outcomes = [run(side, function, call, **options) for side in (Tessera, PyTorch)]
    assert disagreement(*outcomes, Values.ELEMENTWISE, None) is None, call


@pytest.mark.parametrize("element", DTYPES, ids=spell)
def test_memory_is_shared_both_ways(element):
    source = torch.ones(3, 4, dtype=element).t()[1:]
    x = tessera.from_dlpack(source)
    assert (x.dtype, x.shape, x.stride()) == (spell(element), (3, 3), (1, 4))
    x[0, 1] = 0
    assert source[0, 1] == 0
    back = torch.from_dlpack(x)
    assert (back.dtype, back.data_ptr(), back.stride()) == (element, source.data_ptr(), (1, 4))


def test_an_array_lives_as_long_as_its_last_user():
    array = np.arange(4.0)
    alive = weakref.ref(array)
    x = tessera.from_dlpack(array)
    unused_capsule, back = x.__dlpack__(), torch.from_dlpack(x[1:])
    del array, x, unused_capsule
    gc.collect()
    assert alive() is not None
    assert back.tolist() == [1, 2, 3]
    del back
    assert alive() is None


def test_what_cannot_be_shared_or_written_is_refused():
    for array in [np.arange(4)[::-1], np.zeros(2, np.uint16), torch.zeros(2, dtype=torch.cfloat)]:
        with pytest.raises(tessera.Error, match="from_dlpack"):
            tessera.from_dlpack(array)
    frozen = np.zeros(2)
    frozen.flags.writeable = False
    with pytest.raises(tessera.Error, match="read-only"):
        tessera.from_dlpack(frozen)[0] = 1
    with pytest.raises(tessera.Error, match=r"got torch\.Tensor; tessera\.from_dlpack converts it"):
        tessera.ops.neg(torch.ones(1))


def test_numpy_numbers():
    x = np.float32(0.5) * tessera.ops.ones([np.int64(2), 3])
    assert np.from_dlpack(x[np.int32(1)]).tolist() == [0.5] * 3
    assert np.asarray(x).dtype == np.float32


def test_a_numpy_array_is_a_subscript():
    x = tessera.tensor([5, 6, 7])
    assert x[np.array([2, 0])].tolist() == [7, 5]
    assert x[np.array([False, True, True])].tolist() == [6, 7]


@pytest.mark.parametrize("symbol", ["add", "sub", "mul", "truediv", "pow", "eq", "lt", "ge"])
def test_symbols(symbol):
    for x in (torch.tensor([1, 2, 5], dtype=torch.int16), torch.tensor([0.5, 2, 3])):
        for other in (2, 1.5, x.flip(0)):
            assert_agree(getattr(symbols, symbol), Call(x, other))
            assert_agree(getattr(symbols, symbol), Call(other, x))
