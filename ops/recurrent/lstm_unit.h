// One hidden unit of a long short-term memory, for every back end.

#pragma once

#include "tessera/core/math/transcendental.h"
#include "tessera/ops/recurrent/gated.h"

namespace tessera::internal::functor {

// In the order of the blocks of a weight.
template <typename V>
struct LstmGates {
  V input;
  V forget;
  V candidate;
  V output;
};

template <typename V>
struct LstmGradients {
  LstmGates<V> gates;
  V state;
};

template <typename V>
class LstmUnit {
 public:
  // From the gates before their activations, and the previous c.
  TESSERA_INLINE LstmUnit(const LstmGates<V>& gates, V state)
      : i_(sigmoid(gates.input)),
        f_(sigmoid(gates.forget)),
        g_(tanh(gates.candidate)),
        o_(sigmoid(gates.output)),
        state_(state),
        c_(fma(i_, g_, Gated{}(f_, state))),
        squashed_(tanh(c_)) {}

  TESSERA_INLINE V c() const { return c_; }
  TESSERA_INLINE V h() const { return o_ * squashed_; }

  TESSERA_INLINE LstmGradients<V> backward(V grad_h, V grad_c) const {
    const V total = fma(grad_h * o_, fma(-squashed_, squashed_, 1), grad_c);
    return {.gates = {.input = total * g_ * (1 - i_) * i_,
                      .forget = Gated{}(total * (1 - f_) * f_, state_),
                      .candidate = total * i_ * fma(-g_, g_, 1),
                      .output = grad_h * squashed_ * (1 - o_) * o_},
            .state = Gated{}(f_, total)};
  }

 private:
  V i_;
  V f_;
  V g_;
  V o_;
  V state_;
  V c_;
  V squashed_;
};

}  // namespace tessera::internal::functor
