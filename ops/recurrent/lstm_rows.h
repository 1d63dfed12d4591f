// The pointwise part of an LSTM step, on row-major matrices of float32 or float64.
//
// Backward starts from the same gates and state as forward, and works out the activations again:
// that costs less than keeping them, and leaves nothing between the two that has no derivative.

#pragma once

#include <cstdint>

#include "tessera/core/dtype.h"

namespace tessera::internal {

// A result may take the place of an argument of its shape.
struct LstmRows {
  DType dtype;
  std::int64_t rows;
  std::int64_t hidden;
  const void* gates;  // 4 * hidden columns, before their activations
  const void* state;  // the previous c
};

struct LstmResults {
  void* h;
  void* c;
};

struct LstmRowGradients {
  const void* h;  // null stands for zeros
  const void* c;  // likewise
  void* gates;
  void* state;
};

// On all threads.
void update_rows(const LstmRows& rows, const LstmResults& results);
void update_rows_backward(const LstmRows& rows, const LstmRowGradients& gradients);

// The units in [begin, end), counted in row-major order.
template <typename Isa>
void update_units_cpu(Isa, const LstmRows& rows, const LstmResults& results, std::int64_t begin,
                      std::int64_t end);
template <typename Isa>
void update_units_cpu(Isa, const LstmRows& rows, const LstmRowGradients& gradients,
                      std::int64_t begin, std::int64_t end);

}  // namespace tessera::internal
