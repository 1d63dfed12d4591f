# grid_sample_partial, grid_splat and grid_slope are closed under differentiation: each derivative
# of one is made of the three, with `orders` raised.

grid_sample:
  node: GridSamplerBackward0
  input: grid_splat(grad, grid, input.sizes(), mode, padding_mode, align_corners, IntList())
  grid: grid_slope(grad, input, grid, mode, padding_mode, align_corners, IntList())

grid_sample_partial:
  input: grid_splat(grad, grid, input.sizes(), mode, padding_mode, align_corners, orders)
  grid: grid_slope(grad, input, grid, mode, padding_mode, align_corners, orders)

grid_splat:
  values: grid_sample_partial(grad, grid, mode, padding_mode, align_corners, orders)
  grid: grid_slope(values, grad, grid, mode, padding_mode, align_corners, orders)

grid_slope:
  composite: grid_slope_by_axis(values, input, grid, mode, padding_mode, align_corners, orders)

affine_grid:
  node: AffineGridGeneratorBackward0
  theta: affine_grid_backward(grad, size, align_corners)

affine_points:
  theta: affine_grid_backward(grad, size, align_corners)

affine_grid_backward:
  grad_output: affine_points(grad, size, align_corners)
