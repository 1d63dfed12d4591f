# A gradient is summed over broadcast dimensions inside the product, and is laid out like its
# argument, so the gradient of t(weight) is a contiguous one of weight.
matmul:
  input:
    value: matmul_input_backward(grad, other, input.sizes(), input.strides(), 1)
    accumulate: add_matmul_input_backward_(buffer, grad, other, 1)
  other:
    value: matmul_other_backward(grad, input, other.sizes(), other.strides(), 1)
    accumulate: add_matmul_other_backward_(buffer, grad, input, 1)
mm:
  input:
    value: matmul_input_backward(grad, mat2, input.sizes(), input.strides(), 1)
    accumulate: add_matmul_input_backward_(buffer, grad, mat2, 1)
  mat2:
    value: matmul_other_backward(grad, input, mat2.sizes(), mat2.strides(), 1)
    accumulate: add_matmul_other_backward_(buffer, grad, input, 1)
bmm:
  input:
    value: matmul_input_backward(grad, mat2, input.sizes(), input.strides(), 1)
    accumulate: add_matmul_input_backward_(buffer, grad, mat2, 1)
  mat2:
    value: matmul_other_backward(grad, input, mat2.sizes(), mat2.strides(), 1)
    accumulate: add_matmul_other_backward_(buffer, grad, input, 1)
addmm:
  input: "beta == 1 ? grad : grad * beta"
  mat1:
    value: matmul_input_backward(grad, mat2, mat1.sizes(), mat1.strides(), alpha)
    accumulate: add_matmul_input_backward_(buffer, grad, mat2, alpha)
  mat2:
    value: matmul_other_backward(grad, mat1, mat2.sizes(), mat2.strides(), alpha)
    accumulate: add_matmul_other_backward_(buffer, grad, mat1, alpha)
linear:
  input:
    value: matmul_input_backward(grad, t(weight), input.sizes(), input.strides(), 1)
    accumulate: add_matmul_input_backward_(buffer, grad, t(weight), 1)
  weight:
    value: linear_weight_backward(grad, input, weight.sizes(), weight.strides())
    accumulate: add_matmul_other_backward_(t(buffer), grad, input, 1)
  bias: "bias.dim() > grad.dim() ? unsqueeze(grad, 0) : grad"  # [1, n] beside a 1-D input
matmul_input_backward:
  grad_output: matmul(grad, other) * alpha
  other: matmul_other_backward(grad_output, grad, other.sizes(), other.strides(), alpha)
matmul_other_backward:
  grad_output: matmul(input, grad) * alpha
  input: matmul_input_backward(grad_output, grad, input.sizes(), input.strides(), alpha)
linear_weight_backward:
  grad_output: linear(input, grad)
  input: matmul_input_backward(grad_output, t(grad), input.sizes(), input.strides(), 1)
