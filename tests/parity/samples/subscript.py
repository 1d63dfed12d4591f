"""`index` and `index_put` with ATen's lists of arrays. test_subscripts.py has the brackets."""

import torch

from tests.parity.call import Call
from tests.parity.samples import samples_of


@samples_of("index")
def _(make, dtype):
    rows, columns = torch.tensor([[2], [0], [-1]]), torch.tensor([1, 3], dtype=torch.int32)
    for indices in [
        [rows],
        [None, columns],
        [rows, columns],
        [rows, None, columns],
        [None, rows, columns],
        [make(3, 4, dtype=torch.bool)],
        [None, make(4, dtype=torch.bool)],
        [rows[:0]],
    ]:
        yield Call(make(3, 4, 5), indices)
        yield Call(make(3, 4, 5, noncontiguous=True), indices)


@samples_of("index_put")
def _(make, dtype):
    rows, columns = torch.tensor([[2], [0]]), torch.tensor([1, -1, 0], dtype=torch.int32)
    for accumulate in (False, True):
        for shape in [(), (5,), (3, 1), (2, 1, 5), (2, 3, 5)]:
            yield Call(make(3, 4, 5), (rows, columns), make(*shape), accumulate=accumulate)
        yield Call(make(3, 4, 5), (make(3, 4, dtype=torch.bool),), make(), accumulate=accumulate)
    yield Call(make(3, 4), (torch.tensor([1, 1, -2, 0]),), make(4, 4), accumulate=True)
    yield Call(make(3), (torch.tensor([1, 1]),), make(2))
