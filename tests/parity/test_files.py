"""Files exchanged with the safetensors and NumPy packages, in both directions."""

import itertools
import json
import pickle

import numpy as np
import pytest
import safetensors
import safetensors.torch
import tessera
import torch
from torch.testing import assert_close, make_tensor

from tests.parity.call import DTYPES

_SHAPES = [(), (0,), (3, 0, 2), (7,), (2, 3, 5)]
_KEYS = ["", "layer.0.weight", 'é😀 "\\\n', "a\0b"]
_WIDENED = {"u2": "i4", "u4": "i8", "u8": "i8"}
_NUMPY_TYPES = ["b1", "u1", "i1", "i2", "i4", "i8", "f2", "f4", "f8"]


def _assorted():
    tensors = {key: torch.randn(2) for key in _KEYS}
    for dtype, shape in itertools.product(DTYPES, _SHAPES):
        tensors[f"{dtype} {shape}"] = make_tensor(shape, dtype=dtype, device="cpu")
    return tensors


def _load(path):
    return {key: torch.from_dlpack(x) for key, x in tessera.load(path).items()}


def test_reads_safetensors(tmp_path):
    tensors = _assorted()
    unsigned = {"u16": torch.tensor([65535], dtype=torch.uint16)}
    safetensors.torch.save_file(tensors | unsigned, tmp_path / "x", metadata={"format": "pt"})
    widened = {"u16": torch.tensor([65535], dtype=torch.int32)}
    assert_close(_load(tmp_path / "x"), tensors | widened, rtol=0, atol=0)


def test_reads_sharded_safetensors(tmp_path):
    tensors = _assorted()
    places = {key: f"model-{i % 3}.safetensors" for i, key in enumerate(tensors)}
    for name in set(places.values()):
        shard = {key: x for key, x in tensors.items() if places[key] == name}
        safetensors.torch.save_file(shard, tmp_path / name)
    index = tmp_path / "model.safetensors.index.json"
    index.write_text(json.dumps({"metadata": {"total_size": 1}, "weight_map": places}, indent=2))
    assert_close(_load(index), tensors, rtol=0, atol=0)


def test_writes_safetensors(tmp_path):
    tied = torch.randn(4, 6)
    tensors = _assorted() | {"a": tied, "b": tied, "c": tied.t()[::2], "d": tied[:1].expand(3, 6)}
    own = {key: tessera.from_dlpack(x) for key, x in tensors.items()}
    tessera.save(tmp_path / "x", own, metadata={"é": "\n"})
    assert_close(safetensors.torch.load_file(tmp_path / "x"), tensors, rtol=0, atol=0)
    with safetensors.safe_open(tmp_path / "x", "pt") as file:
        assert file.metadata() == {"é": "\n"}


def _array(kind, shape):
    return np.asarray(np.random.default_rng(0).uniform(0, 100, shape).astype(kind))


@pytest.mark.parametrize("kind", [*_NUMPY_TYPES, *_WIDENED])
def test_reads_npy(tmp_path, kind):
    for shape, endian, order, version in itertools.product(_SHAPES, "<>", "CF", [1, 2, 3]):
        array = np.asarray(_array(endian + kind, shape), order=order)
        with (tmp_path / "x").open("wb") as file:
            np.lib.format.write_array(file, array, version=(version, 0))
        expected = array.astype(_WIDENED.get(kind, kind))
        np.testing.assert_array_equal(
            np.from_dlpack(tessera.load(tmp_path / "x")), expected, strict=True
        )


@pytest.mark.parametrize("kind", _NUMPY_TYPES)
def test_writes_npy(tmp_path, kind):
    for shape in _SHAPES:
        array = _array(kind, shape).T
        tessera.save(tmp_path / "x.npy", tessera.from_dlpack(array))
        np.testing.assert_array_equal(np.load(tmp_path / "x.npy"), array, strict=True)


@pytest.mark.parametrize(
    "write, message",
    [
        (lambda file: torch.save({"x": torch.ones(1)}, file), "torch.save"),
        (lambda file: torch.save({}, file, _use_new_zipfile_serialization=False), "pickle"),
        (lambda file: pickle.dump({}, file), "pickle"),
        (lambda file: np.save(file, np.array([{}])), "pickle"),
        (lambda file: np.savez(file, x=np.ones(1)), "npz"),
        (lambda file: np.save(file, np.ones(1, complex)), "no dtype like"),
        (lambda file: np.save(file, np.zeros(1, [("é", "f4")])), "named fields"),
    ],
)
def test_says_what_else_a_file_is(tmp_path, write, message):
    with (tmp_path / "x").open("wb") as file:
        write(file)
    with pytest.raises(tessera.Error, match=message):
        tessera.load(tmp_path / "x")


@pytest.mark.parametrize("data", [None, [1], {1: tessera.tensor(1)}, {"x": torch.ones(1)}])
def test_saves_only_tensors(tmp_path, data):
    with pytest.raises(tessera.Error, match=r"save: .* must be"):
        tessera.save(tmp_path / "x", data)
    assert not list(tmp_path.iterdir())
