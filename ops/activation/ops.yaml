- schema: relu(Tensor input) -> Tensor
  doc: max(x, 0). A NaN stays a NaN, and the gradient at 0 is 0.
  pointwise: Relu
  dtypes: numeric

- schema: relu_backward(Tensor grad_output, Tensor output) -> Tensor
  doc: grad_output, with zeros where output <= 0.
  pointwise: ReluBackward
  dtypes: floating
  internal: true

- schema: leaky_relu(Tensor input, *, float negative_slope=0.01) -> Tensor
  doc: x where x > 0, and negative_slope * x elsewhere. The gradient at 0 is negative_slope.
  pointwise: LeakyRelu
  dtypes: floating
  shorthand: [negative_slope]

- schema: prelu(Tensor input, Tensor weight) -> Tensor
  doc: >
    leaky_relu with slopes that can be learned. weight has the dtype of input and at most one
    dimension, and holds one slope in all, or one for each channel (dimension 1 of input).
  composite: prelu
  uses: [prelu_broadcast, view]

- schema: prelu_broadcast(Tensor input, Tensor weight) -> Tensor
  doc: input where that is positive, and weight * input elsewhere.
  pointwise: LeakyRelu
  header: leaky_relu.h
  dtypes: floating
  internal: true

- schema: scale_by_sign(Tensor value, Tensor input, Tensor if_positive, Tensor otherwise) -> Tensor
  doc: value * if_positive where input > 0, and value * otherwise elsewhere.
  pointwise: ScaleBySign
  header: leaky_relu.h
  dtypes: floating
  internal: true

- schema: elu(Tensor input, *, float alpha=1.0) -> Tensor
  doc: x where x > 0, and alpha * (exp(x) - 1) elsewhere. The gradient at 0 is alpha.
  pointwise: Elu
  dtypes: floating
  shorthand: [alpha]

- schema: elu_backward(Tensor grad_output, Tensor input, float alpha) -> Tensor
  doc: grad_output times the derivative of elu at input.
  pointwise: EluBackward
  dtypes: floating
  internal: true

- schema: hardtanh(Tensor input, *, Scalar min_val=-1, Scalar max_val=1) -> Tensor
  doc: >
    Each element limited to [min_val, max_val], in the dtype of the input. The gradient at a bound
    is 0. For an integer tensor the bounds are rounded toward zero, and must then fit its dtype.
  check: hardtanh
  redirect:
    input.is_floating_point(): clamp_between(input, wrap_number(min_val), wrap_number(max_val))
  composite: clamp_between(input, wrap_number(min_val.to<std::int64_t>()), wrap_number(max_val.to<std::int64_t>()))
  forms: [inplace, out]
  shorthand: [min_val, max_val]

- schema: hardswish(Tensor input) -> Tensor
  doc: x * clamp(x + 3, 0, 6) / 6, and 0 at -inf. The gradient is 0 at -3 and 1 at 3.
  pointwise: Hardswish
  dtypes: floating

- schema: hardswish_backward(Tensor grad_output, Tensor input) -> Tensor
  doc: grad_output times the derivative of hardswish at input.
  pointwise: HardswishBackward
  dtypes: floating
  internal: true

- schema: sigmoid(Tensor input) -> Tensor
  doc: The logistic function, 1 / (1 + exp(-x)). Integers and bools give float32.
  pointwise: Sigmoid
  dtypes: to_floating

- schema: sigmoid_backward(Tensor grad_output, Tensor output) -> Tensor
  doc: grad_output * (1 - output) * output.
  pointwise: SigmoidBackward
  header: sigmoid_backward.h
  dtypes: floating
  internal: true

- schema: logsigmoid(Tensor input) -> Tensor
  doc: log(sigmoid(x)), accurate and free of overflow in both tails.
  pointwise: LogSigmoid
  dtypes: floating

- schema: softplus(Tensor input, *, float beta=1.0, float threshold=20.0) -> Tensor
  doc: >
    log(1 + exp(beta * x)) / beta, or x itself where beta * x > threshold. It does not overflow,
    however high the threshold.
  pointwise: Softplus
  dtypes: floating
  shorthand: [beta, threshold]

- schema: softplus_backward(Tensor grad_output, Tensor input, float beta, float threshold) -> Tensor
  doc: grad_output * sigmoid(beta * input), or grad_output where beta * input > threshold.
  pointwise: SoftplusBackward
  dtypes: floating
  internal: true

- schema: silu(Tensor input) -> Tensor
  doc: x * sigmoid(x), also known as swish. inf gives inf and -inf gives 0, with gradients 1 and 0.
  pointwise: Silu
  dtypes: floating

- schema: silu_backward(Tensor grad_output, Tensor input) -> Tensor
  doc: grad_output times the derivative of silu at input.
  pointwise: SiluBackward
  dtypes: floating
  internal: true

- schema: glu(Tensor input, int dim=-1) -> Tensor
  doc: >
    Gated linear unit: a * sigmoid(b), where a and b are the first and the second half of the input
    along dim. The size of that dimension must be even.
  kernel: glu
  uses: [glu_gate, narrow]

- schema: glu_backward(Tensor grad_output, Tensor input, int dim) -> Tensor
  doc: The gradient of both halves of the input of glu.
  kernel: glu
  uses: [glu_gate, glu_gate_backward, narrow]
  internal: true

- schema: glu_gate(Tensor value, Tensor logit) -> Tensor
  doc: value * sigmoid(logit).
  pointwise: GluGate
  dtypes: floating
  forms: [out]
  internal: true

- schema: glu_gate_backward(Tensor grad_output, Tensor value, Tensor logit) -> Tensor
  doc: grad_output * value times the derivative of sigmoid at logit.
  pointwise: GluGateBackward
  dtypes: floating
  forms: [out]
  internal: true

- enum: GeluMode
  doc: How gelu evaluates the normal distribution function.
  values: [none, tanh]

- schema: gelu(Tensor input, *, GeluMode approximate=none) -> Tensor
  doc: |
    Gaussian error linear unit: x * Phi(x), where Phi is the standard normal distribution function.

    With `approximate` set to `tanh`, Phi(x) is (1 + tanh(sqrt(2 / pi) * (x + 0.044715 x^3))) / 2.
    In both modes inf gives inf and -inf gives 0, with gradients 1 and 0.
  pointwise: Gelu
  dtypes: floating

- schema: gelu_backward(Tensor grad_output, Tensor input, GeluMode approximate) -> Tensor
  doc: grad_output times the derivative of gelu at input.
  pointwise: GeluBackward
  dtypes: floating
  internal: true

- schema: gelu_curvature(Tensor input, GeluMode approximate) -> Tensor
  doc: The second derivative of gelu at input, in float32 or float64.
  composite: gelu_curvature
  uses: [add, clamp, exp, mul, neg, sigmoid, square, sub, to]
  internal: true
