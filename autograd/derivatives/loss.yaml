# squared_error, soft_margin and huber are symmetric, so exchanging input and target gives the
# gradient of the target. Terms are linear in a weight, so putting a gradient in its place gives the
# gradient of the weight.

squared_error:
  node: MseLossBackward0
  input: squared_error_backward(grad, input, target, 1)
  target: squared_error_backward(grad, target, input, 1)
squared_error_sum:
  node: MseLossBackward0
  input: squared_error_backward(grad, input, target, 1 / divisor)
  target: squared_error_backward(grad, target, input, 1 / divisor)
squared_error_backward:
  grad_output: squared_error_backward(grad, input, target, scale)
  input: grad * (2 * scale) * grad_output
  target: grad * (-2 * scale) * grad_output

weighted_squared_error:
  node: MseLossBackward1
  input: weighted_squared_error_backward(grad, input, target, weight, 1)
  target: weighted_squared_error_backward(grad, target, input, weight, 1)
  weight: weighted_squared_error(input, target, grad)
weighted_squared_error_sum:
  node: MseLossBackward1
  input: weighted_squared_error_backward(grad, input, target, weight, 1 / divisor)
  target: weighted_squared_error_backward(grad, target, input, weight, 1 / divisor)
  weight: weighted_squared_error(input, target, grad / divisor)
weighted_squared_error_backward:
  grad_output: weighted_squared_error_backward(grad, input, target, weight, scale)
  input: grad * weight * (2 * scale) * grad_output
  target: grad * weight * (-2 * scale) * grad_output
  weight: weighted_squared_error_backward(grad, input, target, grad_output, scale)

soft_margin:
  node: SoftMarginLossBackward0
  input: soft_margin_backward(grad, input, target, 1)
  target: soft_margin_backward(grad, target, input, 1)
soft_margin_sum:
  node: SoftMarginLossBackward0
  input: soft_margin_backward(grad, input, target, 1 / divisor)
  target: soft_margin_backward(grad, target, input, 1 / divisor)
soft_margin_backward:
  grad_output: soft_margin_backward(grad, input, target, scale)
  input: soft_margin_curvature(grad, grad_output, input, target, scale)
  target: soft_margin_mixed(grad, grad_output, input, target, scale)

soft_margin_curvature:
  outer: soft_margin_curvature(grad, grad_output, input, target, scale)
  grad_output: soft_margin_curvature(outer, grad, input, target, scale)
  input: soft_margin_curvature(grad * outer, grad_output, input, target, -scale) * target * tanh(input * target * 0.5)
  target: grad * outer * (grad_output * scale) * soft_margin_third(input, target)
soft_margin_mixed:
  outer: soft_margin_mixed(grad, grad_output, input, target, scale)
  grad_output: soft_margin_mixed(outer, grad, input, target, scale)
  input: grad * outer * (grad_output * scale) * soft_margin_third(input, target)
  target: grad * outer * (grad_output * scale) * soft_margin_third(target, input)

# `divisor` is a count. Where it is zero there are no terms, and 0 / 0 must stay out of the graph.
huber:
  node: HuberLossBackward0
  input: huber_backward(grad, input, target, weight, delta, unit_slope)
  target: huber_backward(grad, target, input, weight, delta, unit_slope)
  weight: huber(input, target, grad, delta, unit_slope)
huber_sum:
  node: HuberLossBackward0
  input: huber_backward(grad / std::max(divisor, 1.0), input, target, weight, delta, unit_slope)
  target: huber_backward(grad / std::max(divisor, 1.0), target, input, weight, delta, unit_slope)
  weight: huber(input, target, grad / std::max(divisor, 1.0), delta, unit_slope)
huber_backward:
  grad_output: huber_backward(grad, input, target, weight, delta, unit_slope)
  input: weighted_curvature(grad, grad_output, weight, huber_curvature(input, target, delta, unit_slope))
  target: -weighted_curvature(grad, grad_output, weight, huber_curvature(input, target, delta, unit_slope))
  weight: huber_backward(grad, input, target, grad_output, delta, unit_slope)

poisson_nll:
  node: PoissonNllLossBackward0
  input: poisson_nll_backward(grad, input, target, log_input, full, eps, false)
  target: poisson_nll_backward(grad, input, target, log_input, full, eps, true)
poisson_nll_sum:
  node: PoissonNllLossBackward0
  input: poisson_nll_backward(grad / std::max(divisor, 1.0), input, target, log_input, full, eps, false)
  target: poisson_nll_backward(grad / std::max(divisor, 1.0), input, target, log_input, full, eps, true)
poisson_nll_backward:
  grad_output: poisson_nll_backward(grad, input, target, log_input, full, eps, by_target)
  input: >
    weighted_curvature(grad, grad_output, wrap_number(1),
    poisson_nll_curvature(input, target, log_input, full, eps, by_target, false))
  target: >
    weighted_curvature(grad, grad_output, wrap_number(1),
    poisson_nll_curvature(input, target, log_input, full, eps, by_target, true))

# A target of 1 leaves just the part that pos_weight multiplies. The terms are linear in the target.
bernoulli_nll:
  node: BinaryCrossEntropyBackward0
  input: bernoulli_nll_backward(grad, input, target, weight, pos_weight, logits, false)
  target: bernoulli_nll_backward(grad, input, target, weight, pos_weight, logits, true)
  weight: bernoulli_nll(input, target, grad, pos_weight, logits)
  pos_weight: bernoulli_nll(input, wrap_number(1), grad * weight, target, logits)
bernoulli_nll_sum:
  node: BinaryCrossEntropyBackward0
  input: bernoulli_nll_backward(grad / std::max(divisor, 1.0), input, target, weight, pos_weight, logits, false)
  target: bernoulli_nll_backward(grad / std::max(divisor, 1.0), input, target, weight, pos_weight, logits, true)
  weight: bernoulli_nll(input, target, grad / std::max(divisor, 1.0), pos_weight, logits)
  pos_weight: bernoulli_nll(input, wrap_number(1), grad / std::max(divisor, 1.0) * weight, target, logits)
bernoulli_nll_backward:
  grad_output: bernoulli_nll_backward(grad, input, target, weight, pos_weight, logits, by_target)
  input: >
    weighted_curvature(grad, grad_output, weight,
    bernoulli_nll_curvature(input, target, pos_weight, logits, by_target))
  target: >
    by_target ? zeros_like(grad) : weighted_curvature(grad, grad_output, weight,
    bernoulli_nll_curvature(input, target, pos_weight, logits, true))
  weight: bernoulli_nll_backward(grad, input, target, grad_output, pos_weight, logits, by_target)
  pos_weight: >
    by_target ? bernoulli_nll(input, wrap_number(1), grad_output * weight, grad, logits)
    : bernoulli_nll_backward(grad, input, wrap_number(1), grad_output * weight, target, logits, false)

# The terms are linear in the input.
relative_entropy:
  node: KlDivBackward0
  input: relative_entropy_backward(grad, input, target, log_target, false)
  target: relative_entropy_backward(grad, input, target, log_target, true)
relative_entropy_sum:
  node: KlDivBackward0
  input: relative_entropy_backward(grad / std::max(divisor, 1.0), input, target, log_target, false)
  target: relative_entropy_backward(grad / std::max(divisor, 1.0), input, target, log_target, true)
relative_entropy_backward:
  grad_output: relative_entropy_backward(grad, input, target, log_target, by_target)
  input: >
    !by_target ? zeros_like(grad) : weighted_curvature(grad, grad_output, wrap_number(1),
    relative_entropy_curvature(input, target, log_target, true))
  target: >
    weighted_curvature(grad, grad_output, wrap_number(1),
    relative_entropy_curvature(input, target, log_target, !by_target))

weighted_curvature:
  outer: weighted_curvature(grad, grad_output, weight, curvature)
  grad_output: weighted_curvature(outer, grad, weight, curvature)
  weight: weighted_curvature(outer, grad_output, grad, curvature)
  curvature: weighted_curvature(outer, grad_output, weight, grad)
