# These terms are symmetric, so exchanging input and target gives the gradient of the target.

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
