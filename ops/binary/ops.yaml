# Pointwise operators of several arguments, which broadcast and promote, and the comparisons of whole
# tensors.

- schema: add(Tensor|Scalar input, Tensor|Scalar other, *, Scalar alpha=1) -> Tensor
  doc: input + alpha * other. For bools, the logical or.
  pointwise: Add
  symbol: "+"

- schema: sub(Tensor|Scalar input, Tensor|Scalar other, *, Scalar alpha=1) -> Tensor
  doc: input - alpha * other. Neither may be bool.
  pointwise: Sub
  dtypes: numeric
  check: checks
  symbol: "-"

- schema: mul(Tensor|Scalar input, Tensor|Scalar other) -> Tensor
  doc: input * other. For bools, the logical and.
  pointwise: Mul
  symbol: "*"

- enum: RoundingMode
  doc: How div rounds its quotient to an integer. Toward zero, as in C++, or down, as in Python.
  values: [trunc, floor]

- schema: div(Tensor|Scalar input, Tensor|Scalar other, *, RoundingMode? rounding_mode=None) -> Tensor
  doc: >
    input / other, correctly rounded. Integers give float32, unless there is a rounding_mode; then
    they stay integers, and dividing by zero throws.
  redirect:
    rounding_mode == RoundingMode::kTrunc: trunc_divide(input, other)
    rounding_mode == RoundingMode::kFloor: floor_quotient(input, other)
  composite: true_divide(input, other)
  forms: [inplace, out]
  symbol: "/"

- schema: true_divide(Tensor input, Tensor other) -> Tensor
  pointwise: TrueDivide
  header: div.h
  dtypes: to_floating
  forms: [inplace, out]
  internal: true

- schema: trunc_divide(Tensor input, Tensor other) -> Tensor
  pointwise: TruncDivide
  header: div.h
  dtypes: numeric
  check: checks
  forms: [inplace, out]
  internal: true

- schema: floor_quotient(Tensor input, Tensor other) -> Tensor
  pointwise: FloorDivide
  header: div.h
  dtypes: numeric
  check: checks
  forms: [inplace, out]
  internal: true

- schema: floor_divide(Tensor|Scalar input, Tensor|Scalar other) -> Tensor
  doc: >
    The floor of the exact quotient, as Python's //. The same as div with the rounding_mode floor.
    The gradient is zero, and an integer division by zero throws.
  composite: floor_quotient(input, other)
  forms: [inplace, out]

- schema: remainder(Tensor|Scalar input, Tensor|Scalar other) -> Tensor
  doc: >
    What floor_divide leaves over, with the sign of other, as Python's %. It is correctly rounded,
    however large the quotient. A divisor of zero gives NaN for floats, and throws for integers.
  pointwise: Remainder
  dtypes: numeric
  check: checks

- schema: fmod(Tensor input, Tensor|Scalar other) -> Tensor
  doc: >
    What a division that truncates leaves over, with the sign of input, as C's fmod and %. It is
    exact, however large the quotient. A divisor of zero gives NaN for floats, and throws for integers.
  pointwise: Fmod
  header: remainder.h
  dtypes: numeric
  check: checks

- schema: remainder_backward(Tensor grad_output, Tensor input, Tensor other, bool truncates) -> Tensor
  pointwise: RemainderBackward
  dtypes: floating
  internal: true

- schema: pow(Tensor|Scalar input, Tensor|Scalar exponent) -> Tensor
  doc: >
    input to the power of exponent. An integer tensor takes no negative integer as a number; in a
    tensor of exponents, one gives the quotient truncated toward zero.
  redirect:
    input.is_floating_point() && is_number(exponent): pow_number(input, exponent.item<double>())
  pointwise: Pow
  dtypes: numeric
  check: checks

- schema: pow_number(Tensor input, float exponent) -> Tensor
  pointwise: PowNumber
  header: pow.h
  dtypes: floating
  forms: [inplace, out]
  internal: true

- schema: pow_number_backward(Tensor grad_output, Tensor input, float exponent) -> Tensor
  pointwise: PowNumberBackward
  header: pow.h
  dtypes: floating
  internal: true

- schema: atan2(Tensor input, Tensor other) -> Tensor
  doc: >
    The angle in [-pi, pi] of the point with y = input and x = other. Zeros and infinities are as in
    C. The gradient is zero at the origin and at infinity.
  pointwise: Atan2
  dtypes: to_floating

- schema: atan2_backward(Tensor grad_output, Tensor input, Tensor other, float factor) -> Tensor
  pointwise: Atan2Backward
  dtypes: floating
  internal: true

- schema: xlogy(Tensor|Scalar input, Tensor|Scalar other) -> Tensor
  doc: >
    input * log(other), but zero where input is zero and other is not NaN. There the gradient of
    other is zero, and so is that of input if other is not positive.
  pointwise: Xlogy
  dtypes: to_floating

- schema: xlogy_input_backward(Tensor grad_output, Tensor input, Tensor other) -> Tensor
  pointwise: XlogyInputBackward
  header: xlogy.h
  dtypes: floating
  internal: true

- schema: xlogy_other_backward(Tensor grad_output, Tensor input, Tensor other) -> Tensor
  pointwise: XlogyOtherBackward
  header: xlogy.h
  dtypes: floating
  internal: true

- schema: lerp(Tensor input, Tensor end, Tensor|Scalar weight) -> Tensor
  doc: >
    input + weight * (end - input). The weights 0 and 1 give input and end exactly, whatever the
    other of the two holds. end, and a weight with dimensions, must have the dtype of input.
  pointwise: Lerp
  dtypes: floating
  check: ternary_checks

- schema: lerp_backward(Tensor grad_output, Tensor input, Tensor end) -> Tensor
  pointwise: LerpBackward
  dtypes: floating
  internal: true

- schema: addcmul(Tensor input, Tensor tensor1, Tensor tensor2, *, Scalar value=1) -> Tensor
  doc: >
    input + value * tensor1 * tensor2, which overflows only if its result does. A value of zero gives
    input, whatever the two tensors hold. If all three are integers, value is truncated to one.
  redirect:
    value.is_floating_point() && !input.is_floating_point() && !tensor1.is_floating_point() && !tensor2.is_floating_point():
      "addcmul(input, tensor1, tensor2, {.value = value.to<std::int64_t>()})"
  pointwise: Addcmul
  dtypes: numeric
  check: ternary_checks

- schema: addcdiv(Tensor input, Tensor tensor1, Tensor tensor2, *, Scalar value=1) -> Tensor
  doc: >
    input + value * tensor1 / tensor2, which overflows only if its result does. A value of zero gives
    input, whatever the two tensors hold. At least one of those must be floating-point.
  pointwise: Addcdiv
  dtypes: floating
  check: ternary_checks

- schema: addcdiv_backward(Tensor grad_output, Tensor tensor1, Tensor tensor2, Scalar value) -> Tensor
  pointwise: AddcdivBackward
  dtypes: floating
  internal: true

- schema: maximum(Tensor input, Tensor other) -> Tensor
  doc: The larger of each pair, or NaN if either is. A tie splits the gradient evenly.
  pointwise: Maximum
  forms: [out]

- schema: minimum(Tensor input, Tensor other) -> Tensor
  doc: The smaller of each pair, or NaN if either is. A tie splits the gradient evenly.
  pointwise: Minimum
  header: maximum.h
  forms: [out]

- schema: maximum_backward(Tensor grad_output, Tensor input, Tensor other) -> Tensor
  pointwise: MaximumBackward
  dtypes: floating
  internal: true

- schema: eq(Tensor|Scalar input, Tensor|Scalar other) -> Tensor
  doc: Whether input == other, element by element. NaN equals nothing.
  pointwise: Equal
  header: compare.h
  result: bool
  symbol: "=="

- schema: ne(Tensor|Scalar input, Tensor|Scalar other) -> Tensor
  doc: Whether input != other, element by element. True for NaN.
  pointwise: NotEqual
  header: compare.h
  result: bool
  symbol: "!="

- schema: lt(Tensor|Scalar input, Tensor|Scalar other) -> Tensor
  doc: Whether input < other, element by element. False for NaN.
  pointwise: Less
  header: compare.h
  result: bool
  symbol: "<"

- schema: le(Tensor|Scalar input, Tensor|Scalar other) -> Tensor
  doc: Whether input <= other, element by element. False for NaN.
  pointwise: LessOrEqual
  header: compare.h
  result: bool
  symbol: "<="

- schema: gt(Tensor|Scalar input, Tensor|Scalar other) -> Tensor
  doc: Whether input > other, element by element. False for NaN.
  pointwise: Greater
  header: compare.h
  result: bool
  symbol: ">"

- schema: ge(Tensor|Scalar input, Tensor|Scalar other) -> Tensor
  doc: Whether input >= other, element by element. False for NaN.
  pointwise: GreaterOrEqual
  header: compare.h
  result: bool
  symbol: ">="

- schema: isclose(Tensor input, Tensor other, *, float rtol=1e-5, float atol=1e-8, bool equal_nan=False) -> Tensor
  doc: >
    Whether |input - other| <= atol + rtol * |other|, element by element. An infinity is close only
    to itself, and NaN to nothing, or with equal_nan to NaN. The two must have one dtype. Integers
    are compared in float64.
  redirect:
    "!input.is_floating_point()":
      "isclose(to(input, DType::kFloat64), to(other, DType::kFloat64), {.rtol = rtol, .atol = atol, .equal_nan = equal_nan})"
  pointwise: IsClose
  dtypes: floating
  result: bool
  forms: []
  check: closeness_checks

- schema: allclose(Tensor input, Tensor other, *, float rtol=1e-5, float atol=1e-8, bool equal_nan=False) -> bool
  doc: Whether isclose holds for every element. It stops soon after the first for which it does not.
  kernel: all_pairs
  check: closeness_checks

- schema: equal(Tensor input, Tensor other) -> bool
  doc: >
    Whether the shapes are the same and eq holds for every element, so the dtypes may differ and NaN
    equals nothing. It stops soon after the first difference.
  kernel: all_pairs

- schema: logical_and(Tensor input, Tensor other) -> Tensor
  doc: Whether both elements are nonzero.
  pointwise: LogicalAnd
  header: logical.h
  dtypes: logical
  result: bool

- schema: logical_or(Tensor input, Tensor other) -> Tensor
  doc: Whether either element is nonzero.
  pointwise: LogicalOr
  header: logical.h
  dtypes: logical
  result: bool

- schema: logical_xor(Tensor input, Tensor other) -> Tensor
  doc: Whether exactly one of the two elements is nonzero.
  pointwise: LogicalXor
  header: logical.h
  dtypes: logical
  result: bool

# Bools go to the logical operators, which work on bytes.
- schema: bitwise_and(Tensor|Scalar input, Tensor|Scalar other) -> Tensor
  doc: The bits that are set in both elements, for integers and bools.
  redirect:
    input.dtype() == DType::kBool && other.dtype() == DType::kBool: logical_and(input, other)
  pointwise: BitwiseAnd
  header: bitwise.h
  dtypes: integral
  symbol: "&"

- schema: bitwise_or(Tensor|Scalar input, Tensor|Scalar other) -> Tensor
  doc: The bits that are set in either element, for integers and bools.
  redirect:
    input.dtype() == DType::kBool && other.dtype() == DType::kBool: logical_or(input, other)
  pointwise: BitwiseOr
  header: bitwise.h
  dtypes: integral
  symbol: "|"

- schema: bitwise_xor(Tensor|Scalar input, Tensor|Scalar other) -> Tensor
  doc: The bits that are set in exactly one of the two elements, for integers and bools.
  redirect:
    input.dtype() == DType::kBool && other.dtype() == DType::kBool: logical_xor(input, other)
  pointwise: BitwiseXor
  header: bitwise.h
  dtypes: integral
  symbol: "^"

- schema: where(BoolTensor condition, Tensor|Scalar input, Tensor|Scalar other) -> Tensor
  doc: input where condition is true, and other elsewhere.
  pointwise: Where
  check: checks

- schema: masked_fill(Tensor input, BoolTensor mask, Tensor|Scalar value) -> Tensor
  doc: >
    value where mask is true, and input elsewhere. The result has the dtype of input, and value is a
    number or a 0-dimensional tensor that fits it.
  redirect:
    # Otherwise promotion already gives that dtype.
    value.dtype() != input.dtype() && !(is_number(value) && input.is_floating_point()):
      masked_fill(input, mask, to(value, input.dtype()))
  pointwise: MaskedFill
  forms: [inplace]
  check: ternary_checks

- schema: clamp(Tensor input, *, Tensor|Scalar? min=None, Tensor|Scalar? max=None) -> Tensor
  doc: >
    minimum(maximum(input, min), max); either bound may be left out. NaN in any of the three comes
    through. At a bound the gradient is zero if that is a number, and split evenly if it is a tensor.
  check: checks
  redirect:
    "!max.defined()": clamp_min(input, min)
    "!min.defined()": clamp_max(input, max)
  composite: clamp_between(input, min, max)
  forms: [inplace, out]
  shorthand: [min, max]

- schema: clamp_min(Tensor input, Tensor min) -> Tensor
  pointwise: ClampMin
  header: clamp.h
  forms: [inplace, out]
  internal: true

- schema: clamp_max(Tensor input, Tensor max) -> Tensor
  pointwise: ClampMax
  header: clamp.h
  forms: [inplace, out]
  internal: true

- schema: clamp_between(Tensor input, Tensor min, Tensor max) -> Tensor
  pointwise: Clamp
  header: clamp.h
  forms: [inplace, out]
  internal: true

- schema: keep_greater(Tensor grad_output, Tensor input, Tensor other) -> Tensor
  pointwise: KeepGreater
  header: clamp.h
  dtypes: floating
  internal: true

- schema: keep_between(Tensor grad_output, Tensor input, Tensor min, Tensor max) -> Tensor
  pointwise: KeepBetween
  header: clamp.h
  dtypes: floating
  internal: true

- schema: clamp_backward(Tensor grad_output, Tensor input, Tensor min, Tensor max, bool of_min, bool of_max) -> Tensor
  pointwise: ClampBackward
  dtypes: floating
  internal: true
