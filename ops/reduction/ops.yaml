- schema: sum(Tensor input, int[]? dim=None, *, bool keepdim=False, DType? dtype=None) -> Tensor
  doc: |
    The sum over the dimensions `dim`, or over all of them if there are none.

    `keepdim` leaves each summed dimension in place with size 1. The elements are first converted to
    `dtype`, which defaults to the input's if that is floating point and otherwise to int64.

    Long sums keep their accuracy in any layout. A sum of float32 or 16-bit floats overflows only if
    its result does.
  kernel: sum
  forms: [out]
  shorthand: [keepdim]

- schema: mean(Tensor input, int[]? dim=None, *, bool keepdim=False, DType? dtype=None) -> Tensor
  doc: |
    The mean over the dimensions `dim`, or over all of them if there are none.

    `keepdim` leaves each averaged dimension in place with size 1. The result's `dtype` defaults to
    the input's, and must be floating point. The mean of no elements is NaN. It is as accurate as
    `sum`.
  kernel: mean
  forms: [out]
  shorthand: [keepdim]

- schema: expand_reduced(Tensor input, int[] size, int[]? dim, bool keepdim) -> Tensor
  doc: A view that repeats the result of a reduction over `dim`, back to the `size` that was reduced.
  kernel: sum
  view_of: input
  internal: true

- schema: mean_backward(Tensor grad_output, int[] size, int[]? dim, bool keepdim) -> Tensor
  doc: The gradient of `mean` for an input of `size`, as an expanded view.
  composite: mean_backward
  uses: [div, expand_reduced]
  internal: true
