- schema: relu(Tensor input) -> Tensor
  doc: max(x, 0). A NaN stays a NaN, and the gradient at 0 is 0.
  pointwise: Relu
  dtypes: numeric

- schema: relu_backward(Tensor grad_output, Tensor output) -> Tensor
  doc: grad_output, with zeros where output <= 0.
  pointwise: ReluBackward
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
