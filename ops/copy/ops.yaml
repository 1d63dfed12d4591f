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
    unless copy is true. `to(x, y.options())` works too. With non_blocking, a copy between the CPU
    and a GPU only joins the current stream. A result on the CPU is then in pinned memory, and may
    be read once that stream has been waited for.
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
  any_device: [other]

- schema: to_copy(Tensor input, Device device, DType dtype, bool non_blocking, MemoryFormat memory_format) -> Tensor
  kernel: clone
  internal: true

- schema: copy_(Tensor input, Tensor src, *, bool non_blocking=False) -> Tensor
  doc: >
    Writes src, broadcast and converted, to input. If the two overlap, src is read first.
    non_blocking has no effect on the CPU.
  kernel: assign
  any_device: [src]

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

- schema: repeat(Tensor input, int[] repeats) -> Tensor
  doc: >
    input tiled repeats[d] times along each dimension d. If repeats is longer than the shape, its
    first entries make new dimensions. expand does the same for a size of 1 without copying.
  kernel: repeat

- schema: repeat_backward(Tensor grad_output, int[] size, int[] repeats) -> Tensor
  doc: The sum of the tiles, each of shape size.
  composite: repeat
  uses: [sum, view]
  internal: true

- schema: repeat_interleave(Tensor input, int repeats, *, int? dim=None, int? output_size=None) -> Tensor
  doc: >
    Each slice along dim, repeats times in a row. Without dim, input is flattened first.
    output_size, if given, must be the size of the result along dim.
  composite: repeat_interleave
  uses: [gather, repeat_each, reshape]
  shorthand: [dim]

- schema: repeat_interleave.tensor(Tensor input, Tensor repeats, *, int? dim=None, int? output_size=None) -> Tensor
  doc: The same, with a tensor of integers that has a count for each slice, or one for all.
  composite: repeat_interleave
  shorthand: [dim]

- schema: repeat_interleave.positions(IndexTensor repeats, *, int? output_size=None) -> Tensor
  doc: Each position i of the 1-D repeats, repeats[i] times in a row, in the dtype of repeats.
  kernel: repeat_interleave
  sized_by_values: output_size == std::nullopt
  differentiable: false

- schema: repeat_each(Tensor input, int repeats, int dim) -> Tensor
  doc: repeat_interleave along a dim in [0, input.dim()).
  kernel: repeat
  internal: true

- schema: flip(Tensor input, int[] dims) -> Tensor
  doc: A copy with the order reversed along each of dims.
  kernel: flip

- schema: roll(Tensor input, int[] shifts, *, int[]? dims=None) -> Tensor
  doc: >
    Moves the elements shifts[i] places up along dims[i]. Those that pass the end come back at the
    start. Without dims, one shift applies to all elements in row-major order.
  kernel: roll
  shorthand: [dims]

- schema: unroll(Tensor input, int[] shifts, int[]? dims) -> Tensor
  kernel: roll
  internal: true

- schema: tril(Tensor input, *, int diagonal=0) -> Tensor
  doc: >
    The matrices in the last two dimensions, with zeros above the given diagonal. Element [i, j] is
    kept if j - i <= diagonal.
  kernel: triangle
  forms: [inplace, out]
  shorthand: [diagonal]

- schema: triu(Tensor input, *, int diagonal=0) -> Tensor
  doc: >
    The matrices in the last two dimensions, with zeros below the given diagonal. Element [i, j] is
    kept if j - i >= diagonal.
  kernel: triangle
  forms: [inplace, out]
  shorthand: [diagonal]

- enum: PadMode
  doc: What pad puts around its input.
  values: [constant, reflect, replicate, circular]

- schema: pad(Tensor input, int[] pad, *, PadMode mode=constant, float? value=None) -> Tensor
  doc: |
    Extends the last dimensions. `pad` holds how much goes before and after the last one, then the
    one before it, and so on. A negative entry crops.

    | Mode | [a, b, c] with `pad` [2, 1] | Limit of an entry |
    |---|---|---|
    | constant | v v a b c v, where v is `value`, by default 0 | |
    | reflect | c b a b c b | Less than the size |
    | replicate | a a a b c c | |
    | circular | b c a b c a | The size after cropping |

    Constant and circular crop first; the others crop last. The modes other than constant pad 1 to 3
    dimensions, which must follow a dimension of channels and optionally one of a batch.
  kernel: pad
  shorthand: [mode, value]

- schema: pad_backward(Tensor grad_output, int[] size, int[] pad, PadMode mode) -> Tensor
  doc: The adjoint of `pad` for an input of `size`.
  kernel: pad
  uses: [sum]
  internal: true

- schema: pixel_shuffle(Tensor input, int upscale_factor) -> Tensor
  doc: >
    Turns [..., C * r * r, H, W] into [..., C, H * r, W * r], for r = upscale_factor. Channel
    (c * r + i) * r + j of pixel [h, w] becomes channel c of pixel [h * r + i, w * r + j].
  kernel: pixel_shuffle

- schema: pixel_unshuffle(Tensor input, int downscale_factor) -> Tensor
  doc: >
    The inverse of pixel_shuffle. Turns [..., C, H * r, W * r] into [..., C * r * r, H, W], for r =
    downscale_factor.
  kernel: pixel_shuffle
