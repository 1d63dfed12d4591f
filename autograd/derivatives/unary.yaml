abs:
  input: grad * sign(input)
neg:
  input: -grad
sign:
  input: zeros_like(grad)
floor:
  input: zeros_like(grad)

square:
  input: square_backward(grad, input)
square_backward:
  grad_output: square_backward(grad, input)
  input: square_backward(grad, grad_output)

reciprocal:
  input: reciprocal_backward(grad, result)
reciprocal_backward:
  grad_output: reciprocal_backward(grad, output)
  output: -square_backward(grad * grad_output, output)

sqrt:
  input: grad / (2 * result)
rsqrt:
  input: rsqrt_backward(grad, result)
rsqrt_backward:
  grad_output: rsqrt_backward(grad, output)
  output: 1.5 * reciprocal_backward(grad * grad_output, output)

exp:
  input: grad * result
log:
  input: grad / input
log1p:
  input: grad / (input + 1)

sin:
  input: grad * cos(input)
cos:
  input: -grad * sin(input)

tanh:
  input: tanh_backward(grad, result)
tanh_backward:
  grad_output: tanh_backward(grad, output)
  output: -square_backward(grad * grad_output, output)

erf:
  input: erf_backward(grad, input)
erf_backward:
  grad_output: erf_backward(grad, input)
  # Beyond 28 the result is zero in every dtype, and the clamp keeps 0 * inf out of the product.
  input: -square_backward(grad * result, clamp(input, -28, 28))
