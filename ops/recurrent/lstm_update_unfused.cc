// LstmUnit::backward in operators, for a backward pass that is being recorded.

#include <cstdint>

#include "tessera/core/internal/copy.h"
#include "tessera/ops/add.h"
#include "tessera/ops/cat.h"
#include "tessera/ops/internal/gated.h"
#include "tessera/ops/internal/sigmoid_backward.h"
#include "tessera/ops/internal/tanh_backward.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/narrow.h"
#include "tessera/ops/recurrent/lstm_update_unfused.gen.h"
#include "tessera/ops/sigmoid.h"
#include "tessera/ops/tanh.h"
#include "tessera/ops/to.h"

namespace tessera::internal {

LstmUpdateBackwardUnfusedResult lstm_update_backward_unfused_composite(const Tensor& grad_h,
                                                                       const Tensor& grad_c,
                                                                       const Tensor& gates,
                                                                       const Tensor& state) {
  const std::int64_t hidden = state.size(1);
  const auto block = [&](std::int64_t i) { return narrow(gates, 1, i * hidden, hidden); };
  const auto widened = [&](const Tensor& x) {
    return x.defined() ? to(x, gates.dtype()) : allocate_zeros(state.sizes(), gates.options());
  };
  const Tensor i = sigmoid(block(0));
  const Tensor f = sigmoid(block(1));
  const Tensor g = tanh(block(2));
  const Tensor o = sigmoid(block(3));
  const Tensor previous = widened(state);
  const Tensor squashed = tanh(gated(f, previous) + i * g);

  const Tensor from_h = widened(grad_h);
  const Tensor total = tanh_backward(from_h * o, squashed) + widened(grad_c);
  return {cat({sigmoid_backward(total * g, i), gated(sigmoid_backward(total, f), previous),
               tanh_backward(total * i, g), sigmoid_backward(from_h * squashed, o)},
              1),
          gated(f, total)};
}

}  // namespace tessera::internal
