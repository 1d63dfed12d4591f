// The inner loops of every reduction, made from a combiner. Only `cpu_srcs` may include this.
//
//   struct Multiply {
//     template <typename T> static constexpr T kIdentity = 1;
//     template <typename V> TESSERA_INLINE V operator()(V a, V b) const { return a * b; }
//   };
//   const FoldKernels kernels = Fold<Multiply, float>::kernels();
//
// A combiner is associative and commutative, up to rounding. A `Term` is applied to each vector as
// it is loaded, and leaves the identity as it is. A tile holds `Stored` elements: T, or a 16-bit
// float.

#pragma once

#include <cstdint>
#include <type_traits>

#include "tessera/core/math/vec.h"
#include "tessera/core/math/vec_shuffle.h"
#include "tessera/core/math/vec_widen.h"
#include "tessera/ops/reduction/fold.h"

namespace tessera::internal {
inline namespace TESSERA_ISA {

struct AddTerms {
  template <typename T>
  static constexpr T kIdentity = 0;

  template <typename V>
  TESSERA_INLINE V operator()(V a, V b) const {
    return a + b;
  }
};

struct AsItIs {
  template <typename V>
  TESSERA_INLINE V operator()(V x) const {
    return x;
  }
};

// Every other lane of `a` and then of `b`: within groups of 16 bytes in the first rounds of
// fold_lanes, and then whole groups, because those shuffles take one instruction everywhere.
template <int kCount, int kParity, typename V>
TESSERA_INLINE V alternate_lanes(V a, V b) {
  return math::shuffle(a, b, [](int i) {
    constexpr int kGroup = 16 / sizeof(typename V::Element);
    const int group = i / kGroup;
    const int lane = i % kGroup;
    if (kCount > kGroup) return (2 * group + kParity) * kGroup + lane;
    return 2 * lane / kGroup * V::kLanes + group * kGroup + 2 * lane % kGroup + kParity;
  });
}

// Of as many vectors as there are lanes: lane i of the result combines the lanes of `vectors[i]`.
template <typename V, typename Combiner, int kCount = V::kLanes>
TESSERA_INLINE V fold_lanes(const V* vectors, Combiner combine) {
  if constexpr (kCount == 1) {
    return vectors[0];
  } else {
    const V a = fold_lanes<V, Combiner, kCount / 2>(vectors, combine);
    const V b = fold_lanes<V, Combiner, kCount / 2>(vectors + kCount / 2, combine);
    return combine(alternate_lanes<kCount, 0>(a, b), alternate_lanes<kCount, 1>(a, b));
  }
}

template <typename Combiner, typename T, typename Term = AsItIs, typename Stored = T>
class Fold {
 public:
  static FoldKernels kernels() { return {.rows = rows, .columns = columns, .merge = Plain::merge}; }

 private:
  template <typename, typename, typename, typename>
  friend class Fold;

  using Plain = Fold<Combiner, T>;  // for what has been folded before
  using V = math::Vec<T>;
  static constexpr int kLanes = V::kLanes;
  static constexpr std::int64_t kTreeElements = std::int64_t{kTreeLeaves} * kLanes;
  static constexpr T kIdentity = Combiner::template kIdentity<T>;
  static constexpr Combiner kCombine{};
  static constexpr bool kIsStoredAsIs = std::is_same_v<Stored, T>;

  static void rows(void* results, const FoldTile& tile) {
    T* const out = static_cast<T*>(results);
    const Stored* const data = static_cast<const Stored*>(tile.data);
    const std::int64_t count = tile.rows;
    const std::int64_t cols = tile.cols;
    const std::int64_t stride = tile.row_stride;
    std::int64_t row = 0;
    if constexpr (kIsStoredAsIs) {
      for (; cols < kChainLength * kLanes && row + kLanes <= count; row += kLanes) {
        const bool is_followed = stride == cols && (count - row - kLanes) * cols >= kLanes;
        fold_short_rows(data + row * stride, cols, stride, is_followed).store(out + row);
      }
    }
    for (; row < count; ++row) out[row] = fold_row(data + row * stride, cols);
  }

  static void columns(void* results, const FoldTile& tile) {
    T* const out = static_cast<T*>(results);
    const Stored* const data = static_cast<const Stored*>(tile.data);
    if (tile.cols >= kNarrowCols || tile.row_stride != tile.cols || tile.rows < 2 * kJoinedRows) {
      fold_columns(out, data, tile.rows, tile.cols, tile.row_stride);
      return;
    }
    alignas(V) T joined[kJoinedRows * kNarrowCols];
    const std::int64_t width = kJoinedRows * tile.cols;
    const std::int64_t whole = tile.rows / kJoinedRows;
    fold_columns(joined, data, whole, width, width);
    merge(joined, data + whole * width, tile.rows % kJoinedRows * tile.cols);
    Plain::fold_columns(out, joined, kJoinedRows, tile.cols, tile.cols);
  }

  static void merge(void* results, const void* others, std::int64_t count) {
    T* const out = static_cast<T*>(results);
    const Stored* const data = static_cast<const Stored*>(others);
    update(out, /*fresh=*/false, count,
           [&](std::int64_t col, std::int64_t n)
               __attribute__((always_inline)) { return load(data + col, n); });
  }

  static T fold_row(const Stored* row, std::int64_t cols) {
    V total = kIdentity;
    std::int64_t col = 0;
    while (col + kTreeElements <= cols) {
      V chain = kIdentity;
      for (int link = 0; link < kChainLength && col + kTreeElements <= cols; ++link) {
        chain = kCombine(chain, tree<kTreeLeaves>(row + col, kLanes, kLanes));
        col += kTreeElements;
      }
      total = kCombine(total, chain);
    }
    V rest = kIdentity;
    const auto take = [&]<int kCount>() __attribute__((always_inline)) {
      if (col + kCount * kLanes > cols) return;
      rest = kCombine(rest, tree<kCount>(row + col, kLanes, kLanes));
      col += kCount * kLanes;
    };
    static_assert(kTreeLeaves == 8);
    take.template operator()<4>();
    take.template operator()<2>();
    take.template operator()<1>();
    if (col < cols) rest = kCombine(rest, load(row + col, cols - col));
    return math::reduce(kCombine(total, rest), kCombine);
  }

  // Folds kLanes rows together, which share the shuffles that a short row's time would go into.
  // If `is_followed`, a vector's worth of elements lies after each.
  TESSERA_INLINE static V fold_short_rows(const Stored* data, std::int64_t cols,
                                          std::int64_t stride, bool is_followed) {
    V totals[kLanes];
    const std::int64_t whole = cols / kLanes * kLanes;
    const std::int64_t rest = cols - whole;
    const auto start_with = [&](const auto& read) __attribute__((always_inline)) {
#pragma GCC unroll 16
      for (int i = 0; i < kLanes; ++i) {
        totals[i] = kCombine(V(kIdentity), read(data + i * stride + whole));
      }
    };
    if (rest == 0) {
      start_with([](const Stored*) { return V(kIdentity); });
    } else if (!math::kHasMaskedMoves && is_followed) {  // a whole vector loads quicker
      start_with([kept = V::first(rest)](const Stored* end) {
        return Term{}(math::select(kept, V::load(end), kIdentity));
      });
    } else {
      start_with([rest](const Stored* end)
                     __attribute__((always_inline)) { return load(end, rest); });
    }
    for (std::int64_t col = 0; col < whole; col += kLanes) {
#pragma GCC unroll 16
      for (int i = 0; i < kLanes; ++i) {
        totals[i] = kCombine(totals[i], load(data + i * stride + col, kLanes));
      }
    }
    return fold_lanes(totals, kCombine);
  }

  // Sweeps a few rows at a time from end to end, so that memory is read in long runs.
  static void fold_columns(T* out, const Stored* data, std::int64_t count, std::int64_t cols,
                           std::int64_t stride) {
    const std::int64_t spare = count % kTreeLeaves;
    if (spare > 0 || count == 0) {
      update(out, /*fresh=*/true, cols,
             [&](std::int64_t col, std::int64_t n) __attribute__((always_inline)) {
               V total = kIdentity;
               for (std::int64_t row = 0; row < spare; ++row) {
                 total = kCombine(total, load(data + row * stride + col, n));
               }
               return total;
             });
    }
    for (std::int64_t row = spare; row < count; row += kTreeLeaves) {
      const Stored* const first = data + row * stride;
      update(out, /*fresh=*/row == 0, cols,
             [&](std::int64_t col, std::int64_t n) __attribute__((always_inline)) {
               return tree<kTreeLeaves>(first + col, stride, n);
             });
    }
  }

  // Combines `values(col, lanes)` into each vector of `out`, which holds nothing yet if `fresh`.
  template <typename Values>
  TESSERA_INLINE static void update(T* out, bool fresh, std::int64_t cols, const Values& values) {
    const auto step = [&](std::int64_t col, std::int64_t n) __attribute__((always_inline)) {
      kCombine(fresh ? V(kIdentity) : V::load(out + col), values(col, n)).store(out + col);
    };
    std::int64_t col = 0;
    for (; col + kLanes <= cols; col += kLanes) step(col, kLanes);
    if (col < cols) step(col, cols - col);
  }

  // Combines kCount vectors of `n` elements each, `stride` apart.
  template <int kCount>
  TESSERA_INLINE static V tree(const Stored* data, std::int64_t stride, std::int64_t n) {
    if constexpr (kCount == 1) {
      return load(data, n);
    } else {
      return kCombine(tree<kCount / 2>(data, stride, n),
                      tree<kCount / 2>(data + kCount / 2 * stride, stride, n));
    }
  }

  TESSERA_INLINE static V load(const Stored* from, std::int64_t n) {
    return Term{}(load_lanes(from, n));
  }

  // The first `n` lanes from memory, and the identity in the others.
  TESSERA_INLINE static V load_lanes(const Stored* from, std::int64_t n) {
    if (__builtin_constant_p(n) != 0 && n == kLanes) return math::load_as<T>(from);
    if constexpr (!kIsStoredAsIs) {
      return math::select(V::first(n), math::load_as<T>(from, n), kIdentity);
    } else if constexpr (sizeof(V) == 16) {  // no masked loads, but few lanes
      V lanes = kIdentity;
#pragma GCC unroll 4
      for (int i = 0; i < kLanes; ++i) {
        if (i < n) lanes.raw[i] = from[i];
      }
      return lanes;
    } else if constexpr (kIdentity == 0) {
      return V::load(from, n);
    } else {
      return math::select(V::first(n), V::load(from, n), kIdentity);
    }
  }
};

}  // namespace TESSERA_ISA
}  // namespace tessera::internal
