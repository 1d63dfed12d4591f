standardize:
  input, weight, bias: >-
    standardize_backward(grad_output, input, weight, statistics, method, shape, eps, needs(input),
    needs(weight) ? weight.sizes() : IntList(), needs(bias) ? bias.sizes() : IntList())
  running_mean, running_var: none

standardize_backward:
  composite: >-
    standardize_slopes(grad_output, input, weight, statistics, method, shape, eps, of_input,
    weight_size, bias_size)
