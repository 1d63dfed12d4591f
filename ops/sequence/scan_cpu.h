// Running sums over a tile of lines. T is float, double or std::int64_t.

#pragma once

#include <cstdint>
#include <type_traits>

#include "tessera/ops/sequence/running_sum.h"

namespace tessera::internal {

// Floats are added as doubles, and doubles with compensation. Integers wrap.
template <typename T>
using ScanSum = std::conditional_t<std::is_floating_point_v<T>, double, std::uint64_t>;
template <typename T, typename V = ScanSum<T>>
using ScanState = RunningSum<V, std::is_same_v<T, double>>;

inline constexpr std::int64_t kMaxScanLines = 512;

// What each line has added up to so far.
template <typename T>
struct Carries {
  [[gnu::always_inline]] ScanState<T> get(std::int64_t line) const {
    return {sums[line], errors[line]};
  }
  [[gnu::always_inline]] void set(std::int64_t line, ScanState<T> state) {
    sums[line] = state.sum;
    errors[line] = state.error;
  }

  alignas(64) ScanSum<T> sums[kMaxScanLines];
  ScanSum<T> errors[kMaxScanLines];
};

template <typename T>
struct ScanTile {
  bool side_by_side;  // whether a row holds one element of each line, rather than a line
  bool reverse;       // whether the sums run from the last element to the first
  std::int64_t lines;
  std::int64_t length;
  const T* input;
  std::int64_t input_stride;
  T* output;  // may be `input`, or null if only the carries are wanted
  std::int64_t output_stride;
  bool is_followed;  // by more lines in both, which may be prefetched
};

// Continues from `carries`, and updates them.
template <typename Isa, typename T>
void scan_cpu(Isa, ScanTile<T> tile, Carries<T>& carries);

}  // namespace tessera::internal
