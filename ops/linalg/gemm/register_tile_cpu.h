// The sums that a matrix product keeps in registers, and the cutting of a result into such tiles.
// Convolutions and attention build their products on this too. Only `cpu_srcs` include it.

#pragma once

#include <cstdint>

#include "tessera/core/math/vec.h"

namespace tessera::internal::matrix_product {
inline namespace TESSERA_ISA {

TESSERA_INLINE std::int64_t at_most(std::int64_t value, std::int64_t limit) {
  return value < limit ? value : limit;
}

TESSERA_INLINE std::int64_t pieces_of(std::int64_t count, std::int64_t piece) {
  return (count + piece - 1) / piece;
}

TESSERA_INLINE std::int64_t round_up(std::int64_t value, std::int64_t multiple) {
  return pieces_of(value, multiple) * multiple;
}

// The next piece of `left` items. The last two pieces are made equal, since a small one is slow.
TESSERA_INLINE std::int64_t next_piece(std::int64_t left, std::int64_t limit) {
  if (left <= limit) return left;
  return left < 2 * limit ? (left + 1) / 2 : limit;
}

// Calls `f<count>()` for a count in [1, kMost].
template <int kMost, typename F>
TESSERA_INLINE void with_constant(std::int64_t count, const F& f) {
  if constexpr (kMost > 1) {
    if (count < kMost) return with_constant<kMost - 1>(count, f);
  }
  f.template operator()<kMost>();
}

// kRows by kVectors vectors of a result. Where a function takes `count`, it touches only so many
// lanes of each row's last vector.
template <int kRows, int kVectors, typename T>
class RegisterTile {
 public:
  using V = math::Vec<T>;

  TESSERA_INLINE RegisterTile() {
    for_each([](V& sum, int, int) __attribute__((always_inline)) { sum = 0; });
  }

  TESSERA_INLINE static std::int64_t lanes_at(int col, std::int64_t count) {
    return col == (kVectors - 1) * V::kLanes ? count : V::kLanes;
  }

  // Calls `f(sum, row, first column)` for each vector.
  template <typename F>
  TESSERA_INLINE void for_each(const F& f) {
#pragma GCC unroll 8
    for (int i = 0; i < kRows; ++i) {
#pragma GCC unroll 16
      for (int j = 0; j < kVectors; ++j) f(sums_[i][j], i, j * V::kLanes);
    }
  }

  // Adds the column whose elements are `a_stride` apart, times the row `b`.
  TESSERA_INLINE void add_term(const T* a, std::int64_t a_stride, const T* b,
                               std::int64_t count = V::kLanes) {
    for_each([&](V& sum, int i, int j) __attribute__((always_inline)) {
      sum = fma(V(a[i * a_stride]), V::load(b + j, lanes_at(j, count)), sum);
    });
  }

  // The same for the column `at` of rows that lie anywhere.
  TESSERA_INLINE void add_term(const T* const (&a)[kRows], std::int64_t at, const T* b) {
    for_each([&](V& sum, int i, int j)
                 __attribute__((always_inline)) { sum = fma(V(a[i][at]), V::load(b + j), sum); });
  }

  TESSERA_INLINE void store(T* to, std::int64_t stride, std::int64_t count = V::kLanes) {
    for_each([&](V& sum, int i, int j) __attribute__((always_inline)) {
      sum.store(to + i * stride + j, lanes_at(j, count));
    });
  }

  TESSERA_INLINE void add_to(T* to, std::int64_t stride) {
    for_each([&](V& sum, int i, int j) __attribute__((always_inline)) {
      (sum + V::load(to + i * stride + j)).store(to + i * stride + j);
    });
  }

 private:
  V sums_[kRows][kVectors];
};

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::matrix_product
