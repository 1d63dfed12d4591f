clone:
  input: grad
to_copy:
  input: grad  # which the engine converts to the dtype of input

copy_:
  node: CopyBackwards
  input: zeros_like(grad)
  src: grad
fill_:
  input: zeros_like(grad)
  value: grad
zero_:
  input: zeros_like(grad)

cat_pieces:
  node: CatBackward0
  tensors: split(grad, lengths, dim)
stack:
  tensors: unbind(grad, dim)
