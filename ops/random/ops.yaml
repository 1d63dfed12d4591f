- schema: rand(int[] size, *, Generator? generator=None, DType? dtype=None, Device? device=None, bool requires_grad=False) -> Tensor
  doc: |
    Numbers drawn evenly from [0, 1), float32 by default.

    No dtype ever gives 1. The numbers depend only on the generator's state, and are not PyTorch's.
  kernel: uniform
  forms: [out]
  differentiable: false

- schema: randn(int[] size, *, Generator? generator=None, DType? dtype=None, Device? device=None, bool requires_grad=False) -> Tensor
  doc: |
    Numbers drawn from the normal distribution with mean 0 and deviation 1, float32 by default.

    The numbers depend only on the generator's state, and are not PyTorch's.
  kernel: normal
  forms: [out]
  differentiable: false

- schema: randint(int high, int[] size, *, Generator? generator=None, DType? dtype=None, Device? device=None, bool requires_grad=False) -> Tensor
  doc: Integers drawn evenly from [0, high), int64 by default.
  kernel: randint
  forms: [out]
  differentiable: false

- schema: randint.low(int low, int high, int[] size, *, Generator? generator=None, DType? dtype=None, Device? device=None, bool requires_grad=False) -> Tensor
  doc: |
    Integers drawn evenly from [low, high), int64 by default.

    The range must fit the dtype. A floating-point dtype that lacks some of its integers gives a
    warning, and the nearest values inside the range.
  kernel: randint
  forms: [out]
  differentiable: false

- schema: uniform_(Tensor input, *, float from=0, float to=1, Generator? generator=None) -> Tensor
  doc: |
    Fills `input` with numbers drawn evenly from [from, to).

    No dtype ever gives `to`, unless it has no other value in the range. Elements are drawn in
    row-major order, whatever the strides.
  kernel: uniform
  shorthand: [from, to]

- schema: normal_(Tensor input, *, float mean=0, float std=1, Generator? generator=None) -> Tensor
  doc: |
    Fills `input` with numbers drawn from a normal distribution.

    Elements are drawn in row-major order, whatever the strides.
  kernel: normal
  shorthand: [mean, std]
