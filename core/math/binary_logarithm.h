// log2(x) = n + log(m) / log(2), where x = 2^n m and m is near 1. Powers of two are exact.

#pragma once

#include "tessera/core/math/logarithm.h"

namespace tessera::internal::math {
inline namespace TESSERA_ISA {

template <FloatVector V>
TESSERA_INLINE V log2_from_parts(LogParts<V> parts) {
  return fma(log_from_parts(LogParts<V>{0, parts.mantissa}), kLog2E, parts.exponent);
}

template <FloatVector V>
TESSERA_INLINE V log2(V x) {
  if (all((x >= Format<V>::kMinNormal) & (x < kInfinity))) [[likely]] {
    return log2_from_parts(normal_log_parts(x));
  }
  return select((x > 0) & (x < kInfinity), log2_from_parts(log_parts(x)), log_of_special(x));
}

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::math
