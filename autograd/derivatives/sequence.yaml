cumsum:
  input: reverse_cumsum(grad, dim)
reverse_cumsum:
  input: cumsum(grad, dim)

sort:
  input: gather_backward(grad_values, input.sizes(), dim, indices)
topk:
  input: gather_backward(grad_values, input.sizes(), dim, indices)
