- enum: Reduction
  doc: Whether a loss returns its terms as they are, their mean or their sum.
  values: [none, mean, sum]

- schema: mse_loss(Tensor input, Tensor target, *, Reduction reduction=mean, Tensor? weight=None) -> Tensor
  doc: |
    Mean squared error: the terms are (input - target)^2.

    `input` and `target` broadcast together, with a warning if their shapes differ, and at least one
    is floating point. `weight` has the shape of `input` and multiplies the terms; `mean` then divides
    by the sum of the weights. A term with weight zero is zero, even if its error is not finite.
  composite: mse_loss
  uses: [div, expand, mean, squared_error, squared_error_sum, to, weighted_squared_error, weighted_squared_error_sum]

- schema: squared_error(Tensor input, Tensor target) -> Tensor
  doc: The terms of mse_loss.
  pointwise: SquaredError
  dtypes: floating
  internal: true

- schema: squared_error_sum(Tensor input, Tensor target, float divisor) -> Tensor
  doc: The sum of squared_error over `divisor`, in float32 or float64.
  kernel: mse_loss
  uses: [squared_error]
  internal: true

- schema: squared_error_backward(Tensor grad_output, Tensor input, Tensor target, float scale) -> Tensor
  doc: scale * grad_output times the derivative of squared_error by input.
  pointwise: SquaredErrorBackward
  dtypes: floating
  internal: true

- schema: weighted_squared_error(Tensor input, Tensor target, Tensor weight) -> Tensor
  doc: The terms of mse_loss with weights.
  pointwise: WeightedSquaredError
  header: squared_error.h
  dtypes: floating
  internal: true

- schema: weighted_squared_error_sum(Tensor input, Tensor target, Tensor weight, float divisor) -> Tensor
  doc: The sum of weighted_squared_error over `divisor`, in float32 or float64.
  kernel: mse_loss
  uses: [weighted_squared_error]
  internal: true

- schema: weighted_squared_error_backward(Tensor grad_output, Tensor input, Tensor target, Tensor weight, float scale) -> Tensor
  doc: scale * grad_output times the derivative of weighted_squared_error by input.
  pointwise: WeightedSquaredErrorBackward
  header: squared_error.h
  dtypes: floating
  internal: true

- schema: soft_margin_loss(Tensor input, Tensor target, *, Reduction reduction=mean) -> Tensor
  doc: |
    Two-class logistic loss: the terms are log(1 + exp(-target * input)).

    `target` is usually 1 or -1, but may hold any real numbers, in any dtype, and may require a
    gradient. It broadcasts to the shape of `input`, whose dtype the result has. Nothing overflows on
    the way to a finite loss or gradient, and zero times infinity counts as zero.
  composite: soft_margin_loss
  uses: [soft_margin, soft_margin_sum, to]

- schema: soft_margin(Tensor input, Tensor target) -> Tensor
  doc: The terms of soft_margin_loss.
  pointwise: SoftMargin
  dtypes: floating
  internal: true

- schema: soft_margin_sum(Tensor input, Tensor target, float divisor) -> Tensor
  doc: The sum of soft_margin over `divisor`, in float32 or float64.
  kernel: soft_margin_loss
  uses: [soft_margin]
  internal: true

- schema: soft_margin_backward(Tensor grad_output, Tensor input, Tensor target, float scale) -> Tensor
  doc: scale * grad_output times the derivative of soft_margin by input.
  pointwise: SoftMarginBackward
  dtypes: floating
  internal: true

- schema: soft_margin_curvature(Tensor outer, Tensor grad_output, Tensor input, Tensor target, float scale) -> Tensor
  doc: outer times the derivative of soft_margin_backward by input.
  pointwise: SoftMarginCurvature
  header: soft_margin.h
  dtypes: floating
  internal: true

- schema: soft_margin_mixed(Tensor outer, Tensor grad_output, Tensor input, Tensor target, float scale) -> Tensor
  doc: outer times the derivative of soft_margin_backward by target.
  pointwise: SoftMarginMixed
  header: soft_margin.h
  dtypes: floating
  internal: true

- schema: soft_margin_third(Tensor input, Tensor target) -> Tensor
  doc: The derivative of soft_margin by input twice and by target once.
  composite: soft_margin_loss
  uses: [mul, neg, sigmoid, sub, tanh]
  internal: true
