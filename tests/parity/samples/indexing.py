"""What op_db's samples of the indexing operators leave out: large sizes, and some options."""

import torch

from tests.parity.call import Call
from tests.parity.samples import samples_of


@samples_of("embedding")
def _embedding(make, dtype):
    tokens = torch.randint(9, (6, 50))
    yield Call(tokens, make(9, 40), padding_idx=-2)
    yield Call(tokens.int().t(), make(9, 3), padding_idx=0, scale_grad_by_freq=True)
    for norm_type in [0.5, 2, 3, torch.inf]:
        yield Call(tokens, make(12, 5), max_norm=7.5, norm_type=norm_type)


@samples_of("scatter")
def _scatter(make, dtype):
    index = torch.randint(30, (40, 20))
    yield Call(make(30, 20), 0, index, make(40, 20))
    yield Call(make(30, 20), 0, index[:, :1].expand(40, 20), make(40, 20))
    yield Call(make(30, 20), 0, index, 1)


@samples_of("masked_select")
def _masked_select(make, dtype):
    yield Call(make(200, 190), torch.rand(200, 190) < 0.5)
    yield Call(make(200, 190), torch.rand(200, 1) < 0.5)


@samples_of("nonzero", gradient_dtypes=())
def _nonzero(make, dtype):
    yield Call(make(30, 41, 37) * (torch.rand(30, 41, 37) < 0.3))
