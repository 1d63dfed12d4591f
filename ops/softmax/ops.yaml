- schema: softmax(Tensor input, int dim, *, DType? dtype=None) -> Tensor
  doc: |
    exp(input) / sum(exp(input)) along `dim`, without overflow on the way.

    The elements are first converted to `dtype`, which defaults to the input's and must be floating
    point. The result is contiguous. An element of -inf gets 0, and a single inf gets 1. A line with
    a NaN, with several inf or with nothing but -inf gives NaN.
  kernel: softmax_lines
  forms: [out]
  shorthand: [dtype]

- schema: log_softmax(Tensor input, int dim, *, DType? dtype=None) -> Tensor
  doc: The logarithm of `softmax`, which stays accurate where that would underflow.
  kernel: softmax_lines
  forms: [out]
  shorthand: [dtype]

- schema: safe_softmax(Tensor input, int dim) -> Tensor
  doc: "`softmax`, except that a line with nothing but -inf gives zeros, and gets a gradient of zero."
  kernel: softmax_lines
  internal: true

- schema: softmax_backward(Tensor grad_output, Tensor output, int dim) -> Tensor
  doc: The gradient of `softmax`. Where `output` is zero, so is this, and `grad_output` is not used.
  kernel: softmax_lines
  internal: true

- schema: log_softmax_backward(Tensor grad_output, Tensor output, int dim) -> Tensor
  doc: The gradient of `log_softmax`.
  kernel: softmax_lines
  internal: true

- schema: nll_loss(Tensor input, Tensor target, *, Tensor? weight=None, int ignore_index=-100, Reduction reduction=mean) -> Tensor
  doc: |
    Negative log-likelihood: the term of a sample with label c is -weight[c] * input[c].

    `input` holds log-probabilities, with shape [C] or [N, C, ...]. `target` has that shape without
    C, and is int64, int32 or uint8. Each label is in [0, C), or is `ignore_index`, which gives a
    term of zero. `weight` has shape [C] and the dtype of `input`.

    `mean` divides by the sum of the weights of the labels that are not ignored, and is NaN if there
    are none. A term with weight zero is zero, even if its score is not finite.
  kernel: nll_loss
  shorthand: [weight]

- schema: nll_loss_backward(Tensor grad_output, int[] size, Tensor target, Tensor? weight, int ignore_index, Reduction reduction) -> Tensor
  doc: The gradient of `nll_loss` for an input of `size`.
  kernel: nll_loss
  internal: true

- schema: nll_loss_gradient(Tensor grad_output, int[] size, Tensor target, Tensor? weight, int ignore_index, Reduction reduction) -> Tensor
  doc: "`nll_loss_backward` in plain operators."
  composite: class_gradients
  uses: &plain [add, arange, div, eq, log_softmax, mul, ne, neg, reshape, softmax, sub, sum, to, weighted_curvature, where]
  internal: true

- schema: cross_entropy(Tensor input, Tensor target, *, Tensor? weight=None, int ignore_index=-100, Reduction reduction=mean, float label_smoothing=0.0) -> Tensor
  doc: |
    The term of a sample is the sum over its classes of -weight * p * log_softmax(input).

    `input` holds logits, with shape [C] or [N, C, ...], and `weight` has shape [C]. `target` gives p:

    - Labels, as in `nll_loss`, stand for a p of 1 in one class. `mean` divides by the sum of their
      weights.
    - A floating-point `target` with the shape of `input` is p itself, and may require a gradient.
      `mean` divides by the number of samples, and `ignore_index` must be negative. The dtypes of
      the three tensors are promoted.

    `label_smoothing` is a number s in [0, 1] that replaces p by (1 - s) * p + s / C. A class whose
    weight or p is zero adds zero, even for a logit of -inf. An ignored sample has a term and a
    gradient of zero, whatever its logits.
  kernel: cross_entropy
  shorthand: [weight]

- schema: cross_entropy_backward(Tensor grad_output, Tensor input, Tensor target, Tensor? weight, int ignore_index, Reduction reduction, float label_smoothing, bool by_target) -> Tensor
  doc: The gradient of `cross_entropy` by `input`, or by a `target` of probabilities.
  kernel: cross_entropy
  internal: true

- schema: cross_entropy_gradient(Tensor grad_output, Tensor input, Tensor target, Tensor? weight, int ignore_index, Reduction reduction, float label_smoothing, bool by_target) -> Tensor
  doc: "`cross_entropy_backward` in plain operators."
  composite: class_gradients
  uses: *plain
  internal: true

- schema: class_weight_backward(Tensor grad_output, Tensor input, Tensor target, Tensor weight, Tensor output, int ignore_index, Reduction reduction, float label_smoothing, bool logits) -> Tensor
  doc: The gradient by `weight` of `cross_entropy` if `logits`, and otherwise of `nll_loss`.
  composite: class_gradients
  uses: *plain
  internal: true
