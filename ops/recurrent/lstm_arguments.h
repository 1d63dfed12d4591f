// The arguments that lstm_cell and lstm share.

#pragma once

#include <cstdint>
#include <string_view>

#include "tessera/core/tensor.h"

namespace tessera::internal {

// The parameters of one direction of one layer. The last three may be undefined.
struct LstmWeights {
  // The sum of the biases, not rounded to a 16-bit dtype. Undefined if there are none.
  Tensor bias() const;

  Tensor w_ih;
  Tensor w_hh;
  Tensor b_ih = {};
  Tensor b_hh = {};
  Tensor w_hr = {};
};

struct LstmSizes {
  std::int64_t features;  // of the input
  std::int64_t hidden;    // of c
  std::int64_t width;     // of h
};

// Throws unless `input` has `rank` dimensions and a floating-point dtype.
void check_lstm_input(const Tensor& input, std::string_view name, std::int64_t rank);

// Throws unless `hx` is h and c, of `dtype`, and their sizes but the last are `leading`, which
// `meaning` explains.
void check_lstm_state(TensorList hx, DType dtype, IntList leading, std::string_view meaning);

// `place` follows the name of a weight in a message.
void check_lstm_weights(const LstmWeights& weights, DType dtype, const LstmSizes& sizes,
                        std::string_view place = "");

}  // namespace tessera::internal
