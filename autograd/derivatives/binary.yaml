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

remainder:
  input: grad
  other: remainder_backward(grad, input, other, false)
fmod:
  input: grad
  other: remainder_backward(grad, input, other, true)
remainder_backward:
  grad_output: remainder_backward(grad, input, other, truncates)
  input, other: none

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

atan2:
  input: atan2_backward(grad, input, other, 1)
  other: atan2_backward(grad, other, input, -1)
atan2_backward:
  # With u = x / (x^2 + y^2) and v = y / (x^2 + y^2), du/dy = -2uv and du/dx = v^2 - u^2.
  grad_output: atan2_backward(grad, input, other, factor)
  input: atan2_backward(grad * result, other, input, -2)
  other: >
    atan2_backward(grad * atan2_backward(grad_output, other, input, factor), other, input, 1)
    - atan2_backward(grad * result, input, other, 1)

xlogy:
  input: xlogy_input_backward(grad, input, other)
  other: xlogy_other_backward(grad, input, other)
xlogy_input_backward:
  grad_output: xlogy_input_backward(grad, input, other)
  input: none
  other: where(logical_and(eq(input, 0), le(other, 0)), 0, xlogy_other_backward(grad, grad_output, other))
xlogy_other_backward:
  grad_output: xlogy_other_backward(grad, input, other)
  input: xlogy_other_backward(grad, grad_output, other)
  other: xlogy_other_backward(-grad, result, other)

# Where these are linear in an argument, they are their own gradients, with zeros for the other
# terms. That keeps their care for overflow and for weights of zero.
lerp:
  input: lerp(grad, wrap_number(0), weight)
  end: lerp(wrap_number(0), grad, weight)
  weight: lerp_backward(grad, input, end)
lerp_backward:
  grad_output: lerp_backward(grad, input, end)
  input: -grad * grad_output
  end: grad * grad_output
addcmul:
  input: grad
  tensor1: "addcmul(wrap_number(0), grad, tensor2, {.value = value})"
  tensor2: "addcmul(wrap_number(0), grad, tensor1, {.value = value})"
addcdiv:
  input: grad
  tensor1: "addcdiv(wrap_number(0), grad, tensor2, {.value = value})"
  tensor2: addcdiv_backward(grad, tensor1, tensor2, value)
addcdiv_backward:
  grad_output: addcdiv_backward(grad, tensor1, tensor2, value)
  tensor1: addcdiv_backward(grad, grad_output, tensor2, value)
  tensor2: >
    value == 0 ? zeros_like(grad) : addcdiv(wrap_number(0), grad * result, tensor2, {.value = -2})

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
masked_fill:
  input: masked_fill(grad, mask, 0)
  value: where(mask, grad, 0)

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
