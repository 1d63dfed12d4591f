"""The options of the attention operators that op_db leaves out, and sequences of several tiles."""

import functools

import torch

from tests.parity.call import FLOATS, Call
from tests.parity.samples import samples_of


@samples_of("scaled_dot_product_attention", FLOATS)
def _scaled_dot_product_attention(make, dtype):
    real = functools.partial(make, low=-2, high=2)
    bools = functools.partial(make, dtype=torch.bool)
    for batch in [(), (3,), (2, 3), (2, 1, 3)]:
        inputs = real(*batch, 5, 8), real(*batch, 7, 8), real(*batch, 7, 4)
        yield Call(*inputs, scale=0.3)
        yield Call(*inputs, attn_mask=bools(5, 7))
        yield Call(*inputs, attn_mask=bools(*batch, 5, 1))
        yield Call(*inputs, attn_mask=real(*batch, 1, 7))
    inputs = real(2, 2, 70, 16), real(2, 2, 130, 16), real(2, 2, 130, 16)
    yield Call(*inputs, is_causal=True)
    yield Call(*inputs, attn_mask=bools(2, 1, 1, 130))
    yield Call(*inputs, attn_mask=real(130))
    yield Call(*inputs, attn_mask=real(2, 70, 130), dropout_p=0.25)
    for queries in (1, 6):
        yield Call(real(2, 6, queries, 8), real(2, 2, 9, 8), real(2, 3, 9, 8), enable_gqa=True)
        yield Call(real(2, 6, queries, 8), real(2, 2, 9, 8), real(2, 2, 9, 8), enable_gqa=True)
    yield Call(real(3, 8), real(0, 8), real(0, 4))
    yield Call(real(3, 8), real(4, 8), real(4, 8), attn_mask=real(3, 4), is_causal=True)


@samples_of("multi_head_attention_forward", FLOATS)
def _multi_head_attention_forward(make, dtype):
    real = functools.partial(make, low=-1, high=1)

    def call(batch, *, add_zero_attn=False, biased=False, dropout_p=0.0, kdim=8, **options):
        added = [real(1, 1, 8), real(1, 1, 8)] if biased else [None, None]
        inputs = real(4, *batch, 8), real(5, *batch, kdim), real(5, *batch, kdim)
        into, out = (real(24, 8), real(24)), (real(8, 8), real(8))
        return Call(*inputs, 8, 2, *into, *added, add_zero_attn, dropout_p, *out, **options)

    causal = torch.ones(4, 5, dtype=torch.bool).triu(1)
    for batch, heads in [((), 2), ((3,), 6)]:
        padding = (torch.arange(5) > 2).expand(*batch, 5)
        for need_weights in (False, True):
            each = functools.partial(call, batch, need_weights=need_weights)
            yield each(average_attn_weights=False, dropout_p=0.25)
            yield each(dropout_p=0.25, training=False, add_zero_attn=True)
            yield each(key_padding_mask=padding, attn_mask=causal, biased=True)
            yield each(key_padding_mask=real(*batch, 5), attn_mask=real(heads, 4, 5))
            yield each(attn_mask=causal, is_causal=True)
            yield each(attn_mask=causal, is_causal=True, key_padding_mask=padding)
            yield each(attn_mask=causal, is_causal=True, add_zero_attn=True)
            yield each(static_k=real(heads, 3, 4), static_v=real(heads, 3, 4))
            separate = {f"{x}_proj_weight": real(8, 8 if x == "q" else 3) for x in "qkv"}
            yield each(kdim=3, use_separate_proj_weight=True, **separate)
        yield call(batch, is_causal=True)
