// The steps of forget_mult and of its derivatives, for every back end. Each takes one element of
// every input, writes one of every output, and returns the next state.

#pragma once

#include "tessera/core/math/vocabulary.h"
#include "tessera/ops/recurrent/gated.h"

namespace tessera::internal::functor {

// {f, z} to {c}. The state is c.
struct ForgetStep {
  static constexpr int kInputs = 2;
  static constexpr int kOutputs = 1;

  template <typename V>
  TESSERA_INLINE V operator()(V state, const V (&in)[kInputs], V (&out)[kOutputs]) const {
    const auto& [f, z] = in;
    return out[0] = Gated{}(f, z) + Gated{}(1 - f, state);
  }
};

// {grad_output, f, z, the previous c} to the gradients of {f, z}. The state is the gradient that
// the later steps hand back to this step's c.
struct ForgetBackwardStep {
  static constexpr int kInputs = 4;
  static constexpr int kOutputs = 2;

  template <typename V>
  TESSERA_INLINE V operator()(V state, const V (&in)[kInputs], V (&out)[kOutputs]) const {
    const auto& [grad, f, z, previous] = in;
    const V total = grad + state;
    out[0] = 2 * Gated{}(total, 0.5 * z - 0.5 * previous);  // the whole difference may overflow
    out[1] = Gated{}(f, total);
    return Gated{}(1 - f, total);
  }
};

// {input, decay} to {y}. The state is y.
struct DecayedSumStep {
  static constexpr int kInputs = 2;
  static constexpr int kOutputs = 1;

  template <typename V>
  TESSERA_INLINE V operator()(V state, const V (&in)[kInputs], V (&out)[kOutputs]) const {
    const auto& [input, decay] = in;
    return out[0] = input + Gated{}(decay, state);
  }
};

}  // namespace tessera::internal::functor
