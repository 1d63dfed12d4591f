#include "tessera/ops/random/multinomial_cpu.h"

#include "tessera/core/internal/isa.h"
#include "tessera/core/math/vec.h"
#include "tessera/ops/random/distributions.h"

namespace tessera::internal {

template <typename Isa>
void race_cpu(Isa, double* weights, const double* fractions, std::int64_t count) {
  using V = math::Vec<double>;
  const auto race = [=](std::int64_t i, std::int64_t lanes) __attribute__((always_inline)) {
    random::to_speed<math::Vec<std::uint64_t>>(V::load(weights + i, lanes),
                                               V::load(fractions + i, lanes))
        .store(weights + i, lanes);
  };
  std::int64_t i = 0;
  for (; i + V::kLanes <= count; i += V::kLanes) race(i, V::kLanes);
  if (i < count) race(i, count - i);
}

template void race_cpu(ThisIsa, double*, const double*, std::int64_t);

}  // namespace tessera::internal
