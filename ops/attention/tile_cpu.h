// What both passes do with a tile of scores. Only `cpu_srcs` include this.
//
// A tile has a row per key and a lane per query. A softmax over the keys then never combines lanes,
// and the keys are read as they lie in memory.

#pragma once

#include <cstdint>
#include <type_traits>

#include "tessera/core/math/approximation.h"
#include "tessera/ops/attention/problem.h"
#include "tessera/ops/attention/products_cpu.h"
#include "tessera/ops/attention/rows_cpu.h"

namespace tessera::internal::attention {
inline namespace TESSERA_ISA {

// The most queries and keys in a tile of this problem.
TESSERA_INLINE std::int64_t tile_queries(const Problem& problem) {
  return at_most(problem.queries, kTileQueries);
}
TESSERA_INLINE std::int64_t tile_keys(const Problem& problem) {
  return at_most(problem.keys, kTileKeys);
}

// With fewer queries, keys and values are read too few times to pay for packing them.
TESSERA_INLINE bool packs_keys(const Problem& problem) { return problem.queries > 32; }

// The keys of `keys` that causality shows to at least one of `queries`. The count may be negative.
TESSERA_INLINE Range causal_keys(const Problem& problem, Range queries, Range keys) {
  return problem.is_causal ? keys.part(0, queries.end() - keys.first) : keys;
}

// Has `upcoming` fetch some rows of one of a head's matrices, if it has that.
TESSERA_INLINE void expect_rows(Upcoming& upcoming, Slot slot, const StridedMatrix& matrix,
                                Range rows, std::int64_t width) {
  if (matrix.data != nullptr) upcoming.set(slot, {matrix.from(rows.first, 0), rows.count, width});
}

// Has it fetch the first block of `keys`.
TESSERA_INLINE void expect_keys(Upcoming& upcoming, const Problem& problem, const Head& head,
                                Range keys) {
  if (!packs_keys(problem)) return;
  const Range block = keys.part(0, kTileKeys);
  expect_rows(upcoming, kNextKeys, head[kKey], block, problem.key_width);
  expect_rows(upcoming, kNextValues, head[kValue], block, problem.value_width);
}

// `x` times a weight, of which zero leaves nothing.
template <typename V>
TESSERA_INLINE V weighted(V x, V weight) {
  return select(weight == 0, 0, x * weight);
}

// exp(x) / 2^shift for x <= 0, and exactly zero in place of a subnormal number.
template <typename T>
class Exponential {
 public:
  using V = math::Vec<T>;

  TESSERA_INLINE explicit Exponential(int shift = 0)
      : lowest_((shift - Format::kExponentBias) / math::kLog2E),
        rounder_(1.5 * Format::kIntegerBase + (Format::kExponentBias - shift)) {}

  // The exponentials of all keys then add up to less than 1, so a sum of values that is weighted by
  // them overflows no sooner than their mean.
  TESSERA_INLINE static Exponential for_weights(const Problem& problem) {
    return Exponential(64 - __builtin_clzll(problem.keys | 1));
  }

  TESSERA_INLINE V operator()(V x) const {
    V one[] = {x};
    apply(one);
    return one[0];
  }

  // Takes each step for all vectors in turn. One chain of steps is too long for the processor to
  // overlap with enough others.
  template <int kCount>
  TESSERA_INLINE void apply(V (&x)[kCount]) const {
    constexpr auto& kTerms = math::CoefficientsOf<V>::kExp2;
    constexpr int kLast = std::extent_v<std::remove_reference_t<decltype(kTerms)>> - 1;
    const auto for_each = [](const auto& f) __attribute__((always_inline)) {
#pragma GCC unroll 8
      for (int i = 0; i < kCount; ++i) f(i);
    };
    V rounded[kCount];  // the low bits are the result's exponent
    V sum[kCount];
    for_each([&](int i) __attribute__((always_inline)) {
      x[i] = max(lowest_, x[i]);  // keeps a NaN
      rounded[i] = fma(x[i], math::kLog2E, rounder_);
    });
    for_each([&](int i) __attribute__((always_inline)) {
      x[i] = fma(x[i], math::kLog2E, rounder_ - rounded[i]);
      sum[i] = kTerms[kLast];
    });
#pragma GCC unroll 16
    for (int term = kLast - 1; term >= 0; --term) {
      for_each([&](int i)
                   __attribute__((always_inline)) { sum[i] = fma(sum[i], x[i], kTerms[term]); });
    }
    for_each([&](int i) __attribute__((always_inline)) {
      x[i] = fma(sum[i], x[i], 1) * power_from(rounded[i]);
    });
  }

  // Replaces each score x of a column by finish(exp(x - offset)), and returns the sum of those.
  template <typename Finish>
  TESSERA_INLINE V of_column(Rows<T> column, std::int64_t keys, V offset,
                             const Finish& finish) const {
    V total = 0;
    std::int64_t j = 0;
    for (; j + 4 <= keys; j += 4) {
      V x[4];
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i) x[i] = V::load(column[j + i]) - offset;
      apply(x);
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i) (x[i] = finish(x[i])).store(column[j + i]);
      total += (x[0] + x[1]) + (x[2] + x[3]);
    }
    for (; j < keys; ++j) {
      const V x = finish((*this)(V::load(column[j]) - offset));
      x.store(column[j]);
      total += x;
    }
    return total;
  }

 private:
  using Format = math::Format<V>;

  V lowest_;
  V rounder_;
};

// a - b, but zero if they are the same infinity.
template <typename V>
TESSERA_INLINE V excess(V a, V b) {
  return select(a == b, 0, a - b);
}

// What to subtract from a column of scores with this maximum. An infinite one would give NaN, so it
// is taken off here, and leaves the infinite scores all the weight.
template <typename T>
TESSERA_INLINE math::Vec<T> finite_offset(Rows<T> column, std::int64_t keys, math::Vec<T> maximum) {
  using V = math::Vec<T>;
  if (!any(maximum == math::kInfinity)) [[likely]] {
    return maximum;
  }
  for (std::int64_t j = 0; j < keys; ++j) excess(V::load(column[j]), maximum).store(column[j]);
  return 0;
}

// A span of rows with one row per query, arranged for products with a block of keys or values.
template <typename T>
class Probes {
 public:
  Probes(const Problem& problem, std::int64_t span, std::int64_t width);

  // Takes `count` rows, times `factor`, as the tile that starts `offset` into the span.
  void set(std::int64_t offset, Rows<T> rows, std::int64_t count, double factor = 1);

  // to[j][i] is the product of row j of `rows` with probe i of that tile.
  void products(Rows<T> to, std::int64_t offset, std::int64_t count, Rows<T> rows,
                std::int64_t row_count, Upcoming& upcoming) const;

  // to[i] is the product of row i of `rows` with probe i, rounded as in `products`. `room` takes
  // the transpose of `rows`.
  void own_products(T* to, std::int64_t offset, std::int64_t count, Rows<T> rows,
                    Rows<T> room) const;

 private:
  Rows<T> tile_at(std::int64_t offset) const {
    return columns_.rows().from(offset / kTileQueries * whole_vectors<T>(width_));
  }

  std::int64_t width_;
  bool stay_rows_;  // so few would leave most lanes idle as columns
  Buffer<double> rows_;
  Buffer<T> columns_;
};

// Which keys the queries of a tile see, and what is added to their scores.
template <typename T>
class TileMask {
 public:
  explicit TileMask(const Problem& problem);

  // Moves to a tile. Returns how many of `keys` are left without the hidden ones at their end.
  std::int64_t start(const Head& head, Range queries, Range keys);

  // Adds the mask to the scores of those keys, and sets the hidden ones to -inf.
  void apply(Rows<T> scores) const;

 private:
  std::int64_t count_visible() const;
  void apply_by_key(Rows<T> scores) const;
  void apply_by_pair(Rows<T> scores) const;
  void hide_later_keys(Rows<T> scores) const;

  const Problem& problem_;
  bool has_mask_;
  bool by_key_;  // the same for every query
  bool adds_;
  T hidden_;  // the element that hides a key
  Buffer<T> staged_;
  Buffer<T> transposed_;
  Rows<T> mask_ = {};
  Range queries_ = {};
  Range keys_ = {};
};

// The factors by which dropout multiplies the weights of a tile.
template <typename T>
class TileDropout {
 public:
  explicit TileDropout(const Problem& problem);

  void draw(const Head& head, Range queries, Range keys);

  // Multiplies a tile by what was last drawn.
  void apply(Rows<T> tile) const;

 private:
  const Problem& problem_;
  Buffer<T> ones_;
  Buffer<T> by_query_;
  Buffer<T> by_key_;
  std::int64_t queries_ = 0;
  std::int64_t keys_ = 0;
};

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::attention
