- schema: abs(Tensor input) -> Tensor
  doc: The absolute value of each element. The most negative value of an integer dtype stays as it is.
  pointwise: Abs
  dtypes: numeric

- schema: neg(Tensor input) -> Tensor
  doc: Each element with its sign flipped. Integers wrap around.
  pointwise: Neg
  dtypes: numeric
  symbol: "-"

- schema: sign(Tensor input) -> Tensor
  doc: 1 for positive elements, -1 for negative ones, and 0 for zeros and NaN.
  pointwise: Sign

- schema: floor(Tensor input) -> Tensor
  doc: The greatest integer that does not exceed each element, in the dtype of the input.
  pointwise: Floor
  dtypes: numeric

- schema: ceil(Tensor input) -> Tensor
  doc: The least integer that is not below each element, in the dtype of the input.
  pointwise: Ceil
  dtypes: numeric

- schema: trunc(Tensor input) -> Tensor
  doc: Each element rounded toward zero, in the dtype of the input.
  pointwise: Trunc
  dtypes: numeric

- schema: round(Tensor input, *, int decimals=0) -> Tensor
  doc: |
    The nearest multiple of 10^-decimals, in the dtype of the input. A tie goes to the even multiple.

    Elements are scaled, rounded and scaled back, so one within a rounding error of a tie may go
    either way. Integer tensors take only `decimals` = 0.
  redirect:
    decimals == 0: round_whole(input)
  kernel: round
  uses: [round_scaled]
  forms: [inplace, out]

- schema: round_whole(Tensor input) -> Tensor
  doc: The nearest integer; a tie goes to the even one.
  pointwise: Round
  header: round.h
  dtypes: numeric
  forms: [inplace, out]
  internal: true

- schema: round_scaled(Tensor input, float first, float second, bool to_fraction) -> Tensor
  doc: The nearest multiple of first * second, or with to_fraction of its reciprocal.
  pointwise: RoundScaled
  header: round.h
  dtypes: floating
  forms: [inplace]
  differentiable: false
  internal: true

- schema: square(Tensor input) -> Tensor
  doc: Each element times itself. Integers wrap around, and bools give int64.
  pointwise: Square
  redirect:
    input.dtype() == DType::kBool: mul(input, 1)  # a bool is its own square; this promotes it

- schema: square_backward(Tensor grad_output, Tensor input) -> Tensor
  doc: grad_output * 2 input.
  pointwise: SquareBackward
  dtypes: floating
  internal: true

- schema: reciprocal(Tensor input) -> Tensor
  doc: 1 / x, correctly rounded. Integers and bools give float32.
  pointwise: Reciprocal
  dtypes: to_floating

- schema: reciprocal_backward(Tensor grad_output, Tensor output) -> Tensor
  doc: grad_output * -output^2.
  pointwise: ReciprocalBackward
  dtypes: floating
  internal: true

- schema: sqrt(Tensor input) -> Tensor
  doc: The square root, correctly rounded; NaN below zero. Integers and bools give float32.
  pointwise: Sqrt
  dtypes: to_floating

- schema: rsqrt(Tensor input) -> Tensor
  doc: 1 / sqrt(x). Integers and bools give float32.
  pointwise: Rsqrt
  dtypes: to_floating

- schema: rsqrt_backward(Tensor grad_output, Tensor output) -> Tensor
  doc: grad_output * -output^3 / 2.
  pointwise: RsqrtBackward
  dtypes: floating
  internal: true

- schema: exp(Tensor input) -> Tensor
  doc: e to the power of each element. Integers and bools give float32.
  pointwise: Exp
  dtypes: to_floating

- schema: expm1(Tensor input) -> Tensor
  doc: exp(x) - 1, accurate also where x is tiny. Integers and bools give float32.
  pointwise: Expm1
  dtypes: to_floating

- schema: log(Tensor input) -> Tensor
  doc: The natural logarithm; -inf at zero and NaN below. Integers and bools give float32.
  pointwise: Log
  dtypes: to_floating

- schema: log1p(Tensor input) -> Tensor
  doc: log(1 + x), accurate also where x is tiny. Integers and bools give float32.
  pointwise: Log1p
  dtypes: to_floating

- schema: log2(Tensor input) -> Tensor
  doc: >
    The logarithm to base 2, exact for powers of two; -inf at zero and NaN below. Integers and bools
    give float32.
  pointwise: Log2
  dtypes: to_floating

- schema: sin(Tensor input) -> Tensor
  doc: The sine of angles in radians, however large. Integers and bools give float32.
  pointwise: Sin
  dtypes: to_floating

- schema: cos(Tensor input) -> Tensor
  doc: The cosine of angles in radians, however large. Integers and bools give float32.
  pointwise: Cos
  dtypes: to_floating

- schema: tan(Tensor input) -> Tensor
  doc: The tangent of angles in radians, however large. Integers and bools give float32.
  pointwise: Tan
  dtypes: to_floating

- schema: asin(Tensor input) -> Tensor
  doc: The inverse sine, in [-pi/2, pi/2]; NaN outside [-1, 1]. Integers and bools give float32.
  pointwise: Asin
  dtypes: to_floating

- schema: asin_backward(Tensor grad_output, Tensor input) -> Tensor
  doc: grad_output / sqrt(1 - input^2).
  pointwise: AsinBackward
  dtypes: floating
  internal: true

- schema: acos(Tensor input) -> Tensor
  doc: The inverse cosine, in [0, pi]; NaN outside [-1, 1]. Integers and bools give float32.
  pointwise: Acos
  dtypes: to_floating

- schema: atan(Tensor input) -> Tensor
  doc: The inverse tangent, in [-pi/2, pi/2]. Integers and bools give float32.
  pointwise: Atan
  dtypes: to_floating

- schema: atan_backward(Tensor grad_output, Tensor input) -> Tensor
  doc: grad_output / (1 + input^2).
  pointwise: AtanBackward
  dtypes: floating
  internal: true

- schema: sinh(Tensor input) -> Tensor
  doc: The hyperbolic sine. Integers and bools give float32.
  pointwise: Sinh
  dtypes: to_floating

- schema: cosh(Tensor input) -> Tensor
  doc: The hyperbolic cosine. Integers and bools give float32.
  pointwise: Cosh
  dtypes: to_floating

- schema: tanh(Tensor input) -> Tensor
  doc: The hyperbolic tangent. Integers and bools give float32.
  pointwise: Tanh
  dtypes: to_floating

- schema: tanh_backward(Tensor grad_output, Tensor output) -> Tensor
  doc: grad_output * (1 - output^2).
  pointwise: TanhBackward
  header: tanh_backward.h
  dtypes: floating
  internal: true

- schema: erf(Tensor input) -> Tensor
  doc: >
    The error function, 2 / sqrt(pi) times the integral of exp(-t^2) from 0 to x. Integers and bools
    give float32.
  pointwise: Erf
  dtypes: to_floating

- schema: erf_backward(Tensor grad_output, Tensor input) -> Tensor
  doc: grad_output * 2 / sqrt(pi) * exp(-input^2).
  pointwise: ErfBackward
  dtypes: floating
  internal: true

- schema: erfc(Tensor input) -> Tensor
  doc: 1 - erf(x), accurate also where that is tiny. Integers and bools give float32.
  pointwise: Erfc
  dtypes: to_floating

- schema: isnan(Tensor input) -> Tensor
  doc: Whether each element is NaN.
  pointwise: IsNan
  header: classify.h
  result: bool
  forms: []

- schema: isinf(Tensor input) -> Tensor
  doc: Whether each element is inf or -inf.
  pointwise: IsInf
  header: classify.h
  result: bool
  forms: []

- schema: isfinite(Tensor input) -> Tensor
  doc: Whether each element is neither infinite nor NaN.
  pointwise: IsFinite
  header: classify.h
  result: bool
  forms: []

- schema: nan_to_num(Tensor input, *, float? nan=None, float? posinf=None, float? neginf=None) -> Tensor
  doc: >
    The input with NaN, inf and -inf replaced by these numbers: by default zero, and the greatest
    and least finite values of its dtype. A replaced element gets no gradient.
  kernel: nan_to_num
  uses: [replace_nonfinite]
  forms: [inplace, out]

- schema: replace_nonfinite(Tensor input, Scalar for_nan, Scalar for_posinf, Scalar for_neginf) -> Tensor
  doc: nan_to_num, with every replacement given.
  pointwise: ReplaceNonfinite
  forms: [inplace]
  differentiable: false
  internal: true

- schema: logical_not(Tensor input) -> Tensor
  doc: Whether each element is zero.
  pointwise: LogicalNot
  dtypes: logical
  result: bool

- schema: bitwise_not(Tensor input) -> Tensor
  doc: Each integer with all its bits flipped. For bools, the logical not.
  pointwise: BitwiseNot
  dtypes: integral
  redirect:
    input.dtype() == DType::kBool: logical_not(input)
  symbol: "~"
