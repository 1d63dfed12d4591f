// The optimisers' inner loop.

#pragma once

#include <cstdint>

#include "tessera/nn/optim/internal/update_formulas.h"

namespace tessera::internal {

// Contiguous floats or doubles. A running value that the formula does not use is null.
struct UpdateRow {
  void* parameter;
  const void* gradient;
  void* running[3];
  std::int64_t count;
  bool is_double;
};

template <typename Isa, typename Formula>
void update_cpu(Isa, const Formula& formula, const UpdateRow& row);

}  // namespace tessera::internal
