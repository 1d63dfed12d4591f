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

- schema: amax(Tensor input, int[]? dim=None, *, bool keepdim=False) -> Tensor
  doc: |
    The largest element over the dimensions `dim`, or over all of them if there are none.

    They must not be empty. A NaN makes the result NaN. Equal elements share the gradient evenly.
  kernel: amax
  forms: [out]
  shorthand: [keepdim]

- schema: amin(Tensor input, int[]? dim=None, *, bool keepdim=False) -> Tensor
  doc: |
    The smallest element over the dimensions `dim`, or over all of them if there are none.

    They must not be empty. A NaN makes the result NaN. Equal elements share the gradient evenly.
  kernel: amax
  forms: [out]
  shorthand: [keepdim]

- schema: argmax(Tensor input, int? dim=None, *, bool keepdim=False) -> Tensor
  doc: |
    The int64 index of the largest element along `dim`, or without one in the flattened input.

    Of equal elements the first is taken, and a NaN before any number. `input` is not bool.
  kernel: argmax
  forms: [out]
  shorthand: [keepdim]
  differentiable: false

- schema: argmin(Tensor input, int? dim=None, *, bool keepdim=False) -> Tensor
  doc: |
    The int64 index of the smallest element along `dim`, or without one in the flattened input.

    Of equal elements the first is taken, and a NaN before any number. `input` is not bool.
  kernel: argmax
  forms: [out]
  shorthand: [keepdim]
  differentiable: false

- schema: max(Tensor input) -> Tensor
  doc: The largest element, or NaN if there is one. Equal elements share the gradient evenly.
  kernel: max
  forms: [out]

- schema: max.dim(Tensor input, int dim, *, bool keepdim=False) -> (Tensor values, Tensor indices)
  doc: |
    The largest element along `dim`, and its int64 index.

    Of equal elements the first is taken, and a NaN before any number. Only that element gets a
    gradient. `amax` is quicker where the indices are not needed.
  kernel: max
  forms: [out]
  shorthand: [keepdim]

- schema: max.other(Tensor input, Tensor other) -> Tensor
  doc: The same as `maximum`.
  composite: maximum(input, other)
  forms: [out]

- schema: min(Tensor input) -> Tensor
  doc: The smallest element, or NaN if there is one. Equal elements share the gradient evenly.
  kernel: max
  forms: [out]

- schema: min.dim(Tensor input, int dim, *, bool keepdim=False) -> (Tensor values, Tensor indices)
  doc: |
    The smallest element along `dim`, and its int64 index.

    Of equal elements the first is taken, and a NaN before any number. Only that element gets a
    gradient. `amin` is quicker where the indices are not needed.
  kernel: max
  forms: [out]
  shorthand: [keepdim]

- schema: min.other(Tensor input, Tensor other) -> Tensor
  doc: The same as `minimum`.
  composite: minimum(input, other)
  forms: [out]

- schema: all(Tensor input, *, int? dim=None, bool keepdim=False) -> Tensor
  doc: |
    Whether every element is nonzero, along `dim` or in the whole tensor. With none, it is true.

    The result is bool, except that uint8 stays uint8. The target is `//ops:reduce_all`.
  kernel: all_any
  forms: [out]
  differentiable: false

- schema: all.dims(Tensor input, int[] dim, *, bool keepdim=False) -> Tensor
  doc: The same over the dimensions `dim`. Unlike in `sum`, an empty list reduces none of them.
  kernel: all_any
  forms: [out]
  shorthand: [keepdim]
  differentiable: false

- schema: any(Tensor input, *, int? dim=None, bool keepdim=False) -> Tensor
  doc: |
    Whether any element is nonzero, along `dim` or in the whole tensor. With none, it is false.

    The result is bool, except that uint8 stays uint8.
  kernel: all_any
  forms: [out]
  differentiable: false

- schema: any.dims(Tensor input, int[] dim, *, bool keepdim=False) -> Tensor
  doc: The same over the dimensions `dim`. Unlike in `sum`, an empty list reduces none of them.
  kernel: all_any
  forms: [out]
  shorthand: [keepdim]
  differentiable: false

- schema: count_nonzero(Tensor input, int[]? dim=None) -> Tensor
  doc: The int64 number of nonzero elements over `dim`, or over all dimensions if there are none.
  kernel: count_nonzero
  differentiable: false

- schema: var(Tensor input, int[]? dim=None, *, float? correction=None, bool keepdim=False) -> Tensor
  doc: |
    The variance over the dimensions `dim`, or over all of them if there are none.

    The squared deviations of n elements from their mean are summed and divided by
    max(n - `correction`, 0), with a warning if that is 0. `correction` defaults to 1; PyTorch's
    former `unbiased=False` is a correction of 0. `input` is floating point.

    The result is accurate however large the mean is, and exactly 0 for equal elements.
  kernel: var
  uses: [mul, reshape]
  forms: [out]

- schema: std(Tensor input, int[]? dim=None, *, float? correction=None, bool keepdim=False) -> Tensor
  doc: |
    The standard deviation: the square root of `var`, also where that would overflow or underflow.

    Where it is 0, so is its gradient. In C++, write `tessera::std` in full.
  kernel: var
  forms: [out]

- schema: logsumexp(Tensor input, int[] dim, *, bool keepdim=False) -> Tensor
  doc: |
    log(sum(exp(input))) over the dimensions `dim`, or over all of them if there are none.

    It does not overflow on the way. Integers give float32. The gradient is the softmax of `input`,
    and 0 for an element of -inf, even if all are.
  kernel: logsumexp
  uses: [add, log, reshape, scaled_exp]
  forms: [out]
  shorthand: [keepdim]

- schema: vector_norm(Tensor x, *, float ord=2, int[]? dim=None, bool keepdim=False, DType? dtype=None) -> Tensor
  doc: |
    sum(|x|^ord)^(1 / ord) over the dimensions `dim`, or over all of them if there are none.

    An `ord` of inf or -inf gives the largest or smallest |x|, and 0 counts the nonzero elements.
    For an infinite or negative `ord`, the dimensions must not be empty. `x` is floating point, and
    `dtype` may name a wider result.

    The powers neither overflow nor underflow on the way. The gradient is 0 where an element or the
    norm is 0.
  kernel: vector_norm
  uses: [abs, count_nonzero, mul, reshape]
  forms: [out]
  shorthand: [ord, dim, keepdim]

- schema: prod(Tensor input, *, DType? dtype=None) -> Tensor
  doc: |
    The product of all elements.

    They are first converted to `dtype`, which defaults to the input's if that is floating point and
    otherwise to int64. Integers wrap. A product of floats overflows or underflows only if its
    result does.
  kernel: prod
  forms: [out]

- schema: prod.dim(Tensor input, int dim, *, bool keepdim=False, DType? dtype=None) -> Tensor
  doc: The product along `dim`.
  kernel: prod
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

- schema: is_tie(Tensor input, Tensor extreme) -> Tensor
  doc: Whether an element is the `extreme` of those that it was reduced with.
  pointwise: IsTie
  dtypes: floating
  result: bool
  internal: true

- schema: ties_backward(Tensor grad_output, Tensor input, Tensor output, int[]? dim, bool nans_tie) -> Tensor
  doc: |
    Shares the gradient of an extreme evenly among the elements that equal it. For a NaN, those are
    the NaNs if `nans_tie`, and otherwise every gradient is NaN.
  composite: ties_backward
  uses: [count_nonzero, detach, div, eq, is_tie, reshape, to, where]
  internal: true

- schema: located_backward(Tensor grad_output, int[] size, int dim, IndexTensor indices) -> Tensor
  doc: Zeros of `size`, with the gradient of each extreme at its index.
  composite: located_backward
  uses: [gather_backward, reshape]
  internal: true

- schema: mean_deviation(Tensor input, Tensor pivot, int[]? dim) -> Tensor
  doc: The mean of input - pivot, with the shape and dtype of `pivot`, which is a constant.
  kernel: var
  internal: true

- schema: scaled_ratio(Tensor input, Tensor pivot, Tensor offset, Tensor divisor, Tensor scale) -> Tensor
  doc: (input - pivot - offset) / divisor * scale, where `pivot` is a constant.
  pointwise: ScaledRatio
  dtypes: floating
  internal: true

- schema: var_backward(Tensor grad_output, Tensor input, int[]? dim, float? correction) -> Tensor
  doc: The gradient of `var`.
  composite: var_backward
  uses: [detach, div, eq, mean, mean_deviation, reshape, scaled_ratio, to, where]
  internal: true

- schema: std_backward(Tensor grad_output, Tensor input, Tensor output, int[]? dim, float? correction) -> Tensor
  doc: The gradient of `std`.
  composite: var_backward
  internal: true

- schema: scaled_exp(Tensor input, Tensor shift, Tensor scale) -> Tensor
  doc: exp(input - shift) * scale, where `shift` is a constant and no less than `input`.
  pointwise: ScaledExp
  dtypes: floating
  internal: true

- schema: sum_of_exps(Tensor input, Tensor shift, int[]? dim) -> Tensor
  doc: The sum of `scaled_exp` with a scale of 1, with the shape and dtype of `shift`.
  kernel: logsumexp
  internal: true

- schema: logsumexp_backward(Tensor grad_output, Tensor input, Tensor output, int[]? dim) -> Tensor
  doc: The gradient of `logsumexp`.
  composite: logsumexp_backward
  uses: [detach, div, eq, reshape, scaled_exp, sum_of_exps, to, where]
  internal: true

- schema: scaled_power(Tensor input, Tensor divisor, Tensor scale, float exponent, bool odd) -> Tensor
  doc: (|input| / divisor)^exponent * scale, times the sign of `input` if `odd`.
  pointwise: ScaledPower
  dtypes: floating
  internal: true

- schema: vector_norm_backward(Tensor grad_output, Tensor x, Tensor output, float ord, int[]? dim) -> Tensor
  doc: The gradient of `vector_norm`.
  composite: vector_norm_backward
  uses: [abs, detach, eq, mul, reshape, scaled_power, scaled_ratio, sign, ties_backward, where, zeros_like]
  internal: true

- schema: prod_backward(Tensor grad_output, Tensor input, Tensor output, int[]? dim) -> Tensor
  doc: The gradient of `prod`, over one dimension or all.
  composite: prod_backward
  uses: [abs, amax, amin, cat, detach, flatten, mul, narrow, ones_like, reshape, scaled_ratio, slice, stack, to]
  internal: true
