// The functions that come from Eigen's packets: those that it computes both accurately and fast.

#pragma once

// Eigen's AVX-512 code leaves operands undefined on purpose, which GCC reports after inlining.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <Eigen/Core>
#include <unsupported/Eigen/SpecialFunctions>
#pragma GCC diagnostic pop

#include "tessera/core/math/exponential.h"
#include "tessera/core/math/normal_distribution.h"

namespace tessera::internal::math {
inline namespace TESSERA_ISA {

// Eigen leaves its larger functions to the inliner, hence `flatten` on each caller.
#define TESSERA_INLINE_EIGEN [[gnu::flatten]] TESSERA_INLINE

template <FloatVector V>
TESSERA_INLINE auto to_packet(V x) {
  using Packet =
      typename Eigen::internal::find_packet_by_size<typename V::Element, V::kLanes>::type;
  return Packet(x.raw);
}

template <FloatVector V>
TESSERA_INLINE_EIGEN V tanh(V x) {
  if constexpr (kIsSingle<V>) {
    return V(Eigen::internal::ptanh(to_packet(x)));
  } else {
    // Eigen's is off by 8 ULP. From 20 on the result is 1.
    const V e = expm1(2 * min(V(20), abs(x)));
    return copysign(e / (e + 2), x);
  }
}

template <FloatVector V>
TESSERA_INLINE_EIGEN V erf(V x) {
  if constexpr (kIsSingle<V>) {
    return V(Eigen::internal::perf(to_packet(x)));
  } else {
    // Beyond 1, Eigen's takes four divisions, and gives NaN once x^2 overflows.
    constexpr double kSqrtTwo = 1.4142135623730951;
    const V near = V(Eigen::internal::perf(to_packet(clamp(x, -1, 1))));
    const V far = copysign(fma(normal_tail(x * kSqrtTwo), -2, 1), x);
    return select(abs(x) > 1, far, near);
  }
}

#undef TESSERA_INLINE_EIGEN

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::math
