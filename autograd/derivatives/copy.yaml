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

repeat:
  input: repeat_backward(grad, input.sizes(), repeats)
repeat_each:
  node: RepeatInterleaveBackward0
  input: sum(unflatten(grad, dim, {input.size(dim), repeats}), dim + 1)

flip:
  input: flip(grad, dims)
roll:
  input: unroll(grad, shifts, dims)
unroll:
  input: roll(grad, shifts, dims)

tril:
  input: tril(grad, diagonal)
triu:
  input: triu(grad, diagonal)

pad:
  input: pad_backward(grad, input.sizes(), pad, mode)
pad_backward:
  grad_output: pad(grad, pad, mode)

pixel_shuffle:
  input: pixel_unshuffle(grad, upscale_factor)
pixel_unshuffle:
  input: pixel_shuffle(grad, downscale_factor)
