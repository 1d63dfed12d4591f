#pragma once

#include "tessera/core/math/vocabulary.h"
#include "tessera/ops/binary/maximum.h"

namespace tessera::internal::functor {

// A tie keeps `x`, and so the sign of a zero.
struct ClampMin : Maximum {
  template <typename V>
  TESSERA_INLINE V operator()(V x, V low) const {
    return Maximum()(low, x);
  }
};

struct ClampMax : Minimum {
  template <typename V>
  TESSERA_INLINE V operator()(V x, V high) const {
    return Minimum()(high, x);
  }
};

struct Clamp {
  static constexpr int kUsualNumbers = 2;
  static constexpr bool kOnlySelects = true;
  static constexpr bool kTakesBytes = true;

  template <typename V>
  TESSERA_INLINE V operator()(V x, V low, V high) const {
    // With SSE and AVX2, selecting a bound that is NaN takes twice as long as the rest.
    if constexpr (V::kIsFloat && (sizeof(V) == 16 || sizeof(V) == 32)) {
      if (all(low <= high)) [[likely]] {
        return clamp(x, low, high);
      }
    }
    return ClampMax()(ClampMin()(x, low), high);
  }
};

struct KeepGreater {
  template <typename V>
  TESSERA_INLINE V operator()(V grad, V x, V y) const {
    return select(x > y, grad, 0);
  }
};

struct KeepBetween {
  template <typename V>
  TESSERA_INLINE V operator()(V grad, V x, V low, V high) const {
    return select((x > low) & (x < high), grad, 0);
  }
};

// The gradient of `x`, or of one bound. A tie with a bound splits it evenly, unless the bounds
// meet.
struct ClampBackward {
  template <typename V>
  TESSERA_INLINE V operator()(V grad, V x, V low, V high, bool of_low, bool of_high) const {
    const auto halve_at = [&](auto tie, V otherwise) {
      return select(tie & (low < high), grad * 0.5, otherwise);
    };
    if (of_low) return halve_at(x == low, select((x < low) & (low <= high), grad, 0));
    if (of_high)
      return halve_at(x == high, select(((x > high) & (low <= high)) | (high < low), grad, 0));
    return halve_at((x == low) | (x == high), select((x < low) | (x > high), 0, grad));
  }
};

}  // namespace tessera::internal::functor
