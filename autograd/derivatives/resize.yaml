# A resize is linear, so it and its adjoint are each other's derivative.
interpolate:
  input: >-
    interpolate_backward(grad, input.sizes(), size, scale_factor, mode, align_corners,
    recompute_scale_factor, antialias)
interpolate_backward:
  grad_output: >-
    interpolate(grad, size, {.scale_factor = scale_factor, .mode = mode,
    .align_corners = align_corners, .recompute_scale_factor = recompute_scale_factor,
    .antialias = antialias})
