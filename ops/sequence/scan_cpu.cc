#include "tessera/ops/sequence/scan_cpu.h"

#include "tessera/core/internal/isa.h"
#include "tessera/core/math/vec_shuffle.h"

namespace tessera::internal {
namespace {

using math::Vec;

constexpr int kLanes = Vec<double>::kLanes;

// Lines side by side are read in runs too short for the processor's prefetcher.
constexpr std::int64_t kRowsAhead = 4;

// The rows that share a load and a store of the sums of such lines.
constexpr int kBandRows = 4;

// The processor's prefetcher cannot follow rows that are read backwards, so each row fetches the
// memory after it, unless that is too much for the cache.
constexpr std::int64_t kMaxPrefetchedRow = 8192;

// No sum of the doubles in a tensor overflows if all are smaller.
constexpr double kSafeMagnitude = 0x1p960;

template <typename T>
using Sums = Vec<ScanSum<T>>;

template <typename T>
TESSERA_INLINE Sums<T> load(const T* from) {
  return math::convert<ScanSum<T>>(Vec<T, kLanes>::load(from));
}

template <typename T>
TESSERA_INLINE void store(T* to, Sums<T> x) {
  math::convert<T>(x).store(to);
}

// Sklansky's scan: in each group of 2 * kWidth lanes, the later half adds the total of the earlier.
// Unlike a scan by shifts, it never changes the sum at an element of zero.
template <bool kReverse, int kWidth = 1, typename V>
TESSERA_INLINE V scan_lanes(V x) {
  if constexpr (kWidth == kLanes) {
    return x;
  } else {
    const V earlier = shuffle(x, V(0), [](int i) {
      const bool is_later = ((i & kWidth) != 0) != kReverse;
      const int middle = i / (2 * kWidth) * (2 * kWidth) + kWidth;
      return !is_later ? kLanes + i : kReverse ? middle : middle - 1;
    });
    return scan_lanes<kReverse, 2 * kWidth>(x + earlier);
  }
}

template <bool kReverse, typename V>
TESSERA_INLINE V last_in_all_lanes(V x) {
  return shuffle(x, x, [](int) { return kReverse ? 0 : kLanes - 1; });
}

// Scans whole vectors of doubles, and returns how far it got. The sums are formed as those of
// floats are, and then so are the sums of what each step lost. A sum that is not finite makes that
// NaN. It stops there, since in the line's own order the sum might be finite.
template <bool kReverse>
TESSERA_INLINE std::int64_t scan_with_errors(const double* input, double* output,
                                             std::int64_t length, ScanState<double>& state) {
  using V = Sums<double>;
  struct Rounded {
    V before;  // the sum so far, in every lane
    V values;
    V lost;  // by each step
  };
  const auto place = [&](std::int64_t done) { return kReverse ? length - done - kLanes : done; };
  V carry = state.sum;
  const auto add_up = [&](std::int64_t done) __attribute__((always_inline)) {
    const V x = V::load(input + place(done));
    const V totals = scan_lanes<kReverse>(x);
    const V before = carry;
    const V sums = before + totals;
    carry += last_in_all_lanes<kReverse>(totals);
    ScanState<double, V> step = {shuffle(sums, before, [](int i) {
      return i == (kReverse ? kLanes - 1 : 0) ? kLanes + i : i + (kReverse ? 1 : -1);
    })};
    step.add(x);
    return Rounded{before, sums, (step.sum - sums) + step.error};
  };
  V error = state.error;
  std::int64_t done = 0;
  // Each vector is begun a turn early, since the processor cannot overlap chains this long itself.
  for (Rounded next = add_up(0); done + kLanes <= length; done += kLanes) {
    const Rounded sums = next;
    if (done + 2 * kLanes <= length) next = add_up(done + kLanes);
    const V lost = scan_lanes<kReverse>(sums.lost);
    const V result = sums.values + (error + lost);
    if (any(is_nan(result))) {
      carry = sums.before;
      break;
    }
    result.store(output + place(done));
    error += last_in_all_lanes<kReverse>(lost);
  }
  state = {carry[0], error[0]};
  return done;
}

template <bool kReverse, typename T>
TESSERA_INLINE ScanState<T> scan_row(const T* input, T* output, std::int64_t length,
                                     bool is_followed, ScanState<T> state) {
  std::int64_t done = 0;
  if constexpr (std::is_same_v<T, double>) {
    if (length >= kLanes) done = scan_with_errors<kReverse>(input, output, length, state);
  } else {
    const bool fetches = is_followed && length <= kMaxPrefetchedRow;
    Sums<T> carry = state.sum;
    for (; done + kLanes <= length; done += kLanes) {
      const std::int64_t at = kReverse ? length - done - kLanes : done;
      if (fetches) {
        __builtin_prefetch(input + length + done);
        __builtin_prefetch(output + length + done);
      }
      const Sums<T> x = scan_lanes<kReverse>(load(input + at));
      store(output + at, carry + x);
      carry += last_in_all_lanes<kReverse>(x);
    }
    state.sum = carry[0];
  }
  for (; done < length; ++done) {
    const std::int64_t at = kReverse ? length - 1 - done : done;
    state.add(input[at]);
    output[at] = static_cast<T>(state.value());
  }
  return state;
}

template <typename T>
ScanState<T> add_row(const T* input, std::int64_t length, ScanState<T> state) {
  constexpr int kChains = 4;  // hides the latency of an addition
  ScanState<T, Sums<T>> chains[kChains];
  [[maybe_unused]] Sums<T> largest = 0;
  std::int64_t done = 0;
  for (; done + kChains * kLanes <= length; done += kChains * kLanes) {
#pragma GCC unroll 4
    for (int i = 0; i < kChains; ++i) {
      const Sums<T> x = load(input + done + i * kLanes);
      chains[i].add(x);
      if constexpr (std::is_same_v<T, double>) largest = max(abs(x), largest);
    }
  }
  // In its own order the sum might overflow, and the caller then scans in that order.
  if constexpr (std::is_same_v<T, double>) {
    if (any(largest > kSafeMagnitude)) return {.sum = __builtin_inf()};
  }
  for (const auto& chain : chains) {
    for (int lane = 0; lane < kLanes; ++lane) {
      state.add(chain.sum[lane]);
      state.error += chain.error[lane];
    }
  }
  for (; done < length; ++done) state.add(input[done]);
  return state;
}

// Scans kLanes rows at once, from `first` on, by transposing squares of them. Returns how far it
// got.
template <bool kReverse>
std::int64_t scan_row_group(const ScanTile<double>& tile, std::int64_t first,
                            Carries<double>& carries) {
  using V = Sums<double>;
  ScanState<double, V> state = {V::load(carries.sums + first), V::load(carries.errors + first)};
  // The hardware cannot follow short rows side by side, so a group fetches one of the next.
  const std::int64_t ahead = tile.length <= 4 * kLanes ? 2 * kLanes : kLanes;
  const bool fetches = tile.is_followed && tile.length <= kMaxPrefetchedRow / kLanes;
  std::int64_t done = 0;
  for (; done + kLanes <= tile.length; done += kLanes) {
    const std::int64_t at = kReverse ? tile.length - done - kLanes : done;
    V square[kLanes];
#pragma GCC unroll 8
    for (int i = 0; i < kLanes; ++i) {
      square[i] = V::load(tile.input + (first + i) * tile.input_stride + at);
      if (!fetches) continue;
      __builtin_prefetch(tile.input + (first + ahead + i) * tile.input_stride + at);
      __builtin_prefetch(tile.output + (first + ahead + i) * tile.output_stride + at);
    }
    transpose(square);
#pragma GCC unroll 8
    for (int step = 0; step < kLanes; ++step) {
      V& column = square[kReverse ? kLanes - 1 - step : step];
      state.add(column);
      column = state.value();
    }
    transpose(square);
#pragma GCC unroll 8
    for (int i = 0; i < kLanes; ++i) {
      square[i].store(tile.output + (first + i) * tile.output_stride + at);
    }
  }
  state.sum.store(carries.sums + first);
  state.error.store(carries.errors + first);
  return done;
}

template <bool kReverse, typename T>
void scan_rows(const ScanTile<T> tile, Carries<T>& carries) {
  std::int64_t done = 0;  // by the group that this line is in
  for (std::int64_t line = 0; line < tile.lines; ++line) {
    if constexpr (std::is_same_v<T, double>) {
      if (line % kLanes == 0) {
        done = line + kLanes <= tile.lines ? scan_row_group<kReverse>(tile, line, carries) : 0;
      }
    }
    const std::int64_t start = kReverse ? 0 : done;
    carries.set(line, scan_row<kReverse>(tile.input + line * tile.input_stride + start,
                                         tile.output + line * tile.output_stride + start,
                                         tile.length - done, tile.is_followed, carries.get(line)));
  }
}

template <typename T>
void add_rows(const ScanTile<T> tile, Carries<T>& carries) {
  for (std::int64_t line = 0; line < tile.lines; ++line) {
    carries.set(line,
                add_row(tile.input + line * tile.input_stride, tile.length, carries.get(line)));
  }
}

// Takes the sums of each vector of lines through kRows rows, from `row` on, in registers.
template <int kRows, typename T>
TESSERA_INLINE void scan_band(const ScanTile<T>& tile, std::int64_t row, Carries<T>& carries) {
  const std::int64_t input_step = tile.reverse ? -tile.input_stride : tile.input_stride;
  const std::int64_t output_step = tile.reverse ? -tile.output_stride : tile.output_stride;
  const T* const input = tile.input + row * tile.input_stride;
  T* const output = tile.output ? tile.output + row * tile.output_stride : nullptr;
  const std::int64_t left = tile.reverse ? row + 1 : tile.length - row;
  const std::int64_t ahead = left >= kRows + kRowsAhead ? kRowsAhead : 0;
  std::int64_t line = 0;
  for (; line + kLanes <= tile.lines; line += kLanes) {
    ScanState<T, Sums<T>> state = {Sums<T>::load(carries.sums + line)};
    if constexpr (std::is_same_v<T, double>) state.error = Sums<T>::load(carries.errors + line);
#pragma GCC unroll 4
    for (int i = 0; i < kRows; ++i) {
      __builtin_prefetch(input + (i + ahead) * input_step + line);
      state.add(load(input + i * input_step + line));
      if (!output) continue;
      __builtin_prefetch(output + (i + ahead) * output_step + line);
      store(output + i * output_step + line, state.value());
    }
    state.sum.store(carries.sums + line);
    if constexpr (std::is_same_v<T, double>) state.error.store(carries.errors + line);
  }
  for (; line < tile.lines; ++line) {
    ScanState<T> state = carries.get(line);
    for (int i = 0; i < kRows; ++i) {
      state.add(input[i * input_step + line]);
      if (output) output[i * output_step + line] = static_cast<T>(state.value());
    }
    carries.set(line, state);
  }
}

template <typename T>
void scan_columns(const ScanTile<T> tile, Carries<T>& carries) {
  const auto row = [&](std::int64_t step) { return tile.reverse ? tile.length - 1 - step : step; };
  std::int64_t step = 0;
  for (; step + kBandRows <= tile.length; step += kBandRows) {
    scan_band<kBandRows>(tile, row(step), carries);
  }
  for (; step < tile.length; ++step) scan_band<1>(tile, row(step), carries);
}

}  // namespace

template <typename Isa, typename T>
void scan_cpu(Isa, ScanTile<T> tile, Carries<T>& carries) {
  if (tile.side_by_side) return scan_columns(tile, carries);
  if (!tile.output) return add_rows(tile, carries);
  tile.reverse ? scan_rows<true>(tile, carries) : scan_rows<false>(tile, carries);
}

template void scan_cpu(ThisIsa, ScanTile<float>, Carries<float>&);
template void scan_cpu(ThisIsa, ScanTile<double>, Carries<double>&);
template void scan_cpu(ThisIsa, ScanTile<std::int64_t>, Carries<std::int64_t>&);

}  // namespace tessera::internal
