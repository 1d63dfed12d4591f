// Finishes the sums that several blocks of a fused kernel have parts of.

#pragma once

#include <cstdint>

#include "tessera/core/device.h"
#include "tessera/core/dtype.h"
#include "tessera/core/list.h"

namespace tessera::internal::cuda::fused {

struct PartialSums {
  const double* partials;  // [copies, count]
  std::int64_t copies;
  std::int64_t count;
  void* result;  // [count]
  DType dtype;   // of the result: float32 or float64
};

// Adds in a fixed order. One launch serves many sums.
void add_partials(ListRef<PartialSums> sums, Device device);

}  // namespace tessera::internal::cuda::fused
