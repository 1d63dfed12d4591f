view:
  input: reshape(grad, input.sizes())
squeeze:
  input: view(grad, input.sizes())
squeeze.dim:
  input: view(grad, input.sizes())
unsqueeze:
  input: view(grad, input.sizes())

permute:
  input: unpermute(grad, dims)
unpermute:
  input: permute(grad, dims)
transpose:
  input: transpose(grad, dim0, dim1)
t:
  input: t(grad)

expand:
  input: grad  # which the engine sums to the shape of input

select:
  input:
    accumulate: add_(select(buffer, dim, index), grad)
slice:
  input:
    accumulate: add_(slice(buffer, dim, start, end, step), grad)
diagonal:
  input:
    accumulate: add_(diagonal(buffer, offset, dim1, dim2), grad)

as_strided:
  input: >
    restride(grad, stride, storage_offset.value_or(input.storage_offset()), input.sizes(),
    input.strides(), input.storage_offset(), true)
restride:
  input: restride(grad, stride, offset, input.sizes(), input_stride, input_offset, !to_source)
