gather:
  input:
    value: gather_backward(grad, input.sizes(), dim, index)
    accumulate: scatter_add_(buffer, dim, index, grad)
scatter_add:
  input: grad
  src: scatter_add_backward(grad, src.sizes(), dim, index)
gather_backward:
  grad_output: scatter_add_backward(grad, grad_output.sizes(), dim, index)
scatter_add_backward:
  grad_output: gather_backward(grad, grad_output.sizes(), dim, index)

scatter:
  input: scatter(grad, dim, index, 0)
  src: scatter_backward(grad, src.sizes(), dim, index)
scatter_multiply:
  input: scatter_multiply(grad, dim, index, factor)
scatter_backward:
  grad_output: scatter(zeros(grad_output.sizes(), grad.options()), dim, index, grad)

index_select:
  input:
    value: index_select_backward(grad, input.sizes(), dim, index)
    accumulate: index_add_(buffer, dim, index, grad)
index_add:
  input: grad
  source: index_add_backward(grad, dim, index, alpha)
index_select_backward:
  grad_output: index_select(grad, dim, index)

masked_select:
  input: masked_select_backward(grad, input.sizes(), mask)
masked_select_backward:
  grad_output: masked_select(grad, mask)

embedding_lookup:
  node: EmbeddingBackward0
  weight:
    value: embedding_backward(grad, weight.sizes(), input, padding_row, averaged)
    accumulate: embedding_accumulate_(buffer, grad, input, padding_row, averaged)
embedding_backward:
  grad_output: embedding_double_backward(grad, input, padding_row, averaged)
embedding_accumulate_:
  table: grad
  grad_output: embedding_double_backward(grad, input, padding_row, averaged)
