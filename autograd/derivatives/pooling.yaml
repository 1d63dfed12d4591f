# Only a call that is recorded looks for indices.
max_pool:
  composite: >-
    max_pool_located(input, axes, kernel_size, stride, padding, dilation, ceil_mode, true).values
max_pool_located:
  node: MaxPoolBackward0
  input: >-
    max_pool_backward(grad_values, indices, input.sizes(), input.strides(), axes, kernel_size,
    stride, padding, dilation, ceil_mode)

# Each of these pairs is a linear map and its adjoint.
max_pool_backward:
  grad_output: max_pool_pick(grad, indices, axes, kernel_size, stride, padding, dilation, ceil_mode)
  indices: none
max_pool_pick:
  input: >-
    max_pool_backward(grad, indices, input.sizes(), input.strides(), axes, kernel_size, stride,
    padding, dilation, ceil_mode)
  indices: none

avg_pool:
  input: >-
    avg_pool_backward(grad, input.sizes(), input.strides(), axes, kernel_size, stride, padding,
    ceil_mode, count_include_pad, divisor_override)
avg_pool_backward:
  grad_output: >-
    avg_pool(grad, axes, kernel_size, stride, padding, ceil_mode, count_include_pad,
    divisor_override)
