"""examples/bert against Hugging Face's BertModel, with the weights of all-MiniLM-L6-v2."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tessera
import torch
from transformers import BertForSequenceClassification, BertModel

from tests.models.closeness import assert_matches
from tests.models.hub import download
from tests.nn.parity.twins import build, ours

CLS, SEP = 101, 102


@pytest.fixture(scope="module")
def folder():
    return download("sentence-transformers/all-MiniLM-L6-v2")


@pytest.fixture(scope="module")
def twin(folder):
    return BertModel.from_pretrained(folder).eval()


def padded_ids(*lengths):
    ids = torch.zeros(len(lengths), max(lengths), dtype=torch.int64)
    for row, length in zip(ids, lengths, strict=True):
        row[:length] = torch.randint(1000, 30522, (length,))
        row[0], row[length - 1] = CLS, SEP
    return ids


def encode(where, *arguments):
    program = Path(os.environ["TESSERA_RUNFILES"], "examples/encode")
    subprocess.run([program, *arguments], env={"BUILD_WORKING_DIRECTORY": str(where)}, check=True)


@pytest.mark.parametrize("in_pairs", [False, True])
def test_outputs_and_gradients(folder, twin, in_pairs):
    model = build("PretrainedBert", folder=str(folder))
    inputs = [padded_ids(24, 24)]
    if in_pairs:
        ids = padded_ids(130, 7, 64)
        inputs = [
            ids,
            (ids != 0).long(),
            (torch.arange(130) >= torch.tensor([[50], [3], [20]])).long(),
        ]
    actual, expected = model(*map(ours, inputs)), twin(*inputs).to_tuple()
    assert_matches("last_hidden_state", actual[0], expected[0])
    assert_matches("pooler_output", actual[1], expected[1])

    parameters, twins = model.named_parameters(), dict(twin.named_parameters())
    assert list(parameters) == list(twins)
    seeds = [torch.randn_like(y) for y in expected]
    gradients = tessera.grad(list(actual), list(parameters.values()), list(map(ours, seeds)))
    wanted = dict(
        zip(twins, torch.autograd.grad(expected, list(twins.values()), seeds), strict=True)
    )
    for name, gradient in zip(parameters, gradients, strict=True):
        # Softmax ignores a shift, so the gradient of the keys' bias is only rounding errors.
        scale = wanted[name.replace("key.bias", "query.bias")].abs().max().item()
        assert_matches(name, gradient, wanted[name], scale)


def test_the_program_gives_sentence_embeddings(folder, twin, tmp_path):
    ids = padded_ids(5, 40, 12)
    np.save(tmp_path / "ids.npy", ids.numpy())
    mask = ids != 0
    states = twin(ids, mask).last_hidden_state
    mean = torch.nn.functional.normalize((states * mask[..., None]).sum(1))
    for option, expected in [("--normalize", mean), ("--pooling=cls", states[:, 0])]:
        encode(tmp_path, folder, "ids.npy", option, "--output=out.npy")
        assert_matches(option, tessera.load(tmp_path / "out.npy"), expected)


def test_hugging_face_loads_a_fine_tuned_model(folder, tmp_path):
    ids, labels = padded_ids(5, 9, 12, 6, 8, 7), [0, 1, 2, 2, 1, 0]
    np.save(tmp_path / "ids.npy", ids.numpy())
    np.save(tmp_path / "labels.npy", labels)
    recipe = ["--epochs=12", "--learning-rate=2e-4"]
    encode(tmp_path, folder, "ids.npy", "--fine-tune=labels.npy", "--output=tuned", *recipe)
    encode(tmp_path, "tuned", "ids.npy", "--classify", "--output=logits.npy")
    expected = BertForSequenceClassification.from_pretrained(tmp_path / "tuned")(
        ids, ids != 0
    ).logits
    assert_matches("logits", tessera.load(tmp_path / "logits.npy"), expected)
    assert expected.argmax(1).tolist() == labels
