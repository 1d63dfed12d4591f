- enum: InterpolateMode
  doc: How interpolate computes a pixel from those around it.
  values: [nearest, nearest-exact, linear, bilinear, bicubic, trilinear, lanczos, area]

- schema: >-
    interpolate(Tensor input, int[]? size=None, *, float[]? scale_factor=None,
    InterpolateMode mode=nearest, bool? align_corners=None, bool? recompute_scale_factor=None,
    bool antialias=False) -> Tensor
  doc: |
    Resizes signals [N, C, W], images [N, C, H, W] or volumes [N, C, D, H, W].

    Give either `size` or `scale_factor`, with one value for all spatial dimensions or one for each.
    A scale factor gives the size floor(size * scale_factor), and also sets the spacing of the
    samples, unless `recompute_scale_factor` asks for the spacing that fits the rounded size.

    `nearest`, `nearest-exact` (which goes by pixel centres) and `area` (the mean of the pixels
    that an output pixel touches) take any of the three shapes. `linear` is for signals,
    `trilinear` for volumes, and `bilinear`, `bicubic` and `lanczos` for images. These five take
    two more options. `align_corners` lines up the centres of the corner pixels rather than their
    outer edges. `antialias` widens the filter when shrinking, as Pillow does, and gives `bicubic`
    Pillow's coefficient, -0.5 instead of -0.75.

    The input is floating point or uint8. `bicubic` and `lanczos` may overshoot: floats are left as
    they are, and uint8 is rounded (halves to even) and saturated once, at the end. A channels-last
    image or volume gives a channels-last result.

        Tensor thumbnail = interpolate(photo, {224, 224},
                                       {.mode = InterpolateMode::kBilinear, .antialias = true});
        Tensor doubled = interpolate(features, {.scale_factor = 2});
  kernel: interpolate

- schema: >-
    interpolate_backward(Tensor grad_output, int[] input_size, int[]? size, float[]? scale_factor,
    InterpolateMode mode, bool? align_corners, bool? recompute_scale_factor, bool antialias)
    -> Tensor
  doc: The adjoint of interpolate, for an input of shape `input_size`.
  kernel: interpolate
  internal: true
