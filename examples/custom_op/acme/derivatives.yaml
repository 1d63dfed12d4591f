squared_relu:
  input: grad * relu(input) * 2

# The operator is linear, and its transpose runs the other way.
discounted_cumsum:
  input: "discounted_cumsum(grad, gamma, {.reverse = !reverse})"
