- schema: inv(Tensor A) -> Tensor
  doc: |
    The inverse of each matrix of `A`, which is [..., n, n] and float32 or float64.

    A matrix whose LU factorisation has a pivot of exactly zero is an error, which names its place
    in the batch. One that is singular only up to rounding gives huge elements instead. To multiply
    by an inverse, `solve` is quicker and more accurate.

        Tensor world_to_camera = inv(camera_to_world);  // [N, 4, 4]
  composite: inverse(A)
  forms: [out]

- schema: det(Tensor A) -> Tensor
  doc: |
    The determinant of each matrix of `A`, which is [..., n, n] and float32 or float64.

    It overflows only if the determinant does. Its first and second derivatives are right at
    singular matrices too; higher ones need the inverse.
  composite: determinant(A)
  forms: [out]

- schema: solve(Tensor A, Tensor B, *, bool left=True) -> Tensor
  doc: |
    The X for which matmul(A, X) is `B`, or without `left`, matmul(X, A).

    `A` is [..., n, n], and `B` is [..., n, k], or without `left` [..., k, n]. Their batches
    broadcast. If `B` is 1-D, or has the shape of `A` without its last dimension, it stands for
    vectors, and so does the result; that needs `left`. Both are float32, or both float64. A
    singular matrix is an error, as in `inv`.

        Tensor step = solve(jacobian, residual);  // [N, 3, 3] and [N, 3]
  composite: solve_any(A, B, left)
  forms: [out]

- schema: inverse(Tensor matrices) -> Tensor
  kernel: inv
  forms: [out]
  internal: true

- schema: determinant(Tensor matrices) -> Tensor
  kernel: det
  forms: [out]
  internal: true

- schema: cofactors(Tensor matrices) -> Tensor
  doc: The gradient of each determinant.
  kernel: det
  internal: true

- schema: cofactor_slope(Tensor matrices, Tensor direction) -> Tensor
  doc: The derivative of `cofactors` along `direction`.
  kernel: det
  internal: true

- schema: cofactor_curvature(Tensor matrices, Tensor first, Tensor second) -> Tensor
  doc: The derivative of `cofactors` along two directions, for invertible matrices.
  composite: cofactor_curvature
  uses: [add, determinant, diagonal, inverse, matmul, mul, sub, sum, transpose, unsqueeze]
  internal: true

- schema: solve_any(Tensor a, Tensor b, bool left) -> Tensor
  composite: linear_system
  uses: [solve_matrices, squeeze, transpose, unsqueeze]
  forms: [out]
  internal: true

- schema: solve_matrices(Tensor a, Tensor b) -> Tensor
  doc: "`solve` from the left, of matrices whose dtypes and last two sizes have been checked."
  kernel: linear_system
  internal: true

- schema: >-
    solve_backward(Tensor grad_output, Tensor a, Tensor solution, bool needs_a)
    -> (Tensor grad_a, Tensor grad_b)
  composite: linear_system
  uses: [matmul_input_backward, solve_matrices, transpose]
  internal: true
