#include "tessera/ops/recurrent/lstm_arguments.h"

#include "tessera/core/internal/check.h"
#include "tessera/core/limits.h"
#include "tessera/ops/add.h"
#include "tessera/ops/to.h"

namespace tessera::internal {

Tensor LstmWeights::bias() const {
  if (!b_ih.defined() || !b_hh.defined()) return b_ih.defined() ? b_ih : b_hh;
  return to(b_ih, compute_dtype(b_ih.dtype())) + b_hh;
}

void check_lstm_input(const Tensor& input, std::string_view name, std::int64_t rank) {
  check(input.dim() == rank, name, " must have ", rank, " dimensions, got shape ", input.sizes());
  check(input.is_floating_point(), name, " must have a floating-point dtype, got ", input.dtype());
}

void check_lstm_state(TensorList hx, DType dtype, IntList leading, std::string_view meaning) {
  check(hx.size() == 2, "hx must hold 2 tensors, h and c, got ", hx.size());
  for (const int i : {0, 1}) {
    const IntList sizes = hx[i].sizes();
    check(sizes.size() == leading.size() + 1 && sizes.first(leading.size()) == leading, "hx[", i,
          "] must have ", leading.size() + 1, " dimensions that start with ", leading, " (",
          meaning, "), got shape ", sizes);
    check(hx[i].dtype() == dtype, "hx[", i, "] must have the dtype of the input, ", dtype, ", got ",
          hx[i].dtype());
  }
  check(hx[1].size(-1) <= kMaxTensorBytes / 4, "hx[1] is too wide to have four gates, with shape ",
        hx[1].sizes());
}

void check_lstm_weights(const LstmWeights& weights, DType dtype, const LstmSizes& sizes,
                        std::string_view place) {
  const auto check_weight = [&](const Tensor& weight, const char* name, IntList expected,
                                const char* meaning) {
    if (!weight.defined()) return;
    check(weight.sizes() == expected, name, place, " must have shape ", expected, " (", meaning,
          "), got ", weight.sizes());
    check(weight.dtype() == dtype, name, place, " must have the dtype of the input, ", dtype,
          ", got ", weight.dtype());
  };
  const auto [features, hidden, width] = sizes;
  check_weight(weights.w_ih, "w_ih", {4 * hidden, features}, "4 gates of c by the input features");
  check_weight(weights.w_hh, "w_hh", {4 * hidden, width}, "4 gates of c by the features of h");
  check_weight(weights.b_ih, "b_ih", {4 * hidden}, "4 gates of c");
  check_weight(weights.b_hh, "b_hh", {4 * hidden}, "4 gates of c");
  check_weight(weights.w_hr, "w_hr", {width, hidden}, "the features of h by those of c");
}

}  // namespace tessera::internal
