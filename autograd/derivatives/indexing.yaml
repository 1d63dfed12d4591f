gather:
  input:
    value: gather_backward(grad, input.sizes(), dim, index)
    accumulate: scatter_add_(buffer, dim, index, grad)
scatter_add:
  input: grad
  src: scatter_add_backward(grad, src.sizes(), dim, index)
gather_backward:
  grad_output: scatter_add_backward(grad, grad_output.sizes(), dim, index)
scatter_add_backward:
  grad_output: gather_backward(grad, grad_output.sizes(), dim, index)
