sum:
  input: expand_reduced(grad, input.sizes(), dim, keepdim)
mean:
  input: mean_backward(grad, input.sizes(), dim, keepdim)
expand_reduced:
  input: sum(grad, dim, keepdim)
