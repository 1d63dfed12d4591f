// A float64 holds the product of six float32 numbers, whatever they are. So after every six, the
// exponent of a running product moves to an integer. A float64 factor gives up its own at once.

#include "tessera/ops/reduction/scaled_product_cpu.h"

#include "tessera/core/internal/isa.h"
#include "tessera/core/math/vec.h"
#include "tessera/ops/reduction/fold_cpu.h"

namespace tessera::internal {
namespace {

using Doubles = math::Vec<double>;
using Integers = math::Vec<std::int64_t>;
constexpr std::int64_t kLanes = Doubles::kLanes;
constexpr int kGroup = 6;

constexpr int kFractionBits = 52;
constexpr std::int64_t kBias = 1023;

// Any larger power of two overflows or underflows too, and half of this one is a normal number.
constexpr std::int64_t kMaxExponent = 2000;

struct Scaled {
  static Scaled load(const ScaledValues& values, std::int64_t i, std::int64_t count = kLanes) {
    return {Doubles::load(values.significands + i, count),
            Integers::load(values.exponents + i, count)};
  }

  void store(const ScaledValues& values, std::int64_t i) const {
    significand.store(values.significands + i);
    exponent.store(values.exponents + i);
  }

  Scaled operator*(const Scaled& other) const {
    return {significand * other.significand, exponent + other.exponent};
  }

  // The same numbers, with normal significands in [1, 4) and subnormal ones above 2^-52.
  // Multiplying by a power of two leaves zeros, infinities and NaN as they are.
  Scaled reduced() const {
    const Integers field = math::bit_cast<std::int64_t>(significand) & (0x7ffLL << kFractionBits);
    const Doubles scale =
        max(math::bit_cast<double>(Integers(2 * kBias << kFractionBits) - field), __DBL_MIN__);
    const auto biased = math::bit_cast<std::uint64_t>(scale) >> kFractionBits;
    return {significand * scale, exponent + (kBias - math::bit_cast<std::int64_t>(biased))};
  }

  Doubles significand = 1;
  Integers exponent = 0;
};

template <typename T>
Doubles load_doubles(const T* from, std::int64_t count) {
  return math::convert<double>(math::Vec<T, kLanes>::load(from, count));
}

Doubles load_doubles(const BFloat16* from, std::int64_t count) {
  using Words = math::Vec<std::uint16_t, kLanes>;
  const Words words = Words::load(reinterpret_cast<const std::uint16_t*>(from), count);
  auto floats = math::bit_cast<float>(math::convert<std::int32_t>(words) << 16);
#if defined(__AVX2__)
  asm("" : "+v"(floats.raw));  // or GCC looks through the shift, and widens lane by lane
#endif
  return math::convert<double>(floats);
}

// The first `count` lanes from memory, and 1 in the others.
template <typename T>
Scaled load_factors(const T* from, std::int64_t count) {
  Doubles x = load_doubles(from, count);
  if (count < kLanes) x = select(Doubles::first(count), x, 1);
  return sizeof(T) == sizeof(double) ? Scaled{x}.reduced() : Scaled{x};
}

// The end of a row, from `col` on. A whole vector that ends there loads quicker than part of one.
template <typename T>
Scaled load_last_factors(const T* row, std::int64_t col, std::int64_t cols) {
  if (cols < kLanes) return load_factors(row, cols);
  const Doubles whole = load_doubles(row + cols - kLanes, kLanes);
  const Doubles x = select(Doubles::first(kLanes - (cols - col)), 1, whole);
  return sizeof(T) == sizeof(double) ? Scaled{x}.reduced() : Scaled{x};
}

template <typename T>
Scaled group_product(const T* data, std::int64_t stride, std::int64_t count) {
  static_assert(kGroup == 6);
  const auto at = [&](int i) { return load_factors(data + i * stride, count); };
  return (at(0) * at(1)) * (at(2) * at(3)) * (at(4) * at(5));
}

// The lanes of the result multiply to the product of the row.
template <typename T>
Scaled row_product(const T* factors, std::int64_t cols) {
  constexpr std::int64_t kStep = kGroup * kLanes;
  // Two running products hide the latency of reducing one.
  Scaled even;
  Scaled odd;
  std::int64_t col = 0;
  for (; col + 2 * kStep <= cols; col += 2 * kStep) {
    even = (even * group_product(factors + col, kLanes, kLanes)).reduced();
    odd = (odd * group_product(factors + col + kStep, kLanes, kLanes)).reduced();
  }
  if (col + kStep <= cols) {
    even = (even * group_product(factors + col, kLanes, kLanes)).reduced();
    col += kStep;
  }
  for (; col + kLanes <= cols; col += kLanes) odd = odd * load_factors(factors + col, kLanes);
  if (col < cols) odd = odd * load_last_factors(factors, col, cols);
  return (even * odd).reduced();
}

// Rows of at most one group. They go side by side, which leaves no branch between them.
template <typename T>
void multiply_short_rows(Scaled (&totals)[kLanes], const T* data, std::int64_t cols,
                         std::int64_t stride) {
  const auto for_each_row = [&](const auto& update) {
#pragma GCC unroll 8
    for (int i = 0; i < kLanes; ++i) totals[i] = update(totals[i], data + i * stride);
  };
  std::int64_t col = 0;
  for (; col + kLanes <= cols; col += kLanes) {
    for_each_row([&](Scaled x, const T* row) { return x * load_factors(row + col, kLanes); });
  }
  if (col < cols) {
    for_each_row([&](Scaled x, const T* row) { return x * load_last_factors(row, col, cols); });
  }
  for_each_row([](Scaled x, const T*) { return x.reduced(); });
}

// A vector of rows shares the shuffles that combine the lanes of each.
template <typename T>
[[gnu::flatten]] void multiply_rows(const ScaledValues& products, const void* data,
                                    std::int64_t rows, std::int64_t cols, std::int64_t stride) {
  for (std::int64_t row = 0; row < rows; row += kLanes) {
    const T* const first = static_cast<const T*>(data) + row * stride;
    const auto combine_lanes = [&](const Scaled(&totals)[kLanes]) {
      Doubles significands[kLanes];
      Integers exponents[kLanes];
#pragma GCC unroll 8
      for (int i = 0; i < kLanes; ++i) {
        significands[i] = totals[i].significand;
        exponents[i] = totals[i].exponent;
      }
      Scaled{fold_lanes(significands, [](Doubles a, Doubles b) { return a * b; }),
             fold_lanes(exponents, AddTerms{})}
          .store(products, row);
    };
    if (cols <= kGroup * kLanes && row + kLanes <= rows) {
      Scaled totals[kLanes];
      multiply_short_rows(totals, first, cols, stride);
      combine_lanes(totals);
    } else {
      Scaled totals[kLanes];
      for (int i = 0; i < kLanes && row + i < rows; ++i) {
        totals[i] = row_product(first + i * stride, cols);
      }
      combine_lanes(totals);
    }
  }
}

// Multiplies `factors(col, count)` into each vector of `products`, which are 1 if `fresh`.
template <typename Factors>
void update(ScaledValues products, bool fresh, std::int64_t cols, const Factors& factors) {
  const auto step = [&](std::int64_t col, std::int64_t count) {
    const Scaled before = fresh ? Scaled{} : Scaled::load(products, col);
    (before * factors(col, count)).reduced().store(products, col);
  };
  std::int64_t col = 0;
  for (; col + kLanes <= cols; col += kLanes) step(col, kLanes);
  if (col < cols) step(col, cols - col);
}

template <typename T>
[[gnu::flatten]] void multiply_columns(const ScaledValues& products, const void* data,
                                       std::int64_t rows, std::int64_t cols, std::int64_t stride) {
  const T* const factors = static_cast<const T*>(data);
  const std::int64_t spare = rows % kGroup;
  if (spare > 0) {
    update(products, /*fresh=*/true, cols, [&](std::int64_t col, std::int64_t count) {
      Scaled product;
      for (std::int64_t row = 0; row < spare; ++row) {
        product = product * load_factors(factors + row * stride + col, count);
      }
      return product;
    });
  }
  for (std::int64_t row = spare; row < rows; row += kGroup) {
    update(products, /*fresh=*/row == 0, cols, [&](std::int64_t col, std::int64_t count) {
      return group_product(factors + row * stride + col, stride, count);
    });
  }
}

// Two groups need no exponents: if their product leaves the range of float64, so does the result.
template <typename T>
[[gnu::flatten]] void multiply_short_columns(double* products, const void* data, std::int64_t rows,
                                             std::int64_t cols, std::int64_t stride) {
  static_assert(kShortProduct == 2 * kGroup);
  const auto step = [&](std::int64_t col, std::int64_t count) {
    const T* const factors = static_cast<const T*>(data) + col;
    const bool has_group = rows >= kGroup;
    const Doubles first = has_group ? group_product(factors, stride, count).significand : 1;
    Doubles rest = 1;
    for (std::int64_t row = has_group ? kGroup : 0; row < rows; ++row) {
      rest *= load_doubles(factors + row * stride, count);
    }
    (first * rest).store(products + col);
  };
  if (cols < kLanes) return step(0, cols);
  // The last vector overlaps the one before it.
  for (std::int64_t col = 0; col < cols; col += kLanes) {
    step(col + kLanes <= cols ? col : cols - kLanes, kLanes);
  }
}

[[gnu::flatten]] void merge(const ScaledValues& products, const ScaledValues& factors,
                            std::int64_t rows, std::int64_t cols, std::int64_t stride) {
  for (std::int64_t row = 0; row < rows; ++row) {
    update(products, /*fresh=*/row == 0, cols, [&](std::int64_t col, std::int64_t count) {
      return Scaled::load(factors, row * stride + col, count);
    });
  }
}

[[gnu::flatten]] void restore(const ScaledValues& products, std::int64_t count) {
  const auto power_of_two = [](Integers n) {
    return math::bit_cast<double>((n + kBias) << kFractionBits);
  };
  for (std::int64_t i = 0; i < count; i += kLanes) {
    const Scaled product = Scaled::load(products, i);
    if (all((product.exponent > -kBias) & (product.exponent < kBias))) [[likely]] {
      (product.significand * power_of_two(product.exponent)).store(products.significands + i);
      continue;
    }
    const Integers exponent = min(max(product.exponent, -kMaxExponent), kMaxExponent);
    const Integers half = exponent >> 1;
    (product.significand * power_of_two(half) * power_of_two(exponent - half))
        .store(products.significands + i);
  }
}

}  // namespace

template <typename Isa>
ScaledProductKernels scaled_product_kernels_cpu(Isa, DType dtype) {
  if (dtype == DType::kFloat32) {
    return {multiply_rows<float>, multiply_columns<float>, merge, restore,
            multiply_short_columns<float>};
  }
  if (dtype == DType::kBFloat16) {
    return {multiply_rows<BFloat16>, multiply_columns<BFloat16>, merge, restore,
            multiply_short_columns<BFloat16>};
  }
  return {multiply_rows<double>, multiply_columns<double>, merge, restore, nullptr};
}

template ScaledProductKernels scaled_product_kernels_cpu(ThisIsa, DType);

}  // namespace tessera::internal
