basic_index:
  node: SliceBackward0
  input:
    accumulate: add_(basic_index(buffer, indices), grad)
advanced_index:
  node: IndexBackward0
  input:
    value: advanced_index_backward(grad, input.sizes(), input.strides(), indices)
    accumulate: index_put_(buffer, indices, grad, true)
advanced_index_backward:
  grad_output: advanced_index(grad, indices)

index_put:
  # In this order, since the second may overwrite grad.
  values: index_put_values_backward(grad, indices, accumulate, values.dim())
  input: "accumulate ? grad : index_put_input_backward(grad, indices)"
index_put_values_backward:
  grad_output: >
    index_put_(zeros(grad_output.sizes(), grad_output.options()), indices, grad, accumulate)
