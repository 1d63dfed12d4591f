"""LSTMCell, LSTM and QRNN."""

import itertools

import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.nn.utils.rnn import PackedSequence

from benchmarks.models.qrnn import QRNN
from tests.nn.parity.shared_masks import assert_same_random_results
from tests.nn.parity.twins import (
    assert_same_distribution,
    assert_same_results,
    assert_same_start,
    build,
    ours,
)

CLOSE = {"rtol": 1e-4, "atol": 1e-4}

# PyTorch says which of its implementations it uses.
pytestmark = pytest.mark.filterwarnings("ignore:LSTM with projections")


def draw(*shape):
    return torch.randn(shape, requires_grad=True)


def flat(twin, pack=lambda x: x):
    """An LSTM that takes and gives its state as separate tensors."""

    def call(x, *state):
        output, (h_n, c_n) = twin(pack(x), state or None)
        return output.data if isinstance(output, PackedSequence) else output, h_n, c_n

    return call


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("batch", [(3,), (1,), ()])
def test_lstm_cell(bias, batch):
    options = {"input_size": 30, "hidden_size": 70, "bias": bias}
    module, twin = build("LSTMCell", **options), nn.LSTMCell(**options)
    assert_same_start(module, twin)
    x, h, c = draw(*batch, 30), draw(*batch, 70), draw(*batch, 70)
    assert_same_results(module, twin, [x], **CLOSE)
    assert_same_results(module, twin, [x, h, c], lambda x, *state: twin(x, state), **CLOSE)


@pytest.mark.parametrize(
    ("num_layers", "bias", "batch_first", "bidirectional", "proj_size"),
    list(itertools.product([1, 3], [True, False], [False, True], [False, True], [0, 9])),
)
def test_lstm(num_layers, bias, batch_first, bidirectional, proj_size):
    options = {"input_size": 10, "hidden_size": 40, "num_layers": num_layers, "bias": bias}
    options |= {"batch_first": batch_first, "bidirectional": bidirectional, "proj_size": proj_size}
    module, twin = build("LSTM", **options), nn.LSTM(**options)
    assert_same_start(module, twin)
    count = num_layers * (1 + bidirectional)
    for x, batch in [(draw(4, 3, 10), (4 if batch_first else 3,)), (draw(5, 10), ())]:
        state = [draw(count, *batch, proj_size or 40), draw(count, *batch, 40)]
        assert_same_results(module, twin, [x], flat(twin), **CLOSE)
        assert_same_results(module, twin, [x, *state], flat(twin), **CLOSE)


def test_packed_lstm():
    options = {"input_size": 4, "hidden_size": 6, "num_layers": 2, "bidirectional": True}
    batch_sizes = torch.tensor([3, 3, 2, 1])
    module, twin = build("LSTM", **options, batch_sizes=ours(batch_sizes)), nn.LSTM(**options)
    call = flat(twin, lambda x: PackedSequence(x, batch_sizes))
    assert_same_results(module, twin, [draw(9, 4)], call, **CLOSE)
    assert_same_results(module, twin, [draw(9, 4), draw(4, 3, 6), draw(4, 3, 6)], call, **CLOSE)


@pytest.mark.parametrize("training", [True, False])
def test_lstm_drops_between_layers(training):
    options = {"input_size": 4, "hidden_size": 6, "num_layers": 3, "dropout": 0.4}
    module, twin = build("LSTM", **options), nn.LSTM(**options).train(training)
    assert repr(module) == repr(twin)

    def layer_by_layer(x):
        start = [torch.zeros(1, 3, 6)] * 2
        states = []
        for i, weights in enumerate(twin.all_weights):
            x = functional.dropout(x, 0.4, training) if i > 0 else x
            x, *state = torch.lstm(x, start, weights, True, 1, 0, True, False, False)
            states.append(state)
        return x, *map(torch.cat, zip(*states, strict=True))

    assert_same_random_results(module, twin, [draw(5, 3, 4)], layer_by_layer)


@pytest.mark.parametrize("form", ["kernel", "loop"])
@pytest.mark.parametrize("window", [1, 2])
@pytest.mark.parametrize("batch_first", [False, True])
@pytest.mark.parametrize(("training", "zoneout"), [(True, 0), (True, 0.3), (False, 0.3)])
def test_qrnn(form, window, batch_first, training, zoneout):
    options = {"input_size": 7, "hidden_size": 19, "num_layers": 3, "window": window, "form": form}
    options |= {"batch_first": batch_first, "dropout": 0.4, "zoneout": zoneout}
    module, twin = build("QRNN", **options), QRNN(**options).train(training)
    for x, batch in [
        (draw(5, 3, 7), (5 if batch_first else 3,)),
        (draw(4, 7), ()),
        (draw(1, 7), ()),
    ]:
        assert_same_random_results(module, twin, [x])
        assert_same_random_results(module, twin, [x, draw(3, *batch, 19)])


def test_qrnn_start():
    options = {"input_size": 30, "hidden_size": 70, "num_layers": 2, "window": 2}
    module, twin = build("QRNN", **options), QRNN(**options)
    assert "30, 70, window=2, batch_first=False, dropout=0.0, zoneout=0.0" in repr(module)
    for name, expected in twin.state_dict().items():
        assert_same_distribution(module.state_dict()[name], expected)
