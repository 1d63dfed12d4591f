relu:
  input: relu_backward(grad, result)
relu_backward:
  grad_output: relu_backward(grad, output)
  output: zeros_like(grad)

leaky_relu:
  input: scale_by_sign(grad, input, wrap_number(1), wrap_number(negative_slope))
prelu_broadcast:
  node: PreluKernelBackward0
  input: scale_by_sign(grad, input, wrap_number(1), weight)
  weight: scale_by_sign(grad, input, wrap_number(0), input)
scale_by_sign:
  value: scale_by_sign(grad, input, if_positive, otherwise)
  input: zeros_like(grad)
  if_positive: scale_by_sign(grad, input, value, wrap_number(0))
  otherwise: scale_by_sign(grad, input, wrap_number(0), value)

elu:
  input: elu_backward(grad, input, alpha)
elu_backward:
  grad_output: elu_backward(grad, input, alpha)
  input: where(ge(input, 0), 0, grad * result)

hardswish:
  input: hardswish_backward(grad, input)
hardswish_backward:
  grad_output: hardswish_backward(grad, input)
  input: keep_between(grad / 3 * grad_output, input, wrap_number(-3), wrap_number(3))

sigmoid:
  input: sigmoid_backward(grad, result)
sigmoid_backward:
  grad_output: sigmoid_backward(grad, output)
  output: grad * grad_output * (1 - 2 * output)

logsigmoid:
  node: LogSigmoidBackward0
  # This is softplus with a beta of -1 and no threshold.
  input: softplus_backward(grad, input, -1, std::numeric_limits<double>::infinity())
softplus:
  input: softplus_backward(grad, input, beta, threshold)
softplus_backward:
  grad_output: softplus_backward(grad, input, beta, threshold)
  input: where(ge(input * beta, threshold), 0, grad * (result * sigmoid(input * -beta)) * beta)

silu:
  input: silu_backward(grad, input)
silu_backward:
  grad_output: silu_backward(grad, input)
  # Beyond 800 the first factor is zero in every dtype, and the clamp keeps 0 * inf out.
  input: >
    sigmoid(input) * sigmoid(-input) * (2 + clamp(input, -800, 800) * (1 - 2 * sigmoid(input)))
    * grad_output * grad

glu:
  input: glu_backward(grad, input, dim)
glu_backward:
  composite: >
    cat({glu_gate(grad_output, slice(input, dim, {.start = grad_output.size(dim)})),
    glu_gate_backward(grad_output, slice(input, dim, {.end = grad_output.size(dim)}),
    slice(input, dim, {.start = grad_output.size(dim)}))}, dim)
glu_gate:
  value: glu_gate(grad, logit)
  logit: glu_gate_backward(grad, value, logit)
glu_gate_backward:
  grad_output: glu_gate_backward(grad, value, logit)
  value: glu_gate_backward(grad, grad_output, logit)
  logit: grad * result * (1 - 2 * sigmoid(logit))

gelu:
  input: gelu_backward(grad, input, approximate)
gelu_backward:
  grad_output: gelu_backward(grad, input, approximate)
  input: gelu_curvature(input, approximate) * grad_output * grad
