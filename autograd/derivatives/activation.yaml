relu:
  input: relu_backward(grad, result)
relu_backward:
  grad_output: relu_backward(grad, output)
  output: zeros_like(grad)

sigmoid:
  input: sigmoid_backward(grad, result)
sigmoid_backward:
  grad_output: sigmoid_backward(grad, output)
  output: grad * grad_output * (1 - 2 * output)

gelu:
  input: gelu_backward(grad, input, approximate)
gelu_backward:
  grad_output: gelu_backward(grad, input, approximate)
  input: gelu_curvature(input, approximate) * grad_output * grad
