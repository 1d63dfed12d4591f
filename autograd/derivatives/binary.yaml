add:
  input: grad
  other: "alpha == 1 ? grad : grad * alpha"
sub:
  input: grad
  other: grad * -alpha.to<double>()
mul:
  input: grad * other
  other: grad * input

true_divide:
  node: DivBackward0
  input: grad / other
  # Not -grad * input / other^2, whose square overflows first.
  other: -grad * (input / other / other)
trunc_divide:
  node: DivBackward2
  input: zeros_like(grad)
  other: zeros_like(grad)
floor_quotient:
  node: DivBackward2
  input: zeros_like(grad)
  other: zeros_like(grad)

pow:
  node: PowBackward1
  # x^0 is constant, and so is 0^y for y >= 0.
  input: where(eq(exponent, 0), 0, grad * (exponent * pow(input, to(exponent, grad.dtype()) - 1)))
  exponent: grad * where(logical_and(eq(input, 0), ge(exponent, 0)), 0, result * log(to(input, grad.dtype())))
pow_number:
  node: PowBackward0
  input: pow_number_backward(grad, input, exponent)
pow_number_backward:
  grad_output: pow_number_backward(grad, input, exponent)
  input: "exponent == 0 ? zeros_like(grad) : pow_number_backward(grad * grad_output * exponent, input, exponent - 1)"

maximum:
  input: maximum_backward(grad, input, other)
  other: maximum_backward(grad, other, input)
minimum:
  input: maximum_backward(grad, other, input)
  other: maximum_backward(grad, input, other)
maximum_backward:
  grad_output: maximum_backward(grad, input, other)
  input, other: none

where:
  input: where(condition, grad, 0)
  other: where(condition, 0, grad)

clamp_min:
  node: ClampBackward0
  input: "is_number(min) ? keep_greater(grad, input, min) : maximum_backward(grad, input, min)"
  min: maximum_backward(grad, min, input)
clamp_max:
  node: ClampBackward0
  input: "is_number(max) ? keep_greater(grad, max, input) : maximum_backward(grad, max, input)"
  max: maximum_backward(grad, input, max)
clamp_between:
  node: ClampBackward0
  input: >
    is_number(min) && is_number(max) ? keep_between(grad, input, min, max)
    : clamp_backward(grad, input, min, max, false, false)
  min: clamp_backward(grad, input, min, max, true, false)
  max: clamp_backward(grad, input, min, max, false, true)
keep_greater:
  grad_output: keep_greater(grad, input, other)
  input, other: none
keep_between:
  grad_output: keep_between(grad, input, min, max)
  input, min, max: none
clamp_backward:
  grad_output: clamp_backward(grad, input, min, max, of_min, of_max)
  input, min, max: none
