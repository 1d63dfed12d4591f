# sum(y * convolve(x, w)) is linear in each of x, w and y. The three operators are its three
# gradients, so the derivatives of each are the other two. A gradient is laid out like its argument.
convolve:
  node: ConvolutionBackward0
  input: >-
    convolve_transposed(grad, weight, Tensor(), input.sizes(), input.strides(), stride, padding,
    dilation, groups)
  weight: >-
    convolve_weight_backward(grad, input, weight.sizes(), weight.strides(), stride, padding,
    dilation, groups)
  bias: sum(flatten(grad, 2), {0, 2})
convolve_transposed:
  node: ConvolutionBackward0
  input: >-
    convolve(grad, weight, Tensor(), input.sizes(), input.strides(), stride, padding, dilation,
    groups)
  weight: >-
    convolve_weight_backward(input, grad, weight.sizes(), weight.strides(), stride, padding,
    dilation, groups)
  bias: sum(flatten(grad, 2), {0, 2})
convolve_weight_backward:
  grad_output: >-
    convolve(input, grad, Tensor(), grad_output.sizes(), grad_output.strides(), stride, padding,
    dilation, groups)
  input: >-
    convolve_transposed(grad_output, grad, Tensor(), input.sizes(), input.strides(), stride,
    padding, dilation, groups)
