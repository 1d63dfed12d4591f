gated:
  gate: gated(grad, value)
  value: gated(gate, grad)

# The steps of a cell share one gradient buffer per weight.
lstm_gates:
  input:
    value: matmul_input_backward(grad, t(w_ih), input.sizes(), input.strides(), 1)
    accumulate: add_matmul_input_backward_(buffer, grad, t(w_ih), 1)
  w_ih:
    value: linear_weight_backward(grad, input, w_ih.sizes(), w_ih.strides())
    accumulate: add_matmul_other_backward_(t(buffer), grad, input, 1)
  bias: grad
  h:
    value: matmul_input_backward(grad, t(w_hh), h.sizes(), h.strides(), 1)
    accumulate: add_matmul_input_backward_(buffer, grad, t(w_hh), 1)
  w_hh:
    value: linear_weight_backward(grad, h, w_hh.sizes(), w_hh.strides())
    accumulate: add_matmul_other_backward_(t(buffer), grad, h, 1)

lstm_update:
  node: LstmCellBackward0
  gates, state: lstm_update_backward(grad_h, grad_c, gates, state)

lstm_update_backward:
  composite: lstm_update_backward_unfused(grad_h, grad_c, gates, state)

# What the backward pass reads is among the results, so second derivatives flow back through it.
lstm_steps:
  input_gates, h, c, w_hh, w_hr: >
    lstm_steps_backward(grad_output, grad_h_n, grad_c_n, grad_gates, grad_h_before, grad_c_before,
    gates, h_before, c_before, w_hh, w_hr, batch_sizes, reverse, h.sizes(), needs(w_hh), needs(w_hr))

forget_mult:
  f, z, c0: forget_mult_backward(grad, f, z, c0, result, needs(f), needs(z), needs(c0))

forget_mult_backward:
  composite: forget_mult_backward_unfused(grad_output, f, z, c0, c, wants_f, wants_z, wants_c0)

decayed_sum:
  input: decayed_sum(grad, decay, !reverse)
  decay: >
    gated(slice(reverse ? result : decayed_sum(grad, decay, true), 0, {.start = 1}),
    slice(reverse ? decayed_sum(grad, decay, false) : result, 0, {.end = -1}))
