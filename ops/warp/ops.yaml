- enum: GridSampleMode
  doc: How grid_sample interpolates between pixels. `bilinear` on a volume is trilinear.
  values: [bilinear, nearest, bicubic]

- enum: PaddingMode
  doc: What grid_sample finds outside the input.
  values: [zeros, border, reflection]

- schema: >-
    grid_sample(Tensor input, Tensor grid, *, GridSampleMode mode=bilinear,
    PaddingMode padding_mode=zeros, bool align_corners=False) -> Tensor
  doc: |
    Samples `input` at the points of `grid`.

    An image [N, C, H, W] and a grid [N, H', W', 2] of (x, y) give [N, C, H', W']. A volume
    [N, C, D, H, W] and a grid [N, D', H', W', 3] of (x, y, z) give [N, C, D', H', W'], in any mode
    but bicubic. Both have the same floating-point dtype, and the result is contiguous.

    Coordinates -1 and 1 are the outer edges of the first and last pixels, or their centres with
    `align_corners`. Bicubic results may overshoot the input's range.

    An infinite coordinate is just far outside: it gives 0 with zeros padding and the edge with
    border padding. A NaN coordinate, or an infinite one with reflection, gives NaN and sends no
    gradient to `input`. A pixel whose weight is zero adds nothing, even if it is not finite.
  kernel: grid_sample

- schema: >-
    grid_sample_partial(Tensor input, Tensor grid, GridSampleMode mode, PaddingMode padding_mode,
    bool align_corners, int[] orders) -> Tensor
  doc: >-
    grid_sample, differentiated `orders[a]` times by coordinate `a` of each point. Missing orders
    are 0.
  kernel: grid_sample
  internal: true

- schema: >-
    grid_splat(Tensor values, Tensor grid, int[] input_size, GridSampleMode mode,
    PaddingMode padding_mode, bool align_corners, int[] orders) -> Tensor
  doc: >-
    The adjoint of grid_sample_partial as a linear function of `input`, which adds each point's
    `values` to the pixels around it.
  kernel: grid_sample
  internal: true

- schema: >-
    grid_slope(Tensor values, Tensor input, Tensor grid, GridSampleMode mode,
    PaddingMode padding_mode, bool align_corners, int[] orders) -> Tensor
  doc: The gradient of `sum(values * grid_sample_partial(input, grid))` with respect to `grid`.
  kernel: grid_sample
  internal: true

- schema: >-
    grid_slope_by_axis(Tensor values, Tensor input, Tensor grid, GridSampleMode mode,
    PaddingMode padding_mode, bool align_corners, int[] orders) -> Tensor
  doc: grid_slope in differentiable operators, with one grid_sample_partial per axis.
  composite: grid_slope_by_axis
  uses: [grid_sample_partial, mul, stack, sum]
  internal: true

- schema: affine_grid(Tensor theta, int[] size, *, bool align_corners=False) -> Tensor
  doc: |
    The grid with which grid_sample applies a batch of affine transforms.

    `theta` [N, 2, 3] and `size` [N, C, H, W] give [N, H, W, 2], which holds `theta` times
    (x, y, 1) for the coordinates of each output pixel. `theta` [N, 3, 4] and `size`
    [N, C, D, H, W] give [N, D, H, W, 3].

    Give grid_sample the same `align_corners`. When it is false, a warp means the same at every
    resolution. An axis of size 1 has coordinate 0; with `align_corners` that draws a warning.
  kernel: affine_grid

- schema: affine_points(Tensor theta, int[] size, bool align_corners) -> Tensor
  doc: affine_grid without its checks and its warning.
  kernel: affine_grid
  internal: true

- schema: affine_grid_backward(Tensor grad_output, int[] size, bool align_corners) -> Tensor
  doc: The adjoint of affine_grid, which is linear in `theta`.
  kernel: affine_grid
  internal: true
