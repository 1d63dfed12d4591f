// What the two back ends of discounted_cumsum are given.

#pragma once

#include <cstdint>

#include "tessera/core/device.h"
#include "tessera/core/internal/cuda_entry.h"

namespace tessera::internal {

// Independent sequences that lie side by side.
template <typename T>
struct DiscountedColumns {
  const T* input;  // both point at the first step
  T* result;
  std::int64_t steps;
  std::int64_t step_stride;  // negative to run backwards
  std::int64_t columns;
  T gamma;
};

template <typename T, typename Isa>
void discounted_cumsum_cpu(Isa, const DiscountedColumns<T>& call);

namespace cuda {

TESSERA_CUDA_ENTRY void discounted_cumsum(Device device, const DiscountedColumns<float>& call);
TESSERA_CUDA_ENTRY void discounted_cumsum(Device device, const DiscountedColumns<double>& call);

}  // namespace cuda
}  // namespace tessera::internal
