- schema: gather(Tensor input, int dim, IndexTensor index) -> Tensor
  doc: |
    Picks elements along `dim`. For `dim` 1, result[i][j][k] is input[i][index[i][j][k]][k].

    `index` has as many dimensions as `input`, is no larger in any but `dim`, and gives the result
    its shape. Its elements are in [-n, n), where n is `input.size(dim)`; negative ones count from
    the end. Whole rows are copied at once where `index` is expanded along them.
  kernel: gather
  forms: [out]

- schema: scatter_add(Tensor input, int dim, IndexTensor index, Tensor src) -> Tensor
  doc: |
    `input` with elements of `src` added along `dim`. For `dim` 1, src[i][j][k] is added to
    result[i][index[i][j][k]][k].

    All three have as many dimensions. `index` is no larger than `src`, nor than `input` except in
    `dim`. Its elements are in [-n, n), where n is `input.size(dim)`; negative ones count from the
    end. `src` has the dtype of `input`, and bools are or-ed.

    The result is the same in every run, and keeps its accuracy however many indices are equal.
  kernel: scatter_add
  forms: [inplace, out]

- schema: gather_backward(Tensor grad_output, int[] size, int dim, IndexTensor index) -> Tensor
  doc: "`scatter_add` of `grad_output` to zeros of `size`."
  kernel: scatter_add
  internal: true

- schema: scatter_add_backward(Tensor grad_output, int[] size, int dim, IndexTensor index) -> Tensor
  doc: "`gather` from `grad_output`, padded with zeros to `size`."
  kernel: gather
  internal: true
