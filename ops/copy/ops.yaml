# Operators that move elements without computing on them.

- enum: MemoryFormat
  doc: >
    The order of a tensor's dimensions in memory: row-major; that of another tensor; or with
    dimension 1 last, for 4 or 5 dimensions.
  values: [contiguous_format, preserve_format, channels_last, channels_last_3d]

- schema: clone(Tensor input, *, MemoryFormat memory_format=preserve_format) -> Tensor
  doc: A copy in new memory, without gaps.
  kernel: clone

- schema: contiguous(Tensor input, *, MemoryFormat memory_format=contiguous_format) -> Tensor
  doc: input itself if it is laid out in memory_format, and otherwise a copy that is.
  composite: contiguous
  uses: [clone]
  shorthand: [memory_format]

- schema: to(Tensor input, *, Device? device=None, DType? dtype=None, bool non_blocking=False, bool copy=False, MemoryFormat memory_format=preserve_format) -> Tensor
  doc: >
    input with the given device, dtype and format. That is input itself if nothing would change,
    unless copy is true. `to(x, y.options())` works too. non_blocking has no effect on the CPU.
  composite: to
  uses: [to_copy]

- schema: to.dtype(Tensor input, DType dtype, *, bool non_blocking=False, bool copy=False, MemoryFormat memory_format=preserve_format) -> Tensor
  doc: The same, for a dtype. Floats become integers by truncation.
  composite: to

- schema: to.device(Tensor input, Device device, *, DType? dtype=None, bool non_blocking=False, bool copy=False, MemoryFormat memory_format=preserve_format) -> Tensor
  doc: The same, for a device.
  composite: to
  shorthand: [dtype]

- schema: to.other(Tensor input, Tensor other, *, bool non_blocking=False, bool copy=False, MemoryFormat memory_format=preserve_format) -> Tensor
  doc: The same, for the dtype and device of other.
  composite: to

- schema: to_copy(Tensor input, Device device, DType dtype, MemoryFormat memory_format) -> Tensor
  kernel: clone
  internal: true

- schema: copy_(Tensor input, Tensor src, *, bool non_blocking=False) -> Tensor
  doc: >
    Writes src, broadcast and converted, to input. If the two overlap, src is read first.
    non_blocking has no effect on the CPU.
  kernel: assign

- schema: fill_(Tensor input, Tensor|Scalar value) -> Tensor
  doc: Sets every element to value, a number or a 0-dimensional tensor that fits the dtype of input.
  kernel: assign

- schema: zero_(Tensor input) -> Tensor
  doc: Sets every element to zero.
  kernel: assign

- schema: cat(Tensor[] tensors, int dim=0) -> Tensor
  doc: >
    Joins tensors along dim, which is the only one where their sizes may differ. Dtypes promote. A
    tensor of shape [0] goes with any others.
  composite: join
  uses: [cat_pieces]
  forms: [out]

- schema: cat_pieces(Tensor[] tensors, int dim, int[] lengths, DType dtype) -> Tensor
  kernel: join
  internal: true

- schema: stack(Tensor[] tensors, int dim=0) -> Tensor
  doc: Joins tensors of one shape along a new dimension, which is dimension dim of the result. Dtypes promote.
  kernel: join
  forms: [out]
