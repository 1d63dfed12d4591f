#include "tessera/ops/pooling/divide_cpu.h"

#include <cstdint>
#include <limits>

#include "tessera/core/internal/isa.h"
#include "tessera/core/math/vec.h"

namespace tessera::internal::pooling {
namespace {

// Then multiplying by its reciprocal gives the bits of a division, which is much slower.
template <typename T>
TESSERA_INLINE bool is_power_of_two(T whole_number) {
  constexpr int kFractionBits = std::numeric_limits<T>::digits - 1;
  using Bits = math::IntFor<T>;
  return (__builtin_bit_cast(Bits, whole_number) & ((Bits{1} << kFractionBits) - 1)) == 0;
}

template <typename T>
bool divide_rows(DivideArgs<T> args) {
  using V = math::Vec<T>;
  typename V::Mask is_not_finite = {};
  for (std::int64_t row = 0; row < args.rows; ++row) {
    const T* const from = args.from + row * args.from_row;
    T* const to = args.to + row * args.to_row;
    const bool multiplies =
        args.column_factors == nullptr && is_power_of_two(args.row_factors[row]);
    const V factor = multiplies ? 1 / args.row_factors[row] : args.row_factors[row];
    const auto quotients = [&](std::int64_t at, std::int64_t lanes) __attribute__((always_inline)) {
      const V sums = V::load(from + at, lanes);
      is_not_finite = is_not_finite | is_nan(sums * 0);
      if (multiplies) return sums * factor;
      if (args.column_factors == nullptr) return sums / factor;
      return sums / (factor * V::load(args.column_factors + at, lanes));
    };
    if (args.length < V::kLanes) {
      quotients(0, args.length).store(to, args.length);
      continue;
    }
    // The last vector overlaps the one before it, so it is read before that is written.
    const std::int64_t end = args.length - V::kLanes;
    const V last = quotients(end, V::kLanes);
    for (std::int64_t at = 0; at < end; at += V::kLanes) quotients(at, V::kLanes).store(to + at);
    last.store(to + end);
  }
  return !any(is_not_finite);
}

// No instruction set divides vectors of integers.
bool divide_rows(DivideArgs<std::int64_t> args) {
  for (std::int64_t row = 0; row < args.rows; ++row) {
    for (std::int64_t i = 0; i < args.length; ++i) {
      const std::int64_t sum = args.from[row * args.from_row + i];
      const std::int64_t divisor =
          args.row_factors[row] * (args.column_factors != nullptr ? args.column_factors[i] : 1);
      // Dividing the lowest integer by -1 would trap.
      args.to[row * args.to_row + i] =
          divisor == -1 ? static_cast<std::int64_t>(-static_cast<std::uint64_t>(sum))
                        : sum / divisor;
    }
  }
  return true;
}

}  // namespace

template <typename Isa, typename T>
bool divide_cpu(Isa, const DivideArgs<T>& args) {
  return divide_rows(args);
}

template bool divide_cpu(ThisIsa, const DivideArgs<float>&);
template bool divide_cpu(ThisIsa, const DivideArgs<double>&);
template bool divide_cpu(ThisIsa, const DivideArgs<std::int64_t>&);

}  // namespace tessera::internal::pooling
