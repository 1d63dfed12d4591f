"""The models of benchmarks/models."""

import pytest
import torch
from torch.testing import assert_close

from benchmarks.models.bn_lstm import BNLSTM, BNLSTMClassifier
from benchmarks.models.lstm_variants import SlowLSTM, UnbiasedLayerNorm, VariantLSTM
from benchmarks.models.plain_cell import PlainCell
from tests.nn.parity.shared_masks import assert_same_random_results
from tests.nn.parity.twins import assert_same_distribution, assert_same_results, build, theirs

VARIANTS = [
    (SlowLSTM, {}),
    *(
        (VariantLSTM, {"variant": variant, "layer_norm": layer_norm})
        for variant in ["output", "gal", "moon", "semeniuta"]
        for layer_norm in [False, True]
    ),
]


def draw(*shape):
    return torch.randn(shape, dtype=torch.float64, requires_grad=True)


def pair(kind, **options):
    """A model and its twin in float64, whose gains, shifts and statistics all differ."""
    module, twin = build(kind.__name__, **options), kind(**options).double()
    module.to("float64")
    for name, tensor in twin.state_dict().items():
        if name != "mask":
            tensor += 0.2 * torch.rand_like(tensor) - 0.1
    return module, twin


@pytest.mark.parametrize("fused", [False, True])
@pytest.mark.parametrize("bias", [False, True])
def test_plain_cell(fused, bias):
    module, twin = pair(PlainCell, input_size=10, hidden_size=20, steps=4, bias=bias, fused=fused)
    assert_same_results(module, twin, [draw(3, 10), draw(3, 20), draw(3, 20)])


@pytest.mark.parametrize(("kind", "options"), VARIANTS)
@pytest.mark.parametrize("training", [True, False])
def test_variant(kind, options, training):
    module, twin = pair(kind, input_size=21, hidden_size=21, steps=4, dropout=0.3, **options)
    assert_same_random_results(module, twin.train(training), [draw(3, 21) for _ in "xhc"])


@pytest.mark.parametrize(("kind", "options"), VARIANTS)
def test_variant_start(kind, options):
    options = {"input_size": 30, "hidden_size": 200, "steps": 1, "dropout": 0.3, **options}
    state, twin = build(kind.__name__, **options).state_dict(), kind(**options)
    assert state.keys() == twin.state_dict().keys()
    for name, expected in twin.state_dict().items():
        assert_same_distribution(state[name], expected)


def test_layer_norm_has_the_unbiased_variance():
    x = 1e-3 * draw(3, 5)  # small enough for epsilon to matter
    expected = (x - x.mean(1, keepdim=True)) / (x.var(1, keepdim=True) + 1e-6).sqrt()
    assert_close(UnbiasedLayerNorm(5).double()(x), expected)


@pytest.mark.parametrize("batch_first", [False, True])
@pytest.mark.parametrize("has_state", [False, True])
@pytest.mark.parametrize("lengths", [None, [6, 2, 0, 5]])
def test_bn_lstm(batch_first, has_state, lengths):
    sizes = {"input_size": 3, "hidden_size": 9, "max_length": 4, "num_layers": 2}
    module, twin = pair(BNLSTM, **sizes, batch_first=batch_first)
    x = draw(4, 6, 3) if batch_first else draw(6, 4, 3)
    state = [draw(2, 4, 9) if has_state else None for _ in "hc"]
    inputs = [x, *state, lengths and torch.tensor(lengths)]
    for training in [True, False]:
        assert_same_results(module, twin.train(training), inputs)


@pytest.mark.parametrize("has_state", [False, True])
def test_bn_lstm_classifier(has_state):
    module, twin = pair(BNLSTMClassifier, input_size=1, hidden_size=9, max_length=12, classes=10)
    state = [draw(1, 5, 9) for _ in "hc" if has_state]
    assert_same_results(module, twin, [draw(12, 5, 1), *state])


def test_bn_lstm_start():
    options = {"input_size": 3, "hidden_size": 9, "max_length": 4}
    actual = {name: theirs(x) for name, x in build("BNLSTM", **options).state_dict().items()}
    expected = dict(BNLSTM(**options).state_dict())
    for state in (actual, expected):
        weight = state.pop("cells.0.weight_ih")
        assert_close(weight @ weight.T, torch.eye(3))
    assert_close(actual, expected)
