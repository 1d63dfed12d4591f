# Pointwise operators of several arguments, which broadcast and promote.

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

- schema: logical_and(Tensor input, Tensor other) -> Tensor
  doc: Whether both elements are nonzero.
  pointwise: LogicalAnd
  dtypes: logical
  result: bool

- schema: where(BoolTensor condition, Tensor|Scalar input, Tensor|Scalar other) -> Tensor
  doc: input where condition is true, and other elsewhere.
  pointwise: Where
  check: checks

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
  pointwise: Maximum
  header: maximum.h
  forms: [inplace, out]
  internal: true

- schema: clamp_max(Tensor input, Tensor max) -> Tensor
  pointwise: Minimum
  header: maximum.h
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
