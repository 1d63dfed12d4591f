- schema: empty(int[] size, *, DType? dtype=None, Device? device=None, bool requires_grad=False, MemoryFormat memory_format=contiguous_format) -> Tensor
  doc: A new tensor whose elements are unspecified. It is float32 by default.
  kernel: empty
  differentiable: false

- schema: zeros(int[] size, *, DType? dtype=None, Device? device=None, bool requires_grad=False) -> Tensor
  doc: A new tensor of zeros, float32 by default.
  kernel: full
  forms: [out]
  differentiable: false

- schema: ones(int[] size, *, DType? dtype=None, Device? device=None, bool requires_grad=False) -> Tensor
  doc: A new tensor of ones, float32 by default.
  kernel: full
  forms: [out]
  differentiable: false

- schema: full(int[] size, Scalar fill_value, *, DType? dtype=None, Device? device=None, bool requires_grad=False) -> Tensor
  doc: |
    A new tensor with `fill_value` everywhere.

    By default it is bool, int64 or float32, as `fill_value` is a bool, an integer or a real. A
    value beyond the range of the dtype is an error.
  kernel: full
  forms: [out]
  differentiable: false

- schema: empty_like(Tensor input, *, DType? dtype=None, Device? device=None, bool requires_grad=False, MemoryFormat memory_format=preserve_format) -> Tensor
  doc: |
    A new tensor with the shape of `input` and unspecified elements.

    By default it also has the dtype and device of `input`, and its order of dimensions in memory.
  kernel: like
  differentiable: false

- schema: zeros_like(Tensor input, *, DType? dtype=None, Device? device=None, bool requires_grad=False, MemoryFormat memory_format=preserve_format) -> Tensor
  doc: Zeros, in a tensor made as by `empty_like`.
  kernel: like
  differentiable: false

- schema: ones_like(Tensor input, *, DType? dtype=None, Device? device=None, bool requires_grad=False, MemoryFormat memory_format=preserve_format) -> Tensor
  doc: Ones, in a tensor made as by `empty_like`.
  kernel: like
  differentiable: false

- schema: full_like(Tensor input, Scalar fill_value, *, DType? dtype=None, Device? device=None, bool requires_grad=False, MemoryFormat memory_format=preserve_format) -> Tensor
  doc: |
    `fill_value` everywhere, in a tensor made as by `empty_like`.

    A value beyond the range of the dtype is an error.
  kernel: like
  differentiable: false

- schema: eye(int n, *, DType? dtype=None, Device? device=None, bool requires_grad=False) -> Tensor
  doc: The identity matrix of shape [n, n], float32 by default.
  kernel: eye
  forms: [out]
  differentiable: false

- schema: eye.m(int n, int m, *, DType? dtype=None, Device? device=None, bool requires_grad=False) -> Tensor
  doc: A matrix of shape [n, m] with ones on its diagonal and zeros elsewhere.
  kernel: eye
  forms: [out]
  differentiable: false

- schema: arange(Scalar end, *, DType? dtype=None, Device? device=None, bool requires_grad=False) -> Tensor
  doc: The numbers 0, 1, 2, ... that are less than `end`.
  kernel: range
  forms: [out]
  differentiable: false

- schema: arange.start(Scalar start, Scalar end, *, DType? dtype=None, Device? device=None, bool requires_grad=False) -> Tensor
  doc: The numbers start, start + 1, ... that are less than `end`.
  kernel: range
  forms: [out]
  differentiable: false

- schema: arange.start_step(Scalar start, Scalar end, Scalar step, *, DType? dtype=None, Device? device=None, bool requires_grad=False) -> Tensor
  doc: |
    The numbers start + i * step, for i from 0 to ceil((end - start) / step) - 1.

    By default the result is float32 if any argument is real, and int64 otherwise. Reals are
    computed in float64 and then rounded, so errors do not add up. For an integer dtype, `start`
    and `step` are first truncated, and values wrap around as they do in a conversion.
  kernel: range
  forms: [out]
  differentiable: false

- schema: linspace(Tensor|Scalar start, Tensor|Scalar end, int steps, *, DType? dtype=None, Device? device=None, bool requires_grad=False) -> Tensor
  doc: |
    `steps` evenly spaced numbers from `start` to `end`, both included. Float32 by default.

    `start` and `end` are numbers or 0-dimensional tensors. Each value is computed in float64 from
    the nearer end, so the ends are exact and a range that is symmetric about zero gives symmetric
    values. An integer dtype truncates the ends, and then each value.
  kernel: range
  forms: [out]
  differentiable: false

- enum: MeshgridIndexing
  doc: Whether the first two tensors of meshgrid are rows and columns, or x and y.
  values: [ij, xy]

- schema: meshgrid(Tensor[] tensors, *, MeshgridIndexing? indexing=None) -> Tensor[]
  doc: |
    One grid of coordinates for each of `tensors`, which have one dtype and at most one dimension.

    Each grid has the lengths of all of them as its shape, and grid i varies along dimension i. With
    `indexing` xy the first two dimensions change places; None means ij. The grids are expanded
    views, so they take no memory and cannot be written to.
  composite: meshgrid
  uses: [expand, view]
