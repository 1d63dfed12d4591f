// One pass of a pooling. A vector holds the same tap of several windows, so a fold is a chain of
// plain vector operations with nothing to do across lanes.

#include "tessera/ops/pooling/pass_cpu.h"

#include <cstdint>
#include <limits>
#include <type_traits>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/math/vec.h"
#include "tessera/core/math/vec_gather.h"
#include "tessera/core/math/vec_shuffle.h"
#include "tessera/core/math/vec_widen.h"
#include "tessera/ops/pooling/strided_lanes.h"

namespace tessera::internal::pooling {
namespace {

using math::IntFor;
using math::Vec;

// Independent chains that hide each other's latency, and share the work of a loop over taps.
constexpr int kChains = 4;

// A longer sum is split in halves, which keeps its error from growing with its length.
constexpr std::int64_t kLongestChain = 64;

// Several short rows at a time are no pattern that a hardware prefetcher follows.
constexpr std::int64_t kPrefetchBytes = 4096;

template <typename T>
using Positions = Vec<IntFor<T>>;

// What is known of some taps of a vector of windows. `add` takes in taps that come after them.
template <Fold kFold, typename T>
struct Partial {
  using Element = T;
  using Limits = std::numeric_limits<T>;
  static constexpr bool kSums = kFold == Fold::kSum;
  static constexpr bool kLocates = kFold == Fold::kLocatedMax;
  static constexpr T kNeutral = kSums                  ? T{0}
                                : Limits::has_infinity ? -Limits::infinity()
                                                       : Limits::lowest();

  TESSERA_INLINE void add(const Partial& next) {
    if constexpr (kSums) {
      value += next.value;
    } else if constexpr (kLocates) {
      const auto wins = (next.value > value) | is_nan(next.value);
      value = select(wins, next.value, value);
      position = select(wins, next.position, position);
    } else {
      value = select(is_nan(next.value), next.value, max(next.value, value));
    }
  }

  TESSERA_INLINE void store(const PassArgs& pass, std::int64_t offset, std::int64_t lanes) const {
    value.store(static_cast<T*>(pass.to) + offset, lanes);
    if constexpr (kLocates) {
      position.store(static_cast<IntFor<T>*>(pass.to_positions) + offset, lanes);
    }
  }

  Vec<T> value;
  Positions<T> position;  // of the maximum, if that is wanted
};

template <typename P, int N>
struct Chains {
  P chain[N];
};

// Folds the partials `tap(t, chain)` for t in [begin, end), which is not empty.
template <typename P, int N, typename Tap>
TESSERA_INLINE Chains<P, N> fold_in_order(std::int64_t begin, std::int64_t end, const Tap& tap) {
  Chains<P, N> result;
#pragma GCC unroll 4
  for (int i = 0; i < N; ++i) result.chain[i] = tap(begin, i);
  for (std::int64_t t = begin + 1; t < end; ++t) {
#pragma GCC unroll 4
    for (int i = 0; i < N; ++i) result.chain[i].add(tap(t, i));
  }
  return result;
}

// The same by halves.
template <typename P, int N, typename Tap>
[[gnu::noinline]] Chains<P, N> fold_halves(std::int64_t begin, std::int64_t end, const Tap& tap) {
  if (end - begin <= kLongestChain) return fold_in_order<P, N>(begin, end, tap);
  const std::int64_t middle = begin + (end - begin) / 2;
  Chains<P, N> result = fold_halves<P, N>(begin, middle, tap);
  const Chains<P, N> rest = fold_halves<P, N>(middle, end, tap);
  for (int i = 0; i < N; ++i) result.chain[i].add(rest.chain[i]);
  return result;
}

template <typename P, int N, bool kLong, typename Tap>
TESSERA_INLINE Chains<P, N> fold_taps(std::int64_t begin, std::int64_t end, const Tap& tap) {
  if constexpr (kLong) {
    return fold_halves<P, N>(begin, end, tap);
  } else {
    return fold_in_order<P, N>(begin, end, tap);
  }
}

// Vectors along runs.

// One item of the target, of which `from` and `to` are the offsets of the first tap and the result.
template <typename P, bool kLong, typename Stored>
struct Item {
  using T = typename P::Element;
  static constexpr int kLanes = Vec<T>::kLanes;

  // `N` vectors of `lanes` elements, from element `at` of the run on.
  template <int N>
  TESSERA_INLINE void fold_vectors(std::int64_t at, std::int64_t lanes = kLanes) const {
    const auto tap = [&](std::int64_t t, int i) __attribute__((always_inline)) {
      const std::int64_t offset = from + t * tap_step + at + i * kLanes;
      P partial = {math::load_as<T>(static_cast<const Stored*>(pass.from) + offset, lanes), 0};
      if constexpr (P::kLocates) {
        partial.position = (taps.first + t * pass.axis.dilation) * pass.position_step;
        if (const auto* const inner = static_cast<const IntFor<T>*>(pass.from_positions)) {
          partial.position += Positions<T>::load(inner + offset, lanes);
        }
      }
      return partial;
    };
    const Chains<P, N> result =
        P::kSums && taps.count == 0 ? Chains<P, N>{} : fold_taps<P, N, kLong>(0, taps.count, tap);
#pragma GCC unroll 4
    for (int i = 0; i < N; ++i) result.chain[i].store(pass, to + at + i * kLanes, lanes);
  }

  // The last vector is moved back to overlap the one before it.
  TESSERA_INLINE void fold(std::int64_t length) const {
    if (length < kLanes) return fold_vectors<1>(0, length);
    std::int64_t at = 0;
    for (; at + kChains * kLanes <= length; at += kChains * kLanes) fold_vectors<kChains>(at);
    if (at + 2 * kLanes <= length) {
      fold_vectors<2>(at);
      at += 2 * kLanes;
    }
    for (; at < length; at += kLanes) fold_vectors<1>(at + kLanes <= length ? at : length - kLanes);
  }

  const PassArgs& pass;
  Span taps;
  std::int64_t tap_step;
  std::int64_t from;
  std::int64_t to;
};

// The arguments are copies, which no store can alias.
template <typename P, bool kLong, typename Stored = typename P::Element>
[[gnu::noinline]] void fold_items(PassArgs pass, Runs runs) {
  for (std::int64_t line = 0; line < pass.lines; ++line) {
    for (std::int64_t j = 0; j < pass.target.count; ++j) {
      const Span taps = runs.taps[j];
      const Item<P, kLong, Stored> item = {
          .pass = pass,
          .taps = taps,
          .tap_step = pass.axis.dilation * runs.from_step,
          .from = line * pass.from_line + (taps.first - pass.source.first) * runs.from_step,
          .to = line * pass.to_line + j * runs.to_step};
      item.fold(runs.length);
    }
  }
}

template <typename P>
void fold_runs(const PassArgs& pass, const Runs& runs) {
  if constexpr (std::is_same_v<typename P::Element, float>) {
    if (runs.stored == DType::kBFloat16) return fold_items<P, false, BFloat16>(pass, runs);
    if (runs.stored == DType::kFloat16) return fold_items<P, false, Float16>(pass, runs);
  }
  if constexpr (P::kSums) {
    if (pass.axis.kernel > kLongestChain) return fold_items<P, true>(pass, runs);
  }
  fold_items<P, false>(pass, runs);
}

// Vectors along rows.

// How one tap of adjacent targets lies in a row.
enum class Pattern : std::uint8_t {
  kStride1 = 1,
  kStride2,
  kStride3,
  kStride4,
  kSpread,  // in the adjoint: within one vector, and each element in `stride` lanes
  kAny,
};

constexpr int vectors_loaded(Pattern pattern) {
  return pattern < Pattern::kSpread ? static_cast<int>(pattern) : 1;
}

// The taps of a vector of targets. Tap t of a lane is at `base + offsets + t * step` in the row.
template <typename T>
struct LaneTaps {
  std::int64_t base;
  std::int64_t step;
  std::int64_t count;
  Positions<T> offsets;
  Vec<T> depth;  // in the adjoint: how far into the window of its tap 0 each target is
};

template <typename T>
TESSERA_INLINE LaneTaps<T> forward_taps(const PassArgs& pass, std::int64_t at) {
  return {.base = start_of(pass.axis, pass.target.first + at) - pass.source.first,
          .step = pass.axis.dilation,
          .count = pass.axis.kernel,
          .offsets = Positions<T>::iota() * pass.axis.stride,
          .depth = 0};
}

// Tap 0 is the last window that starts at or before the target, and the others precede it.
template <typename T>
TESSERA_INLINE LaneTaps<T> adjoint_taps(const PassArgs& pass, std::int64_t at, std::int64_t count) {
  const std::int64_t stride = pass.axis.stride;
  const std::int64_t padded = pass.target.first + at + pass.axis.padding;
  const Vec<T> ahead = Vec<T>::iota() + padded % stride;
  const Vec<T> windows = floor((ahead + 0.5) * (T{1} / static_cast<T>(stride)));
  return {.base = padded / stride - pass.source.first,
          .step = -1,
          .count = count,
          .offsets = math::convert<IntFor<T>>(math::convert<std::int32_t>(windows)),
          .depth = ahead - windows * stride};
}

template <typename T, Pattern kPattern>
TESSERA_INLINE LaneTaps<T> taps_at(const PassArgs& pass, std::int64_t at,
                                   [[maybe_unused]] std::int64_t adjoint_count) {
  if constexpr (kPattern == Pattern::kSpread) {
    return adjoint_taps<T>(pass, at, adjoint_count);
  } else {
    return forward_taps<T>(pass, at);
  }
}

// One vector of targets, from target `at` on, in `N` rows from `line` on. Apart from kAny, the
// patterns read whole vectors, and so beyond the ends of a row.
template <typename P, Pattern kPattern, int N, bool kLong, typename T = typename P::Element>
TESSERA_INLINE void fold_lanes(const PassArgs& pass, const LaneTaps<T>& taps, std::int64_t line,
                               std::int64_t at, std::int64_t lanes) {
  using V = Vec<T>;
  using Strided = StridedLanes<T, vectors_loaded(kPattern)>;
  const Positions<T> offsets = kPattern < Pattern::kSpread ? Strided::offsets() : taps.offsets;
  constexpr bool kMayBeAdjoint =
      P::kSums && V::kIsFloat && (kPattern == Pattern::kSpread || kPattern == Pattern::kAny);
  const auto tap = [&](std::int64_t t, int i) __attribute__((always_inline)) {
    const T* const row = static_cast<const T*>(pass.from) + (line + i) * pass.from_line;
    const std::int64_t first = taps.base + t * taps.step;
    const Positions<T> places = offsets + first;
    auto inside = (places > -1) & (places < pass.source.count);
    if constexpr (kMayBeAdjoint) {
      if (kPattern == Pattern::kSpread || pass.adjoint) {
        inside = inside & (taps.depth < pass.axis.kernel - t * pass.axis.stride);
      }
    }
    V x;
    if constexpr (kPattern < Pattern::kSpread) {
      x = Strided::load(row + first);
    } else if constexpr (kPattern == Pattern::kSpread) {
      x = permute(V::load(row + first), offsets);
    } else {
      x = gather(row, math::convert<std::int32_t>(places), inside);
    }
    return P{select(inside, x, V(P::kNeutral)), places};
  };
  Chains<P, N> result = fold_taps<P, N, kLong>(0, taps.count, tap);

  if constexpr (P::kLocates) {
    // Where no element beats the padding, the first one is the maximum.
    Positions<T> earliest = offsets + taps.base;
    for (std::int64_t place = taps.base; place < 0; place += taps.step) {
      earliest = select(earliest < 0, earliest + taps.step, earliest);
    }
#pragma GCC unroll 4
    for (P& partial : result.chain) {
      partial.position = Strided::sorted(max(partial.position, earliest)) + pass.source.first;
    }
  }
#pragma GCC unroll 4
  for (int i = 0; i < N; ++i) {
    result.chain[i].value = Strided::sorted(result.chain[i].value);
    result.chain[i].store(pass, (line + i) * pass.to_line + at, lanes);
  }
}

// The same for any taps and any number of rows and lanes, reading only what it needs.
template <typename P, typename T = typename P::Element>
[[gnu::noinline]] void gather_lanes(const PassArgs& pass, LaneTaps<T> taps, Span lines,
                                    std::int64_t at, std::int64_t lanes) {
  for (std::int64_t line = lines.first; line < lines.first + lines.count; ++line) {
    if constexpr (P::kSums) {
      if (taps.count > kLongestChain) {
        fold_lanes<P, Pattern::kAny, 1, true>(pass, taps, line, at, lanes);
        continue;
      }
    }
    fold_lanes<P, Pattern::kAny, 1, false>(pass, taps, line, at, lanes);
  }
}

// kChains adjacent vectors of targets in one row, whose taps all lie in it and so need no masks.
template <typename P, Pattern kPattern, typename T = typename P::Element>
TESSERA_INLINE void fold_interior(const PassArgs& pass, const LaneTaps<T>& taps, std::int64_t line,
                                  std::int64_t at) {
  constexpr int kLanes = Vec<T>::kLanes;
  using Strided = StridedLanes<T, vectors_loaded(kPattern)>;
  const T* const row = static_cast<const T*>(pass.from) + line * pass.from_line;
  const auto tap = [&](std::int64_t t, int i) __attribute__((always_inline)) {
    const std::int64_t first = taps.base + t * taps.step;
    return P{Strided::load(row + first + i * vectors_loaded(kPattern) * kLanes), first};
  };
  Chains<P, kChains> result = fold_in_order<P, kChains>(0, taps.count, tap);
#pragma GCC unroll 4
  for (int i = 0; i < kChains; ++i) {
    P& partial = result.chain[i];
    partial.value = Strided::sorted(partial.value);
    if constexpr (P::kLocates) {
      partial.position = Strided::sorted(partial.position + Strided::offsets()) +
                         (pass.source.first + i * vectors_loaded(kPattern) * kLanes);
    }
    partial.store(pass, line * pass.to_line + at + i * kLanes, kLanes);
  }
}

// Returns whether fold_interior suits the row at `at`, and has run. A vector of windows reads
// `span` elements.
template <typename P, Pattern kPattern, int N, bool kLong, typename T>
TESSERA_INLINE bool try_interior(const PassArgs& pass, const LaneTaps<T>& taps, std::int64_t line,
                                 std::int64_t at, std::int64_t span) {
  if constexpr (N == 1 && !kLong && kPattern < Pattern::kSpread) {
    constexpr int kLanes = Vec<T>::kLanes;
    const std::int64_t last = taps.base + (kChains - 1) * vectors_loaded(kPattern) * kLanes;
    if (at + kChains * kLanes <= pass.target.count && taps.base >= 0 &&
        last + span <= pass.source.count) {
      fold_interior<P, kPattern>(pass, taps, line, at);
      return true;
    }
  }
  return false;
}

// A vector of windows whose taps all lie in the row. Each window is loaded a vector at a time, and
// a transposition turns those into taps.
template <typename P, typename T = typename P::Element>
TESSERA_INLINE void fold_squares(const PassArgs& pass, const LaneTaps<T>& taps, std::int64_t line,
                                 std::int64_t at) {
  using V = Vec<T>;
  const T* const windows = static_cast<const T*>(pass.from) + line * pass.from_line + taps.base;
  P result = {0, 0};
  for (std::int64_t first = 0; first < taps.count; first += V::kLanes) {
    V square[V::kLanes];
#pragma GCC unroll 8
    for (int i = 0; i < V::kLanes; ++i) square[i] = V::load(windows + i * pass.axis.stride + first);
    math::transpose(square);
#pragma GCC unroll 8
    for (int t = 0; t < V::kLanes; ++t) {
      if (first + t == taps.count) break;
      const P tap = {square[t], first + t};
      if (first + t == 0) {
        result = tap;
      } else {
        result.add(tap);
      }
    }
  }
  result.position += taps.offsets + (taps.base + pass.source.first);
  result.store(pass, line * pass.to_line + at, V::kLanes);
}

// Returns whether fold_squares suits a whole vector at `at`, and has run. It reads on beyond a
// window, but not beyond `readable`.
template <typename P, typename T>
TESSERA_INLINE bool try_squares(const PassArgs& pass, const LaneTaps<T>& taps, std::int64_t line,
                                std::int64_t at, std::int64_t readable) {
  constexpr int kLanes = Vec<T>::kLanes;
  if constexpr (!math::kHasMaskedMoves) {
    const std::int64_t last = taps.base + (kLanes - 1) * pass.axis.stride;
    const std::int64_t loaded = (taps.count + kLanes - 1) / kLanes * kLanes;
    if (!pass.adjoint && suits_squares(pass.axis, kLanes) && pass.target.count >= kLanes &&
        (!P::kSums || taps.count <= kLongestChain) && taps.base >= 0 &&
        last + taps.count <= pass.source.count &&
        line * pass.from_line + last + loaded <= readable) {
      fold_squares<P>(pass, taps, line, at);
      return true;
    }
  }
  return false;
}

template <int kRows, int kLength, typename T>
TESSERA_INLINE void prefetch(const T* from, std::int64_t row_stride) {
#pragma GCC unroll 4
  for (int row = 0; row < kRows; ++row) {
#pragma GCC unroll 4
    for (int i = 0; i < kLength; i += kCacheLineBytes / sizeof(T)) {
      __builtin_prefetch(from + row * row_stride + i);
    }
  }
}

// `N` rows at a time, in the order of memory. The last vector of a row overlaps the one before it.
template <typename P, Pattern kPattern, int N, bool kLong>
[[gnu::noinline]] void fold_row_groups(const PassArgs& args, Span lines) {
  using T = typename P::Element;
  constexpr int kLanes = Vec<T>::kLanes;
  constexpr int kLoaded = vectors_loaded(kPattern) * kLanes;
  const PassArgs pass = args;  // which no store can alias
  const std::int64_t width = pass.target.count;
  const std::int64_t lanes = width < kLanes ? width : kLanes;
  const std::int64_t readable = (pass.lines - 1) * pass.from_line + pass.source.count;
  const std::int64_t adjoint_count = (pass.axis.kernel - 1) / pass.axis.stride + 1;
  const std::int64_t before = kPattern == Pattern::kSpread ? adjoint_count - 1 : 0;
  const std::int64_t after = kLoaded + (kPattern == Pattern::kSpread ? 0 : reach(pass.axis) - 1);
  const std::int64_t group_bytes = N * pass.source.count * std::int64_t{sizeof(T)};
  const std::int64_t lines_ahead = (kPrefetchBytes / group_bytes + 1) * N;

  for (std::int64_t line = lines.first; line < lines.first + lines.count; line += N) {
    const std::int64_t ahead =
        line + lines_ahead + N <= pass.lines ? lines_ahead * pass.from_line : 0;
    for (std::int64_t next = 0; next < width; next += kLanes) {
      const std::int64_t at = next + lanes <= width ? next : width - lanes;
      const LaneTaps<T> taps = taps_at<T, kPattern>(pass, at, adjoint_count);
      if (try_interior<P, kPattern, N, kLong>(pass, taps, line, next, after)) {
        next += (kChains - 1) * kLanes;
        continue;
      }
      if constexpr (kPattern != Pattern::kAny) {
        const std::int64_t first = line * pass.from_line + taps.base;
        if constexpr (N > 1 && kPattern != Pattern::kSpread) {
          prefetch<N, kLoaded>(static_cast<const T*>(pass.from) + first + ahead, pass.from_line);
        }
        if (lanes == kLanes && first >= before &&
            first + (N - 1) * pass.from_line + after <= readable) {
          fold_lanes<P, kPattern, N, kLong>(pass, taps, line, at, kLanes);
          continue;
        }
      } else if (try_squares<P>(pass, taps, line, at, readable)) {
        continue;
      }
      gather_lanes<P>(args, taps, {.first = line, .count = N}, at, lanes);
    }
  }
}

template <typename P, Pattern kPattern>
void fold_rows_in(const PassArgs& pass) {
  if constexpr (P::kSums) {
    if (pass.axis.kernel > kLongestChain) {
      return fold_row_groups<P, kPattern, 1, true>(pass, {.first = 0, .count = pass.lines});
    }
  }
  const std::int64_t grouped = pass.lines / kChains * kChains;
  fold_row_groups<P, kPattern, kChains, false>(pass, {.first = 0, .count = grouped});
  fold_row_groups<P, kPattern, 1, false>(pass, {.first = grouped, .count = pass.lines - grouped});
}

template <typename P>
void fold_rows(const PassArgs& pass) {
  if constexpr (P::kSums && std::is_floating_point_v<typename P::Element>) {
    if (pass.adjoint) return fold_rows_in<P, Pattern::kSpread>(pass);
  }
  if (pass.axis.stride == 1) return fold_rows_in<P, Pattern::kStride1>(pass);
  if (pass.axis.stride == 2) return fold_rows_in<P, Pattern::kStride2>(pass);
  if constexpr (std::is_same_v<typename P::Element, float>) {
    if (pass.axis.stride == 3) return fold_rows_in<P, Pattern::kStride3>(pass);
    if (pass.axis.stride == 4) return fold_rows_in<P, Pattern::kStride4>(pass);
  }
  fold_row_groups<P, Pattern::kAny, 1, false>(pass, {.first = 0, .count = pass.lines});
}

template <Fold kFold>
PassKernels kernels_for(DType dtype) {
  const auto kernels = []<typename T>(T) {
    return PassKernels{fold_runs<Partial<kFold, T>>, fold_rows<Partial<kFold, T>>};
  };
  if constexpr (kFold != Fold::kSum) {
    if (dtype == DType::kInt32) return kernels(std::int32_t{});
  }
  if (dtype == DType::kInt64) return kernels(std::int64_t{});
  return dtype == DType::kFloat32 ? kernels(float{}) : kernels(double{});
}

}  // namespace

template <typename Isa>
PassKernels pass_kernels_cpu(Isa, Fold fold, DType dtype) {
  if (fold == Fold::kSum) return kernels_for<Fold::kSum>(dtype);
  return fold == Fold::kMax ? kernels_for<Fold::kMax>(dtype)
                            : kernels_for<Fold::kLocatedMax>(dtype);
}

template PassKernels pass_kernels_cpu(ThisIsa, Fold, DType);

}  // namespace tessera::internal::pooling
