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

- schema: mv(Tensor input, Tensor vec) -> Tensor
  doc: The product of an [n, m] matrix and a vector of m elements. Dtypes are as in `matmul`.
  kernel: matmul
  forms: [out]

- schema: dot(Tensor input, Tensor tensor) -> Tensor
  doc: The sum of the products of two vectors of one length. Dtypes are as in `matmul`.
  kernel: matmul
  forms: [out]

- schema: outer(Tensor input, Tensor vec2) -> Tensor
  doc: The matrix of the products input[i] * vec2[j] of two vectors. Dtypes promote as in `mul`.
  kernel: outer
  uses: [mul, unsqueeze]
  forms: [out]

- schema: addmm(Tensor input, Tensor mat1, Tensor mat2, *, Scalar beta=1, Scalar alpha=1) -> Tensor
  doc: |
    beta * input + alpha * mm(mat1, mat2), where `input` broadcasts to the shape of the product.

    All three have the same dtype. A term whose factor is zero is left out, along with any NaN in
    it. For integer tensors, the factors are truncated to integers.
  kernel: addmm
  forms: [inplace, out]

- schema: baddbmm(Tensor input, Tensor batch1, Tensor batch2, *, Scalar beta=1, Scalar alpha=1) -> Tensor
  doc: |
    beta * input + alpha * bmm(batch1, batch2), where `input` broadcasts to the shape of the
    product. Dtypes and factors are as in `addmm`.
  kernel: addmm
  forms: [inplace, out]

- schema: linear(Tensor input, Tensor weight, *, Tensor? bias=None) -> Tensor
  doc: |
    matmul(input, t(weight)) + bias.

    `input` is [..., in_features], and `weight` is [out_features, in_features] or [in_features].
    `bias` broadcasts to the shape of the result. All have the same dtype, as in `matmul`.
  kernel: linear
  shorthand: [bias]

- schema: linear_relu(Tensor input, Tensor weight, *, Tensor? bias=None) -> Tensor
  doc: |
    relu(linear(input, weight, bias)), with the same bits and gradients.

    Where no graph is recorded, float32 and float64 on the CPU take one pass over the result rather
    than two.
  composite: linear_relu
  uses: [linear, relu]
  shorthand: [bias]

- schema: linear_gelu(Tensor input, Tensor weight, *, Tensor? bias=None, GeluMode approximate=none) -> Tensor
  doc: gelu(linear(input, weight, bias), approximate), in one pass where `linear_relu` takes one.
  composite: linear_gelu
  uses: [gelu, linear]
  shorthand: [bias]

- schema: bilinear(Tensor input1, Tensor input2, Tensor weight, *, Tensor? bias=None) -> Tensor
  doc: |
    result[..., o] = bias[o] + the sum over i and j of input1[..., i] * weight[o, i, j] * input2[..., j].

    The inputs have the same sizes but for the last. All have the same dtype, as in `matmul`. Scratch
    space does not grow with the batch, forward or backward.
  kernel: bilinear
  uses: [reshape]
  shorthand: [bias]

- schema: einsum(str equation, Tensor[] operands) -> Tensor
  doc: |
    Sums of products of the operands' elements, in Einstein's notation.

        einsum("bij,bjk->bik", {a, b});   // bmm
        einsum("...ii->...i", {a});       // the diagonals of a batch

    The equation has a letter, a-z or A-Z, for each dimension of each operand. "..." stands for the
    dimensions that have none, and spaces are ignored. A letter that is repeated within an operand
    takes a diagonal. Across operands, the dimensions of one letter broadcast, and so do those of
    "...". What does not follow "->" is summed. Without "->", the result has "..." and then the
    letters that occur once, in the order of ASCII.

    Operands are multiplied in pairs, in an order that keeps the arithmetic low, and their dtypes
    promote. Integers become int64 if an operand is summed on its own, as in `sum`. A single operand
    with nothing to sum gives a view.
  composite: einsum
  uses: [contiguous, diagonal, matmul, mul, permute, reshape, sum, to, view]

- schema: bilinear_weight_backward(Tensor grad_output, Tensor input1, Tensor input2) -> Tensor
  doc: The gradient of the weight of bilinear.
  kernel: bilinear
  uses: [reshape]
  internal: true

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
