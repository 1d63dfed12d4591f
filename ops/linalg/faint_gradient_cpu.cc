#include "tessera/ops/linalg/faint_gradient_cpu.h"

#include "tessera/core/internal/isa.h"
#include "tessera/core/math/vec.h"
#include "tessera/core/math/vec_shuffle.h"

namespace tessera::internal {
namespace {

using V = math::Vec<float>;
using Bits = math::Vec<std::int32_t>;

constexpr int kFractionBits = 23;

// Magnitudes are in the order of their bits, with NaN last.
TESSERA_INLINE Bits magnitude_of(V x) { return math::bit_cast<std::int32_t>(abs(x)); }

// A subnormal number is its bits, as an integer, times 2^-149.
TESSERA_INLINE V lifted(V x) {
  const Bits bits = magnitude_of(x);
  const V of_subnormal = math::convert<float>(bits) * (0x1p-149 * kLift);
  const V of_normal = math::bit_cast<float>(bits + (kLiftExponent << kFractionBits));
  return copysign(select(bits < 1 << kFractionBits, of_subnormal, of_normal), x);
}

}  // namespace

template <typename Isa>
float largest_magnitude_cpu(Isa, const float* values, std::int64_t count) {
  const std::int64_t whole = count - count % V::kLanes;
  Bits largest = magnitude_of(V::load(values + whole, count - whole));
  for (std::int64_t at = 0; at < whole; at += V::kLanes) {
    largest = max(largest, magnitude_of(V::load(values + at)));
  }
  return __builtin_bit_cast(float, reduce_max(largest));
}

template <typename Isa>
void lift_cpu(Isa, float* to, const float* from, std::int64_t count) {
  std::int64_t at = 0;
  for (; at + V::kLanes <= count; at += V::kLanes) lifted(V::load(from + at)).store(to + at);
  lifted(V::load(from + at, count - at)).store(to + at, count - at);
}

template float largest_magnitude_cpu(ThisIsa, const float*, std::int64_t);
template void lift_cpu(ThisIsa, float*, const float*, std::int64_t);

}  // namespace tessera::internal
