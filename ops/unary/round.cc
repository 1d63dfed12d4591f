// Rounding to a number of decimals: works out the power of ten that the functor scales by.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "tessera/core/internal/check.h"
#include "tessera/ops/internal/round_scaled.h"
#include "tessera/ops/unary/round.gen.h"

namespace tessera::internal {
namespace {

// 10^|decimals| as two factors that are finite in the type that `input` is computed in. The second
// is 1 unless it is needed.
struct Scale {
  double first;
  double second;
};

Scale scale_of(const Tensor& input, std::int64_t decimals) {
  check(input.is_floating_point(), "decimals must be 0 for ", input.dtype(), " input, got ",
        decimals);
  const std::int64_t most = input.dtype() == DType::kFloat64
                                ? std::numeric_limits<double>::max_exponent10
                                : std::numeric_limits<float>::max_exponent10;
  // Long before twice that many, every element stays as it is, or becomes zero.
  const std::int64_t digits = std::abs(std::clamp(decimals, -2 * most, 2 * most));
  const std::int64_t first = std::min(digits, most);
  return {.first = std::pow(10.0, first), .second = std::pow(10.0, digits - first)};
}

}  // namespace

Tensor round_kernel(const Tensor& input, std::int64_t decimals) {
  const auto [first, second] = scale_of(input, decimals);
  return round_scaled(input, first, second, decimals > 0);
}

void round_inplace_kernel(const Tensor& input, std::int64_t decimals) {
  const auto [first, second] = scale_of(input, decimals);
  round_scaled_(input, first, second, decimals > 0);
}

}  // namespace tessera::internal
