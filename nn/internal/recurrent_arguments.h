// The checks that the recurrent modules share.

#pragma once

#include <array>
#include <cstdint>

#include "tessera/core/tensor.h"

namespace tessera::internal::recurrent {

void check_positive(std::int64_t value, const char* name);
void check_probability(double value, const char* name);

// The rows of a weight with so many gates. Throws unless `hidden_size` is positive and they fit.
std::int64_t gate_rows(std::int64_t gates, std::int64_t hidden_size);

// Throws unless `input` has `batched_rank` dimensions or one fewer, ends in the `features` of the
// module, and has the dtype of its `weight`.
void check_input(const Tensor& input, std::int64_t batched_rank, std::int64_t features,
                 const Tensor& weight);

// Throws unless `state` has this shape and the dtype of `input`.
void check_state(const Tensor& state, const char* name, IntList shape, const Tensor& input);

// The h and c of `hx`, which must have these shapes, or zeros if it is empty.
std::array<Tensor, 2> lstm_state(TensorList hx, IntList h_shape, IntList c_shape,
                                 const Tensor& input);

}  // namespace tessera::internal::recurrent
