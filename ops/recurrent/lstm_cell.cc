#include <utility>

#include "tessera/core/internal/check.h"
#include "tessera/ops/internal/lstm_gates.h"
#include "tessera/ops/internal/lstm_update.h"
#include "tessera/ops/recurrent/lstm_arguments.h"
#include "tessera/ops/recurrent/lstm_cell.gen.h"

namespace tessera::internal {

LstmCellResult lstm_cell_composite(const Tensor& input, TensorList hx, const Tensor& w_ih,
                                   const Tensor& w_hh, const Tensor& b_ih, const Tensor& b_hh) {
  check_lstm_input(input, "input", 2);
  check_lstm_state(hx, input.dtype(), {input.size(0)}, "the batch of input");
  check(hx[1].sizes() == hx[0].sizes(), "hx[1] must have the shape of hx[0], ", hx[0].sizes(),
        ", got ", hx[1].sizes());
  const LstmWeights weights = {.w_ih = w_ih, .w_hh = w_hh, .b_ih = b_ih, .b_hh = b_hh};
  check_lstm_weights(weights, input.dtype(),
                     {.features = input.size(1), .hidden = hx[1].size(1), .width = hx[0].size(1)});

  auto [h, c] = lstm_update(lstm_gates(input, w_ih, weights.bias(), hx[0], w_hh), hx[1]);
  return {std::move(h), std::move(c)};
}

}  // namespace tessera::internal
