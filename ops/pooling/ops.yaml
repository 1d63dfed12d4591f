- schema: >-
    max_pool1d(Tensor input, int[] kernel_size, *, int[]? stride=None, int[] padding=0,
    int[] dilation=1, bool ceil_mode=False) -> Tensor
  doc: |
    The largest element of each window of signals [N, C, L] or [C, L]. See `max_pool2d`.
  composite: max_pool(input, 1, kernel_size, stride, padding, dilation, ceil_mode)
  shorthand: [stride, padding]

- schema: >-
    max_pool2d(Tensor input, int[] kernel_size, *, int[]? stride=None, int[] padding=0,
    int[] dilation=1, bool ceil_mode=False) -> Tensor
  doc: |
    The largest element of each window of images [N, C, H, W] or [C, H, W].

    Each list has one value, or one for each spatial dimension. `stride` defaults to `kernel_size`.
    `padding`, at most half of `kernel_size`, lies on both sides and is never the largest. The
    elements of a window are `dilation` apart. With `ceil_mode`, a last window that sticks out of
    the padding is kept, as long as it starts before the end of the input.

    A window with a NaN gives NaN. The gradient goes to the first of equal elements, or the last
    NaN. Indices are found only if a gradient is needed, and then the input is not kept for it. Any
    dtype but bool will do, and a channels-last batch gives a channels-last result.

        Tensor pooled = max_pool2d(features, 3, {.stride = 2, .padding = 1});
  composite: max_pool(input, 2, kernel_size, stride, padding, dilation, ceil_mode)
  shorthand: [stride, padding]

- schema: >-
    max_pool3d(Tensor input, int[] kernel_size, *, int[]? stride=None, int[] padding=0,
    int[] dilation=1, bool ceil_mode=False) -> Tensor
  doc: |
    The largest element of each window of volumes [N, C, D, H, W] or [C, D, H, W]. See `max_pool2d`.
  composite: max_pool(input, 3, kernel_size, stride, padding, dilation, ceil_mode)
  shorthand: [stride, padding]

- schema: >-
    max_pool1d_with_indices(Tensor input, int[] kernel_size, *, int[]? stride=None,
    int[] padding=0, int[] dilation=1, bool ceil_mode=False) -> (Tensor values, Tensor indices)
  doc: |
    `max_pool1d`, and the int64 index of each maximum in its signal. See `max_pool2d_with_indices`.
  composite: max_pool_located(input, 1, kernel_size, stride, padding, dilation, ceil_mode, false)
  shorthand: [stride, padding]

- schema: >-
    max_pool2d_with_indices(Tensor input, int[] kernel_size, *, int[]? stride=None,
    int[] padding=0, int[] dilation=1, bool ceil_mode=False) -> (Tensor values, Tensor indices)
  doc: |
    `max_pool2d`, and the int64 index of each maximum in its channel: h * W + w.

    Of equal elements the first is taken, but of NaNs the last. A dilated window that steps right
    over the input gives the lowest value of the dtype, and the index -1.
  composite: max_pool_located(input, 2, kernel_size, stride, padding, dilation, ceil_mode, false)
  shorthand: [stride, padding]

- schema: >-
    max_pool3d_with_indices(Tensor input, int[] kernel_size, *, int[]? stride=None,
    int[] padding=0, int[] dilation=1, bool ceil_mode=False) -> (Tensor values, Tensor indices)
  doc: |
    `max_pool3d`, and the int64 index of each maximum in its channel: (d * H + h) * W + w. See
    `max_pool2d_with_indices`.
  composite: max_pool_located(input, 3, kernel_size, stride, padding, dilation, ceil_mode, false)
  shorthand: [stride, padding]

- schema: >-
    avg_pool1d(Tensor input, int[] kernel_size, *, int[]? stride=None, int[] padding=0,
    bool ceil_mode=False, bool count_include_pad=True) -> Tensor
  doc: |
    The average of each window of signals [N, C, L] or [C, L]. See `avg_pool2d`.
  composite: >-
    avg_pool(input, 1, kernel_size, stride, padding, ceil_mode, count_include_pad, std::nullopt)
  shorthand: [stride, padding]

- schema: >-
    avg_pool2d(Tensor input, int[] kernel_size, *, int[]? stride=None, int[] padding=0,
    bool ceil_mode=False, bool count_include_pad=True, int? divisor_override=None) -> Tensor
  doc: |
    The average of each window of images [N, C, H, W] or [C, H, W].

    The windows are those of `max_pool2d`, and the padding is zeros. Each sum is divided by
    `divisor_override` if there is one, and otherwise by the elements of its window, which include
    the padding if `count_include_pad`, but never what sticks out of it.

    The input is floating point, or int64, whose averages are truncated. A channels-last batch gives
    a channels-last result.

        Tensor halved = avg_pool2d(features, 2);
  composite: >-
    avg_pool(input, 2, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override)
  shorthand: [stride, padding]

- schema: >-
    avg_pool3d(Tensor input, int[] kernel_size, *, int[]? stride=None, int[] padding=0,
    bool ceil_mode=False, bool count_include_pad=True, int? divisor_override=None) -> Tensor
  doc: |
    The average of each window of volumes [N, C, D, H, W] or [C, D, H, W]. See `avg_pool2d`.
  composite: >-
    avg_pool(input, 3, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override)
  shorthand: [stride, padding]

- schema: adaptive_avg_pool1d(Tensor input, int[] output_size) -> Tensor
  doc: |
    Averages signals [N, C, L] or [C, L] to the spatial size `output_size`. See
    `adaptive_avg_pool2d`.
  composite: adaptive_avg_pool(input, 1, output_size)

- schema: adaptive_avg_pool2d(Tensor input, int[] output_size) -> Tensor
  doc: |
    Averages images [N, C, H, W] or [C, H, W] to the spatial size `output_size`.

    `output_size` has one value, or one for each spatial dimension; in Python, None keeps the size
    of the input. Along a dimension that goes from n to m, element i is the mean of the elements
    from floor(i * n / m) to before ceil((i + 1) * n / m). The input is floating point, and a
    channels-last batch gives a channels-last result.

        Tensor descriptors = flatten(adaptive_avg_pool2d(features, 1), 1);
  composite: adaptive_avg_pool(input, 2, output_size)

- schema: adaptive_avg_pool3d(Tensor input, int[] output_size) -> Tensor
  doc: |
    Averages volumes [N, C, D, H, W] or [C, D, H, W] to the spatial size `output_size`. See
    `adaptive_avg_pool2d`.
  composite: adaptive_avg_pool(input, 3, output_size)

# The same for any number of spatial dimensions, `axes`.

- schema: >-
    max_pool(Tensor input, int axes, int[] kernel_size, int[]? stride, int[] padding,
    int[] dilation, bool ceil_mode) -> Tensor
  kernel: max_pool
  internal: true

- schema: >-
    max_pool_located(Tensor input, int axes, int[] kernel_size, int[]? stride, int[] padding,
    int[] dilation, bool ceil_mode, bool compact) -> (Tensor values, Tensor indices)
  doc: With `compact`, the indices are int16 or int32 if that holds them.
  kernel: max_pool
  internal: true

- schema: >-
    max_pool_backward(Tensor grad_output, Tensor indices, int[] input_size, int[] input_stride,
    int axes, int[] kernel_size, int[]? stride, int[] padding, int[] dilation, bool ceil_mode)
    -> Tensor
  doc: Adds `grad_output` at `indices` to zeros of `input_size`, in the order of `input_stride`.
  kernel: max_pool_backward
  internal: true

- schema: >-
    max_pool_pick(Tensor input, Tensor indices, int axes, int[] kernel_size, int[]? stride,
    int[] padding, int[] dilation, bool ceil_mode) -> Tensor
  doc: The elements of `input` at `indices`, which is the adjoint of max_pool_backward.
  kernel: max_pool_backward
  internal: true

- schema: >-
    avg_pool(Tensor input, int axes, int[] kernel_size, int[]? stride, int[] padding,
    bool ceil_mode, bool count_include_pad, int? divisor_override) -> Tensor
  kernel: avg_pool
  internal: true

- schema: >-
    avg_pool_backward(Tensor grad_output, int[] input_size, int[] input_stride, int axes,
    int[] kernel_size, int[]? stride, int[] padding, bool ceil_mode, bool count_include_pad,
    int? divisor_override) -> Tensor
  doc: The adjoint of avg_pool, for an input of `input_size`, in the order of `input_stride`.
  kernel: avg_pool
  internal: true

- schema: adaptive_avg_pool(Tensor input, int axes, int[] output_size) -> Tensor
  composite: adaptive_avg_pool
  uses: [interpolate, mean, movedim, squeeze, unsqueeze]
  internal: true
