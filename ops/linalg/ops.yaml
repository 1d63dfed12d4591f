- schema: matmul(Tensor input, Tensor other) -> Tensor
  doc: |
    The matrix product of the last two dimensions. The dimensions before them broadcast.

    A 1-D `input` is a row and a 1-D `other` a column, and the result lacks that dimension. Both
    have the same dtype, which is not bool. 16-bit floats are summed in float32, and integers wrap.
    Any strides will do: transposed and expanded arguments are not copied.
  kernel: matmul
  forms: [out]

- schema: mm(Tensor input, Tensor mat2) -> Tensor
  doc: The product of an [n, m] and an [m, p] matrix. Dtypes are as in `matmul`.
  kernel: matmul
  forms: [out]

- schema: bmm(Tensor input, Tensor mat2) -> Tensor
  doc: |
    The products of a [b, n, m] and a [b, m, p] batch of matrices, without broadcasting. Dtypes are
    as in `matmul`.
  kernel: matmul
  forms: [out]

- schema: addmm(Tensor input, Tensor mat1, Tensor mat2, *, Scalar beta=1, Scalar alpha=1) -> Tensor
  doc: |
    beta * input + alpha * mm(mat1, mat2), where `input` broadcasts to the shape of the product.

    All three have the same dtype. A term whose factor is zero is left out, along with any NaN in
    it. For integer tensors, the factors are truncated to integers.
  kernel: addmm
  forms: [inplace, out]

- schema: linear(Tensor input, Tensor weight, *, Tensor? bias=None) -> Tensor
  doc: |
    matmul(input, t(weight)) + bias.

    `input` is [..., in_features], and `weight` is [out_features, in_features] or [in_features].
    `bias` broadcasts to the shape of the result. All have the same dtype, as in `matmul`.
  kernel: linear
  shorthand: [bias]

- schema: matmul_input_backward(Tensor grad_output, Tensor other, int[] size, int[] stride, Scalar alpha) -> Tensor
  doc: The gradient of alpha * matmul(input, other) for an input of `size`, in the order of `stride`.
  kernel: matmul_backward
  internal: true

- schema: matmul_other_backward(Tensor grad_output, Tensor input, int[] size, int[] stride, Scalar alpha) -> Tensor
  doc: The gradient of alpha * matmul(input, other) for an other of `size`, in the order of `stride`.
  kernel: matmul_backward
  internal: true

- schema: linear_weight_backward(Tensor grad_output, Tensor input, int[] size, int[] stride) -> Tensor
  doc: The gradient of linear(input, weight) for a weight of `size`, in the order of `stride`.
  kernel: matmul_backward
  internal: true

- schema: add_matmul_input_backward_(Tensor total, Tensor grad_output, Tensor other, Scalar alpha) -> Tensor
  doc: Adds `matmul_input_backward` to `total`, while no graph is recorded.
  kernel: matmul_backward
  differentiable: false
  internal: true

- schema: add_matmul_other_backward_(Tensor total, Tensor grad_output, Tensor input, Scalar alpha) -> Tensor
  doc: Adds `matmul_other_backward` to `total`, while no graph is recorded.
  kernel: matmul_backward
  differentiable: false
  internal: true
