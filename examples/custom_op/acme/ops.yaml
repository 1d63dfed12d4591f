- schema: squared_relu(Tensor input) -> Tensor
  doc: max(x, 0) squared.
  pointwise: SquaredRelu
  dtypes: floating

- schema: discounted_cumsum(Tensor input, float gamma, *, bool reverse=False) -> Tensor
  doc: |
    y[t] = x[t] + gamma * y[t - 1] along the first dimension. With `reverse` it is y[t + 1], which
    turns rewards into discounted returns.
  kernel: discounted_cumsum
  forms: [out]
