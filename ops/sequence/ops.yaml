- schema: cumsum(Tensor input, int dim, *, DType? dtype=None) -> Tensor
  doc: |
    The running sum along `dim`: element i of the result is the sum of elements 0 to i.

    The elements are first converted to `dtype`, which is not bool. It defaults to the input's if
    that is floating point and otherwise to int64. In place, it is the input's. Integers wrap.

    The error does not grow with the length of the line: narrower floats are added in float64, and
    float64 with a compensation for its rounding.
  kernel: cumsum
  forms: [inplace, out]

- schema: reverse_cumsum(Tensor input, int dim) -> Tensor
  doc: The running sum from the far end, which is the adjoint of `cumsum`.
  kernel: cumsum
  internal: true

- schema: diff(Tensor input, *, int n=1, int dim=-1, Tensor? prepend=None, Tensor? append=None) -> Tensor
  doc: |
    The differences input[i + 1] - input[i] along `dim`, taken `n` times over.

    `prepend` and `append` are first joined to `input` as by `cat`, and have its shape except in
    `dim`. Each step leaves one element fewer, until there are none. Bools differ if they are not
    equal. As in PyTorch, an `n` of 0 gives a copy of `input` alone.
  composite: diff
  uses: [cat, clone, narrow, ne, sub, to]
  forms: [out]
  shorthand: [n, dim]

- schema: sort(Tensor input, int dim=-1, *, bool descending=False, bool stable=False) -> (Tensor values, Tensor indices)
  doc: |
    The elements in order along `dim`, and the int64 indices that they came from.

    NaN counts as larger than any number, and -0 as equal to 0. Equal elements always keep their
    order, whatever `stable` says.
  kernel: sort
  forms: [out]
  shorthand: [descending]

- schema: argsort(Tensor input, int dim=-1, *, bool descending=False, bool stable=False) -> Tensor
  doc: The indices of `sort`.
  kernel: sort
  shorthand: [descending]
  differentiable: false

- schema: topk(Tensor input, int k, int dim=-1, *, bool largest=True, bool sorted=True) -> (Tensor values, Tensor indices)
  doc: |
    The `k` largest or smallest elements along `dim`, and their int64 indices.

    They are the first `k` of `sort`, descending if `largest`: NaN is the largest, and of equal
    elements the first are taken. Unless `sorted`, they may come in any order, which is quicker for a
    large `k`. `k` is at most the size of `dim`, and `input` is not bool.
  kernel: sort
  forms: [out]
  shorthand: [largest, sorted]
