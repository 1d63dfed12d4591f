#include "tessera/nn/lstm_cell.h"

#include "tessera/nn/internal/fan_in_uniform.h"
#include "tessera/nn/internal/recurrent_arguments.h"
#include "tessera/nn/internal/repr.h"
#include "tessera/ops/empty.h"
#include "tessera/ops/squeeze.h"
#include "tessera/ops/unsqueeze.h"

namespace tessera::nn {

namespace recurrent = internal::recurrent;

LSTMCell::LSTMCell(std::int64_t input_size, std::int64_t hidden_size,
                   const LSTMCellOptions& options) try
    : weight_ih(register_parameter("weight_ih",
                                   empty({recurrent::gate_rows(4, hidden_size), input_size}))),
      weight_hh(register_parameter("weight_hh", empty({4 * hidden_size, hidden_size}))),
      bias_ih(register_parameter("bias_ih", options.bias ? empty({4 * hidden_size}) : Tensor())),
      bias_hh(register_parameter("bias_hh", options.bias ? empty({4 * hidden_size}) : Tensor())) {
  reset_parameters();
} catch (const Error& error) {
  internal::rethrow_from("LSTMCell", error);
}

LstmCellResult LSTMCell::forward(const Tensor& input, TensorList hx) const try {
  recurrent::check_input(input, 2, weight_ih.size(1), weight_ih);
  const std::int64_t batched[] = {input.size(0), weight_hh.size(1)};
  const IntList shape(batched + 2 - input.dim(), input.dim());
  const auto [h, c] = recurrent::lstm_state(hx, shape, shape, input);
  if (input.dim() == 2) return lstm_cell(input, {h, c}, weight_ih, weight_hh, bias_ih, bias_hh);

  const LstmCellResult next = forward(unsqueeze(input, 0), {unsqueeze(h, 0), unsqueeze(c, 0)});
  return {squeeze(next.h, 0), squeeze(next.c, 0)};
} catch (const Error& error) {
  internal::rethrow_from("LSTMCell", error);
}

void LSTMCell::reset_parameters() const {
  internal::fan_in_uniform_({weight_ih, weight_hh, bias_ih, bias_hh}, weight_hh.size(1));
}

std::string LSTMCell::extra_repr() const {
  return internal::repr(weight_ih.size(1), weight_hh.size(1),
                        bias_ih.defined() ? "" : "bias=False");
}

}  // namespace tessera::nn
