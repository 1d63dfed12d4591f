// What the diagonal of one factorisation says about it.

#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

namespace tessera::internal::lu {

struct Pivots {
  // `factors` is n by n, with rows `pitch` apart.
  template <typename Real>
  Pivots(const Real* factors, std::int64_t n, std::int64_t pitch, bool is_odd)
      : product(is_odd ? -1 : 1) {
    // Beyond this the exponent is kept apart, so that no partial product can leave the range.
    constexpr long double kLargePart = 0x1p200L;
    constexpr std::int64_t kLargeExponent = 1 << 20;
    std::int64_t exponent = 0;
    for (std::int64_t i = 0; i < n; ++i) {
      const long double pivot = factors[i * (pitch + 1)];
      has_zero = has_zero || pivot == 0;
      if (pivot == 0) continue;
      are_finite = are_finite && std::isfinite(pivot);
      smallest = std::min(smallest, std::abs(pivot));
      largest = std::max(largest, std::abs(pivot));
      product *= pivot;
      if (are_finite && (std::abs(product) > kLargePart || std::abs(product) < 1 / kLargePart)) {
        int part = 0;
        product = std::frexp(product, &part);
        exponent += part;
      }
    }
    if (exponent == 0 || !are_finite) return;
    constexpr long double kMost = std::numeric_limits<long double>::max();
    const auto power = static_cast<int>(std::clamp(exponent, -kLargeExponent, kLargeExponent));
    product = std::clamp(std::ldexp(product, power), -kMost, kMost);
  }

  long double determinant() const { return has_zero ? product * 0 + 0 : product; }

  // Whether those that are not zero lie between 1 / `magnitude` and `magnitude`.
  bool are_within(long double magnitude) const {
    return are_finite && smallest >= 1 / magnitude && largest <= magnitude;
  }

  // Of those that are not zero, with the sign of the permutation. It is finite if they are, so
  // that its product with zero is zero.
  long double product;
  long double smallest = std::numeric_limits<long double>::infinity();
  long double largest = 0;
  bool has_zero = false;
  bool are_finite = true;
};

}  // namespace tessera::internal::lu
