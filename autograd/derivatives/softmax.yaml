softmax:
  input: softmax_backward(grad, result, dim)
safe_softmax:
  input: softmax_backward(grad, result, dim)
softmax_backward:
  grad_output: softmax_backward(grad, output, dim)
  output: grad * (grad_output - sum(grad_output * output, dim, true)) - grad_output * sum(grad * output, dim, true)

log_softmax:
  input: log_softmax_backward(grad, result, dim)
log_softmax_backward:
  grad_output: grad - sum(grad * exp(output), dim, true)
  output: grad * exp(output) * -sum(grad_output, dim, true)

nll_loss:
  input: nll_loss_backward(grad, input.sizes(), target, weight, ignore_index, reduction)
  target: none
  weight: class_weight_backward(grad, input, target, weight, result, ignore_index, reduction, 0, false)
nll_loss_backward:
  composite: nll_loss_gradient(grad_output, size, target, weight, ignore_index, reduction)

cross_entropy:
  input: cross_entropy_backward(grad, input, target, weight, ignore_index, reduction, label_smoothing, false)
  target: cross_entropy_backward(grad, input, target, weight, ignore_index, reduction, label_smoothing, true)
  weight: class_weight_backward(grad, input, target, weight, result, ignore_index, reduction, label_smoothing, true)
cross_entropy_backward:
  composite: cross_entropy_gradient(grad_output, input, target, weight, ignore_index, reduction, label_smoothing, by_target)
