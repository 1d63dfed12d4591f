// Compiled once per instruction set. The lanes of a vector are neighbouring columns, and each step
// reads the row that the last one wrote, which is still in the cache.

#include <cstdint>

#include "tessera/core/internal/isa.h"
#include "tessera/core/math/vec.h"
#include "tessera/ops/acme/discounted_cumsum.h"

namespace tessera::internal {

template <typename T, typename Isa>
void discounted_cumsum_cpu(Isa, const DiscountedColumns<T>& call) {
  using V = math::Vec<T>;
  const V gamma = call.gamma;
  const std::int64_t rest = call.columns % V::kLanes;
  const std::int64_t whole = call.columns - rest;
  __builtin_memcpy(call.result, call.input, call.columns * sizeof(T));
  for (std::int64_t step = 1; step < call.steps; ++step) {
    const T* const x = call.input + (step * call.step_stride);
    T* const y = call.result + (step * call.step_stride);
    const T* const last = y - call.step_stride;
    for (std::int64_t i = 0; i < whole; i += V::kLanes) {
      fma(V::load(last + i), gamma, V::load(x + i)).store(y + i);
    }
    if (rest > 0) {
      fma(V::load(last + whole, rest), gamma, V::load(x + whole, rest)).store(y + whole, rest);
    }
  }
}

template void discounted_cumsum_cpu(ThisIsa, const DiscountedColumns<float>&);
template void discounted_cumsum_cpu(ThisIsa, const DiscountedColumns<double>&);

}  // namespace tessera::internal
