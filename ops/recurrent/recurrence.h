// The loop over the steps of one LSTM layer, each way. Nothing here is recorded.
//
// Only what depends on the step before is inside the loop: one thin product and the pointwise
// kernel, and a second product if there is a projection.

#pragma once

#include "tessera/core/tensor.h"
#include "tessera/ops/recurrent/step_order.h"

namespace tessera::internal {

// What each step started from, a row per packed row. All are in the dtype of the arithmetic.
struct StepHistory {
  Tensor gates;
  Tensor h;
  Tensor c;
};

struct RecurrentWeights {
  Tensor w_hh;
  Tensor w_hr;  // undefined without a projection
};

// Moves the state `h` and `c` through the steps, and returns each step's h. Fills `history`, unless
// its tensors are undefined. Those and the state are contiguous, in the dtype of `input_gates`.
Tensor run_steps(const StepOrder& order, const Tensor& input_gates, const RecurrentWeights& weights,
                 const Tensor& h, const Tensor& c, const StepHistory& history);

struct StepGradients {
  Tensor gates;
  Tensor projected;  // of each step's h, if there is a projection
};

// Moves `grad_h` and `grad_c`, which are like the state, from the last step back to the first.
// `order` is that of forward, and `grad_output` may be undefined.
StepGradients run_steps_backward(const StepOrder& order, const Tensor& grad_output,
                                 const RecurrentWeights& weights, const Tensor& grad_h,
                                 const Tensor& grad_c, const StepHistory& history);

}  // namespace tessera::internal
