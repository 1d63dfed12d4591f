inverse:
  node: LinalgInvBackward0
  matrices: >-
    matmul_input_backward(matmul(transpose(result, -2, -1), grad), result, result.sizes(),
    result.strides(), -1)

# Each derivative of the determinant is symmetric in its directions, so it is its own adjoint.
determinant:
  node: LinalgDetBackward0
  matrices: unsqueeze(unsqueeze(grad, -1), -1) * cofactors(matrices)
cofactors:
  matrices: cofactor_slope(matrices, grad)
cofactor_slope:
  matrices: cofactor_curvature(matrices, direction, grad)
  direction: cofactor_slope(matrices, grad)

solve_matrices:
  node: LinalgSolveBackward0
  a, b: solve_backward(grad, a, result, needs(a))
