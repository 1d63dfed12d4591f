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

- schema: log(Tensor input) -> Tensor
  doc: The natural logarithm; -inf at zero and NaN below. Integers and bools give float32.
  pointwise: Log
  dtypes: to_floating

- schema: log1p(Tensor input) -> Tensor
  doc: log(1 + x), accurate also where x is tiny. Integers and bools give float32.
  pointwise: Log1p
  dtypes: to_floating

- schema: sin(Tensor input) -> Tensor
  doc: The sine of angles in radians, however large. Integers and bools give float32.
  pointwise: Sin
  dtypes: to_floating

- schema: cos(Tensor input) -> Tensor
  doc: The cosine of angles in radians, however large. Integers and bools give float32.
  pointwise: Cos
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
