#include "tessera/benchmarks/comparison/fma_loop_cpu.h"

#include "tessera/core/math/vec.h"

namespace tessera::internal {
namespace {

using V = math::Vec<float>;

// Independent sums: enough to fill two pipes of latency five, few enough to stay in registers.
constexpr int kChains = 12;

}  // namespace

template <typename Isa>
std::int64_t fma_loop_cpu(Isa, std::int64_t steps) {
  volatile float opaque = 0.5F;  // hides the values from the compiler, and takes the results
  const V factor = V(static_cast<float>(opaque));
  V chains[kChains];
#pragma GCC unroll kChains
  for (V& chain : chains) chain = V(static_cast<float>(opaque));
  for (std::int64_t step = 0; step < steps; ++step) {
#pragma GCC unroll kChains
    for (V& chain : chains) chain = fma(chain, factor, factor);
  }
  V total = factor;
#pragma GCC unroll kChains
  for (const V& chain : chains) total = total + chain;
  for (int lane = 0; lane < V::kLanes; ++lane) opaque = total.raw[lane];
  return steps * kChains * V::kLanes * 2;
}

template std::int64_t fma_loop_cpu(ThisIsa, std::int64_t);

}  // namespace tessera::internal
