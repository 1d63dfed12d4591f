"""How the attention operators differ."""

import math
from unittest import mock

import tessera
import torch
from torch.nn import functional

from tests.parity.call import Call
from tests.parity.difference import Difference

_SEED = 1


def _dropout_as_tessera(weights, p):
    """Drops what Tessera's next call is going to drop."""
    tessera.manual_seed(_SEED)
    factors = tessera.ops.dropout(tessera.ops.ones(weights.shape, dtype="float64"), p)
    tessera.manual_seed(_SEED)
    return weights * torch.from_dlpack(factors).to(weights.dtype)


def _attention_with_same_dropout(query, key, value, attn_mask=None, dropout_p=0.0, *args, **kwargs):
    """PyTorch's plain form gives its weights too, and computes in float32 at least."""
    dtype = torch.promote_types(query.dtype, torch.float32)
    if attn_mask is not None:
        attn_mask = attn_mask.to(dtype)
    inputs = [x.to(dtype) for x in (query, key, value)]
    _, weights = torch._scaled_dot_product_attention_math(*inputs, attn_mask, 0.0, *args, **kwargs)
    return (_dropout_as_tessera(weights, dropout_p) @ inputs[2]).to(query.dtype)


def _multi_head_with_same_dropout(*args, **kwargs):
    replacements = {
        "dropout": _dropout_as_tessera,
        "scaled_dot_product_attention": _attention_with_same_dropout,
    }
    with mock.patch.multiple(functional, **replacements):
        return functional.multi_head_attention_forward(*args, **kwargs)


def _has_mask_of_few_dimensions(call):
    mask = call.kwargs.get("attn_mask")
    return mask is not None and mask.dim() < 2 and call.input.dim() == 4


def _with_matrix_mask(*args, attn_mask, **kwargs):
    matrix = torch.atleast_2d(attn_mask)
    return functional.scaled_dot_product_attention(*args, attn_mask=matrix, **kwargs)


def _hint_would_hide_added_keys(call):
    adds_keys = call.args[7] is not None or call.args[9]
    return adds_keys and call.kwargs.get("is_causal") and not call.kwargs.get("need_weights", True)


def _without_hint(*args, **kwargs):
    return functional.multi_head_attention_forward(*args, **kwargs | {"is_causal": False})


def _self_attention(add_zero_attn=False, dropout_p=0.0, **options):
    x, weight = torch.linspace(1, 2, 8).view(8, 1), torch.ones(3, 1)
    return Call(
        *(x, x, x, 1, 1, weight, None, None, None, add_zero_attn, dropout_p, weight[:1], None),
        **options,
    )


_HEADS = [torch.linspace(0, 1, 16).view(1, 1, 8, 2)] * 3

DIFFERENCES = [
    Difference(
        "scaled_dot_product_attention",
        "random numbers follow",
        lambda call: call.kwargs.get("dropout_p", 0) > 0,
        Call(*_HEADS, dropout_p=0.5),
        instead=_attention_with_same_dropout,
    ),
    Difference(
        "multi_head_attention_forward",
        "random numbers follow",
        lambda call: call.args[10] > 0 and call.kwargs.get("training", True),
        _self_attention(dropout_p=0.5),
        instead=_multi_head_with_same_dropout,
    ),
    Difference(
        "scaled_dot_product_attention",
        "masks of any broadcastable rank and any float dtype work",
        _has_mask_of_few_dimensions,
        Call(*_HEADS, attn_mask=torch.tensor([0.0, -math.inf] * 4)),
        instead=_with_matrix_mask,
    ),
    Difference(
        "multi_head_attention_forward",
        "is_causal is only a hint",
        _hint_would_hide_added_keys,
        _self_attention(
            add_zero_attn=True,
            need_weights=False,
            attn_mask=torch.ones(8, 8, dtype=torch.bool).triu(1),
            is_causal=True,
        ),
        instead=_without_hint,
    ),
]
