#include "tessera/nn/internal/recurrent_arguments.h"

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/zeros.h"

namespace tessera::internal::recurrent {

void check_positive(std::int64_t value, const char* name) {
  check(value > 0, name, " must be positive, got ", value);
}

void check_probability(double value, const char* name) {
  check(value >= 0 && value <= 1, name, " must be in [0, 1], got ", value);
}

std::int64_t gate_rows(std::int64_t gates, std::int64_t hidden_size) {
  check_positive(hidden_size, "hidden_size");
  return checked_numel({gates, hidden_size});
}

void check_input(const Tensor& input, std::int64_t batched_rank, std::int64_t features,
                 const Tensor& weight) {
  check(input.defined(), "input must be defined");
  check(input.dim() == batched_rank || input.dim() == batched_rank - 1, "input must have ",
        batched_rank, " dimensions, or ", batched_rank - 1, " without a batch, got shape ",
        input.sizes());
  check(input.size(-1) == features, "input must have ", features,
        " features (input_size), got shape ", input.sizes());
  check(input.dtype() == weight.dtype(), "input must have the dtype of the weights, ",
        weight.dtype(), ", got ", input.dtype());
}

void check_state(const Tensor& state, const char* name, IntList shape, const Tensor& input) {
  check(state.defined(), name, " must be defined");
  check(state.sizes() == shape, name, " must have shape ", shape, " for an input of shape ",
        input.sizes(), ", got ", state.sizes());
  check(state.dtype() == input.dtype(), name, " must have the dtype of the input, ", input.dtype(),
        ", got ", state.dtype());
}

std::array<Tensor, 2> lstm_state(TensorList hx, IntList h_shape, IntList c_shape,
                                 const Tensor& input) {
  if (hx.empty()) return {zeros(h_shape, input.options()), zeros(c_shape, input.options())};
  check(hx.size() == 2, "hx must hold 2 tensors, h and c, or none, got ", hx.size());
  check_state(hx[0], "hx[0]", h_shape, input);
  check_state(hx[1], "hx[1]", c_shape, input);
  return {hx[0], hx[1]};
}

}  // namespace tessera::internal::recurrent
