abs:
  input: grad * sign(input)
neg:
  input: -grad
sign:
  input: zeros_like(grad)
floor:
  input: zeros_like(grad)
ceil:
  input: zeros_like(grad)
trunc:
  input: zeros_like(grad)
round_whole:
  node: RoundBackward0
  input: zeros_like(grad)
round:
  node: RoundBackward1
  input: zeros_like(grad)
nan_to_num:
  input: where(isfinite(input), grad, 0)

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
expm1:
  # Not result + 1, which cancels for negative inputs.
  input: grad * exp(input)
log:
  input: grad / input
log1p:
  input: grad / (input + 1)
log2:
  input: grad / (input * std::numbers::ln2)

sin:
  input: grad * cos(input)
cos:
  input: -grad * sin(input)
tan:
  # grad + grad * result^2, in two passes and without a square that may overflow.
  input: grad - reciprocal_backward(grad, result)

asin:
  input: asin_backward(grad, input)
acos:
  input: -asin_backward(grad, input)
asin_backward:
  grad_output: asin_backward(grad, input)
  input: asin_backward(asin_backward(grad * result * input, input), input)

atan:
  input: atan_backward(grad, input)
atan_backward:
  grad_output: atan_backward(grad, input)
  # nan_to_num keeps inf / inf out of x / (1 + x^2).
  input: grad * result * (-2 * atan_backward(nan_to_num(input), input))

sinh:
  input: grad * cosh(input)
cosh:
  input: grad * sinh(input)
tanh:
  input: tanh_backward(grad, result)
tanh_backward:
  grad_output: tanh_backward(grad, output)
  output: -square_backward(grad * grad_output, output)

erf:
  input: erf_backward(grad, input)
erfc:
  input: -erf_backward(grad, input)
erf_backward:
  grad_output: erf_backward(grad, input)
  # Beyond 28 the result is zero in every dtype, and the clamp keeps 0 * inf out of the product.
  input: -square_backward(grad * result, clamp(input, -28, 28))
