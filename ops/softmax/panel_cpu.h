// The two loops over a panel, each for both of its layouts. A pass is written once, as a function
// of a Cursor:
//
//   for_each_vector(panel, [&](auto at) {
//     at.store(panel.output, at.load(panel.input) * at.of_line(factors));
//   });

#pragma once

#include <cstdint>

#include "tessera/core/math/interleave.h"
#include "tessera/core/math/vec_shuffle.h"
#include "tessera/core/math/vocabulary.h"
#include "tessera/ops/softmax/panel.h"

namespace tessera::internal {
inline namespace TESSERA_ISA {

// The place of one vector in a panel. Unless it is whole, only `count` of its lanes are inside.
template <typename T, bool kSideBySide, bool kWhole>
struct Cursor {
  using V = math::Vec<T>;

  TESSERA_INLINE V load(PanelRows<T> rows) const { return load(address(rows)); }

  TESSERA_INLINE void store(PanelRows<T> rows, V x) const {
    x.store(address(rows), kWhole ? V::kLanes : count);
  }

  // The store of a last pass that can stream.
  TESSERA_INLINE void store_result(const Panel<T>& panel, V x) const {
    if (kWhole && !kSideBySide && panel.streamed.data) return x.stream(address(panel.streamed));
    store(panel.output, x);
  }

  TESSERA_INLINE void prefetch(PanelRows<T> rows) const {
    __builtin_prefetch(rows.next + row * rows.stride + col);
  }

  // For each lane, the element of `array` that belongs to its line, or to its place in that line.
  TESSERA_INLINE V of_line(const T* array) const {
    return kSideBySide ? V::load(array + col) : V(array[row]);
  }
  TESSERA_INLINE V of_position(const T* array) const {
    return kSideBySide ? V(array[row]) : load(array + col);
  }

  TESSERA_INLINE T* address(PanelRows<T> rows) const { return rows.data + row * rows.stride + col; }
  TESSERA_INLINE V load(const T* from) const { return V::load(from, kWhole ? V::kLanes : count); }

  std::int64_t row;
  std::int64_t col;
  std::int64_t count = V::kLanes;
};

// A function of a Cursor in two parts: a long chain of steps without a branch or a store, and what
// is done with its result. The chains of several vectors can then be mixed (math/interleave.h).
template <typename Chain, typename Use>
struct Chained {
  TESSERA_INLINE auto operator()(auto at) const {
    const auto x = chain(at);
    use(at, x);
    return x;
  }

  Chain chain;
  Use use;
};

template <typename Chain, typename Use>
TESSERA_INLINE Chained<Chain, Use> chained(Chain chain, Use use) {
  return {chain, use};
}

template <typename Visit>
concept Interleaves = math::kInterleavedVectors > 1 && requires(Visit visit) { visit.chain; };

// `term`, whose result also goes to `use`.
template <typename Term, typename Use>
TESSERA_INLINE auto and_then(const Term& term, const Use& use) {
  if constexpr (Interleaves<Term>) {
    return chained(term.chain, [&](auto at, auto x) {
      term.use(at, x);
      use(at, x);
    });
  } else {
    return [&](auto at) { use(at, term(at)); };
  }
}

// Visits neighbouring whole vectors, one for each of `results`.
template <bool kSideBySide, typename T, int kCount, typename Visit>
TESSERA_INLINE void visit_batch(std::int64_t row, std::int64_t col, math::Vec<T> (&results)[kCount],
                                const Visit& visit) {
  const auto at = [&](std::int64_t i) {
    return Cursor<T, kSideBySide, true>{row, col + i * math::Vec<T>::kLanes};
  };
#pragma GCC unroll 4
  for (int i = 0; i < kCount; ++i) results[i] = visit.chain(at(i));
#pragma GCC unroll 4
  for (int i = 0; i < kCount; ++i) visit.use(at(i), results[i]);
}

template <typename T, bool kSideBySide, typename Visit>
TESSERA_INLINE void visit_rows(std::int64_t begin, std::int64_t end, std::int64_t cols,
                               const Visit& visit) {
  constexpr int kLanes = math::Vec<T>::kLanes;
  for (std::int64_t row = begin; row < end; ++row) {
    std::int64_t col = 0;
    if constexpr (Interleaves<Visit>) {
      constexpr int kBatch = math::kInterleavedVectors * kLanes;
      math::Vec<T> results[math::kInterleavedVectors];
      for (; col + kBatch <= cols; col += kBatch)
        visit_batch<kSideBySide>(row, col, results, visit);
    }
    for (; col + kLanes <= cols; col += kLanes) visit(Cursor<T, kSideBySide, true>{row, col});
    if (col < cols) visit(Cursor<T, kSideBySide, false>{row, col, cols - col});
  }
}

template <typename T, typename Visit>
TESSERA_INLINE void for_each_vector(const Panel<T>& panel, const Visit& visit) {
  if (panel.side_by_side) {
    visit_rows<T, true>(0, panel.length, panel.lines, visit);
  } else {
    visit_rows<T, false>(0, panel.lines, panel.length, visit);
  }
}

// A fold combines this many terms in each lane, and then absorbs them into its result.
inline constexpr std::int64_t kRunLength = 16;

template <typename V>
struct LargestFold {
  static constexpr double kIdentity = -math::kInfinity;
  TESSERA_INLINE static auto combine(auto a, auto b) { return max(a, b); }
  TESSERA_INLINE void absorb(V run) { result = max(result, run); }

  V result;
};

// Kahan's summation, whose error does not grow with the number of runs.
template <typename V>
struct SumFold {
  static constexpr double kIdentity = 0;
  TESSERA_INLINE static auto combine(auto a, auto b) { return a + b; }
  TESSERA_INLINE void absorb(V run) {
    const V corrected = run - excess;
    const V sum = result + corrected;
    excess = select(is_finite(sum), (sum - result) - corrected, 0);
    result = sum;
  }

  V result;
  V excess;
};

template <typename Fold>
TESSERA_INLINE Fold empty_fold() {
  Fold fold{};
  fold.result = Fold::kIdentity;
  return fold;
}

template <typename Fold, typename T, typename Term>
TESSERA_INLINE T fold_row(std::int64_t row, std::int64_t cols, const Term& term) {
  using V = math::Vec<T>;
  using Whole = Cursor<T, false, true>;
  constexpr std::int64_t kStep = 2 * V::kLanes;  // halves the chain of dependent additions
  const std::int64_t paired = cols & -kStep;
  Fold fold = empty_fold<Fold>();
  V run = Fold::kIdentity;
  std::int64_t col = 0;
  while (true) {
    const std::int64_t end = col + kRunLength * kStep < paired ? col + kRunLength * kStep : paired;
    if constexpr (Interleaves<Term>) {  // two steps at a time, added in the same order
      for (V x[4]; col + 2 * kStep <= end; col += 2 * kStep) {
        visit_batch<false>(row, col, x, term);
        run = Fold::combine(run, Fold::combine(x[0], x[1]));
        run = Fold::combine(run, Fold::combine(x[2], x[3]));
      }
    }
    for (; col < end; col += kStep) {
      const V first = term(Whole{row, col});
      run = Fold::combine(run, Fold::combine(first, term(Whole{row, col + V::kLanes})));
    }
    if (col == paired) break;
    fold.absorb(run);
    run = Fold::kIdentity;
  }
  if (col + V::kLanes <= cols) {
    run = Fold::combine(run, term(Whole{row, col}));
    col += V::kLanes;
  }
  if (col < cols) {
    const V last = term(Cursor<T, false, false>{row, col, cols - col});
    run = Fold::combine(run, select(V::first(cols - col), last, Fold::kIdentity));
  }
  return reduce(Fold::combine(fold.result, run),
                [](auto a, auto b) { return Fold::combine(a, b); });
}

// Goes row by row, with the runs in memory: rows far apart may all compete for one set of the
// cache.
template <typename Fold, typename T, typename Term>
TESSERA_INLINE void fold_columns(std::int64_t rows, std::int64_t cols, T* results,
                                 const Term& term) {
  using V = math::Vec<T>;
  const std::int64_t vectors = (cols + V::kLanes - 1) / V::kLanes;
  Fold folds[kMaxPanelLines / V::kLanes];
  const auto absorb = [&](auto at, V x) {
    Fold::combine(V::load(results + at.col), x).store(results + at.col);
  };
  for (std::int64_t row = 0; row < rows; row += kRunLength) {
    for (std::int64_t i = 0; i < vectors; ++i) V(Fold::kIdentity).store(results + i * V::kLanes);
    visit_rows<T, true>(row, row + kRunLength < rows ? row + kRunLength : rows, cols,
                        and_then(term, absorb));
    if (rows <= kRunLength) return;
    for (std::int64_t i = 0; i < vectors; ++i) {
      if (row == 0) folds[i] = empty_fold<Fold>();
      folds[i].absorb(V::load(results + i * V::kLanes));
    }
  }
  for (std::int64_t i = 0; i < vectors; ++i) folds[i].result.store(results + i * V::kLanes);
}

// Sets each line's element of `results` to the fold of `term(cursor)` over that line.
template <template <typename> typename Fold, typename T, typename Term>
TESSERA_INLINE void fold_lines(const Panel<T>& panel, T* results, const Term& term) {
  using VectorFold = Fold<math::Vec<T>>;
  if (panel.side_by_side) return fold_columns<VectorFold>(panel.length, panel.lines, results, term);
  for (std::int64_t line = 0; line < panel.lines; ++line) {
    results[line] = fold_row<VectorFold, T>(line, panel.length, term);
  }
}

}  // namespace TESSERA_ISA
}  // namespace tessera::internal
