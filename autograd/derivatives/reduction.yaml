sum:
  input: expand_reduced(grad, input.sizes(), dim, keepdim)
mean:
  input: mean_backward(grad, input.sizes(), dim, keepdim)
expand_reduced:
  input: sum(grad, dim, keepdim)

amax:
  input: ties_backward(grad, input, result, dim, false)
amin:
  input: ties_backward(grad, input, result, dim, false)
max:
  node: MaxBackward1
  input: ties_backward(grad, input, result, {}, true)
max.dim:
  node: MaxBackward0
  input: located_backward(grad_values, input.sizes(), dim, indices)
min:
  node: MinBackward1
  input: ties_backward(grad, input, result, {}, true)
min.dim:
  node: MinBackward0
  input: located_backward(grad_values, input.sizes(), dim, indices)

var:
  input: var_backward(grad, input, dim, correction)
std:
  input: std_backward(grad, input, result, dim, correction)
mean_deviation:
  input: mean_backward(grad, input.sizes(), dim, true)
  pivot: none
scaled_ratio:
  input: grad / divisor * scale
  pivot: none
  offset: -(grad / divisor * scale)
  divisor: -(scaled_ratio(input, pivot, offset, divisor, scale) / divisor * grad)
  scale: scaled_ratio(input, pivot, offset, divisor, grad)

logsumexp:
  input: logsumexp_backward(grad, input, result, dim)
sum_of_exps:
  input: scaled_exp(input, shift, grad)
  shift: none
scaled_exp:
  input: scaled_exp(input, shift, grad * scale)
  shift: none
  scale: scaled_exp(input, shift, grad)

vector_norm:
  node: LinalgVectorNormBackward0
  x: vector_norm_backward(grad, x, result, ord, dim)
scaled_power:
  input: scaled_power(input, divisor, grad * (exponent * scale / divisor), exponent - 1, !odd)
  divisor: scaled_power(input, divisor, grad * (-exponent * scale / divisor), exponent, odd)
  scale: scaled_power(input, divisor, grad, exponent, odd)

prod:
  input: prod_backward(grad, input, result, {})
prod.dim:
  input: prod_backward(grad, input, result, dim)
