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
mv:
  input:
    value: matmul_input_backward(grad, vec, input.sizes(), input.strides(), 1)
    accumulate: add_matmul_input_backward_(buffer, grad, vec, 1)
  vec:
    value: matmul_other_backward(grad, input, vec.sizes(), vec.strides(), 1)
    accumulate: add_matmul_other_backward_(buffer, grad, input, 1)
dot:
  input: grad * tensor
  tensor: grad * input
outer:
  input: mv(grad, to(vec2, grad.dtype()))
  vec2: mv(t(grad), to(input, grad.dtype()))
addmm:
  input: "beta == 1 ? grad : grad * beta"
  mat1:
    value: matmul_input_backward(grad, mat2, mat1.sizes(), mat1.strides(), alpha)
    accumulate: add_matmul_input_backward_(buffer, grad, mat2, alpha)
  mat2:
    value: matmul_other_backward(grad, mat1, mat2.sizes(), mat2.strides(), alpha)
    accumulate: add_matmul_other_backward_(buffer, grad, mat1, alpha)
baddbmm:
  input: "beta == 1 ? grad : grad * beta"
  batch1:
    value: matmul_input_backward(grad, batch2, batch1.sizes(), batch1.strides(), alpha)
    accumulate: add_matmul_input_backward_(buffer, grad, batch2, alpha)
  batch2:
    value: matmul_other_backward(grad, batch1, batch2.sizes(), batch2.strides(), alpha)
    accumulate: add_matmul_other_backward_(buffer, grad, batch1, alpha)
linear:
  input:
    value: matmul_input_backward(grad, t(weight), input.sizes(), input.strides(), 1)
    accumulate: add_matmul_input_backward_(buffer, grad, t(weight), 1)
  weight:
    value: linear_weight_backward(grad, input, weight.sizes(), weight.strides())
    accumulate: add_matmul_other_backward_(t(buffer), grad, input, 1)
  bias: "bias.dim() > grad.dim() ? unsqueeze(grad, 0) : grad"  # [1, n] beside a 1-D input
bilinear:
  input1: bilinear(grad, input2, permute(weight, {1, 0, 2}))
  input2: bilinear(grad, input1, permute(weight, {2, 0, 1}))
  weight: bilinear_weight_backward(grad, input1, input2)
  bias: grad
bilinear_weight_backward:
  grad_output: bilinear(input1, input2, grad)
  input1: bilinear(grad_output, input2, permute(grad, {1, 0, 2}))
  input2: bilinear(grad_output, input1, permute(grad, {2, 0, 1}))

# The gates of an LSTM are float32 beside 16-bit weights, so grad_output may be the wider argument.
matmul_input_backward:
  grad_output: matmul(grad, to(other, grad.dtype())) * alpha
  other: matmul_other_backward(grad_output, grad, other.sizes(), other.strides(), alpha)
matmul_other_backward:
  grad_output: matmul(input, grad) * alpha
  input: matmul_input_backward(grad_output, grad, input.sizes(), input.strides(), alpha)
linear_weight_backward:
  grad_output: linear(to(input, grad.dtype()), grad)
  input: matmul_input_backward(grad_output, t(grad), input.sizes(), input.strides(), 1)
