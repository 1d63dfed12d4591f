"""MultiheadAttention and the Transformer layers."""

import copy

import pytest
import torch
from torch import nn

from tests.nn.parity.twins import assert_same_results, assert_same_start, build, ours, theirs

_WIDTH, _HEADS, _BATCH, _QUERIES, _KEYS = 48, 4, 3, 5, 7


def _sequence(length, width=_WIDTH, batch_first=False):
    shape = (_BATCH, length, width) if batch_first else (length, _BATCH, width)
    return torch.randn(shape, dtype=torch.float64, requires_grad=True)


def _mask(*shape):
    """Hides some keys, but never the first."""
    return (torch.rand(shape) < 0.3) & (torch.arange(shape[-1]) > 0)


def _in_float64(module, twin):
    assert_same_start(module, twin)
    module.to("float64")
    for parameter in twin.parameters():
        nn.init.normal_(parameter, std=0.2)
    return module, twin.double()


def _attention(options, **call):
    options = {"embed_dim": _WIDTH, "num_heads": _HEADS} | options
    return _in_float64(
        build("MultiheadAttention", **options, **call), nn.MultiheadAttention(**options)
    )


@pytest.mark.parametrize("call", [{}, {"average_attn_weights": False}, {"need_weights": False}])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"kdim": _WIDTH, "vdim": _WIDTH, "batch_first": True},
        {"kdim": 20, "vdim": 70, "bias": False},
        {"vdim": 20, "add_bias_kv": True, "batch_first": True},
        {"add_bias_kv": True, "add_zero_attn": True, "dropout": 0.5},
    ],
)
def test_multihead_attention(options, call):
    module, twin = _attention(options, **call)
    twin.train("dropout" not in options)
    first = twin.batch_first
    inputs = [
        _sequence(n, width, first)
        for n, width in [(_QUERIES, _WIDTH), (_KEYS, twin.kdim), (_KEYS, twin.vdim)]
    ]
    unbatched = [x.detach().select(0 if first else 1, 0).requires_grad_() for x in inputs]

    def run(query, key, value, padding, mask):
        return twin(query, key, value, key_padding_mask=padding, attn_mask=mask, **call)

    for arguments in [
        [*inputs, None, None],
        [*inputs, _mask(_BATCH, _KEYS), _mask(_QUERIES, _KEYS)],
        [*inputs, None, torch.randn(_BATCH * _HEADS, _QUERIES, _KEYS, dtype=torch.float64)],
        [*unbatched, _mask(_KEYS), None],
    ]:
        assert_same_results(module, twin, arguments, run)


def test_static_keys_and_values():
    module, twin = _attention({})
    statics = [
        torch.randn(_BATCH * _HEADS, _KEYS, _WIDTH // _HEADS, dtype=torch.float64) for _ in "kv"
    ]
    memory = _sequence(_KEYS).detach()

    def run(query, key, value, padding, mask, static_k, static_v):
        return nn.functional.multi_head_attention_forward(
            query,
            key,
            value,
            _WIDTH,
            _HEADS,
            twin.in_proj_weight,
            twin.in_proj_bias,
            None,
            None,
            False,
            0.0,
            twin.out_proj.weight,
            twin.out_proj.bias,
            static_k=static_k,
            static_v=static_v,
        )

    inputs = [
        _sequence(_QUERIES),
        memory,
        memory,
        None,
        None,
        *(x.requires_grad_() for x in statics),
    ]
    assert_same_results(module, twin, inputs, run)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_16_bit_attention_is_as_accurate_as_pytorchs(dtype):
    module, twin = _attention({})
    narrow = twin.to(dtype)
    module.to(str(dtype).removeprefix("torch."))
    module.load_state_dict({name: ours(x) for name, x in narrow.state_dict().items()})
    x = _sequence(_KEYS).detach().to(dtype)
    exact = copy.deepcopy(narrow).double()(*[x.double()] * 3)
    for actual, rival, right in zip(module(*[ours(x)] * 3), narrow(x, x, x), exact, strict=True):
        assert theirs(actual).dtype == dtype
        assert (theirs(actual) - right).abs().max() <= (rival - right).abs().max()


_LAYERS = [
    {},
    {"activation": "gelu", "batch_first": True, "norm_first": True, "layer_norm_eps": 0.1},
    {"activation": "tanh", "bias": False},
]


def _layer(name, options):
    options = {"d_model": _WIDTH, "nhead": _HEADS, "dim_feedforward": 80} | options
    callable_ = {"activation": torch.tanh} if options.get("activation") == "tanh" else {}
    module, twin = _in_float64(build(name, **options), getattr(nn, name)(**options | callable_))
    return module, twin.eval()


@pytest.mark.parametrize("options", _LAYERS)
def test_encoder_layer(options):
    module, twin = _layer("TransformerEncoderLayer", options)
    x = _sequence(_KEYS, batch_first="batch_first" in options)
    assert_same_results(module, twin, [x, None, None])
    assert_same_results(module, twin, [x, _mask(_KEYS, _KEYS), _mask(_BATCH, _KEYS)])


@pytest.mark.parametrize("options", _LAYERS)
def test_decoder_layer(options):
    module, twin = _layer("TransformerDecoderLayer", options)
    inputs = [_sequence(n, batch_first="batch_first" in options) for n in (_QUERIES, _KEYS)]
    masks = [_mask(n, m) for n in (_QUERIES, _BATCH) for m in (_QUERIES, _KEYS)]
    assert_same_results(module, twin, [*inputs, *[None] * 4])
    assert_same_results(module, twin, [*inputs, *masks])
