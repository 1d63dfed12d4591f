#include "tessera/ops/creation/ramp_cpu.h"

#include "tessera/core/internal/isa.h"
#include "tessera/core/math/vec.h"

namespace tessera::internal {

template <typename Isa, typename T>
void ramp_cpu(Isa, T* values, std::int64_t count, T origin, T step, std::int64_t first) {
  using V = math::Vec<T>;
  // Adding up steps is exact only for integers. Reals count indices, and multiply each.
  const V indices = V::iota() + first;
  V counter = V::kIsFloat ? indices : origin + indices * step;
  const V stride = V::kIsFloat ? V(V::kLanes) : V(V::kLanes) * step;
  const auto current = [&] { return V::kIsFloat ? origin + counter * step : counter; };
  std::int64_t i = 0;
  for (; i + V::kLanes <= count; i += V::kLanes, counter += stride) current().store(values + i);
  if (i < count) current().store(values + i, count - i);
}

template void ramp_cpu(ThisIsa, double*, std::int64_t, double, double, std::int64_t);
template void ramp_cpu(ThisIsa, std::int64_t*, std::int64_t, std::int64_t, std::int64_t,
                       std::int64_t);

}  // namespace tessera::internal
