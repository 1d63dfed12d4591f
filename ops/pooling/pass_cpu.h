// The loops behind passes.h. Elements are float32, float64, int32 or int64, and their positions
// are integers of the same width, at the same offsets. Strides count elements.

#pragma once

#include <cstdint>

#include "tessera/core/dtype.h"
#include "tessera/ops/pooling/window.h"

namespace tessera::internal::pooling {

// What becomes of the taps of a window. As in PyTorch, the maximum is the first of equal elements,
// but the last NaN.
enum class Fold : std::uint8_t { kMax, kLocatedMax, kSum };

// A pooling of `lines` lines along `axis`, or with `adjoint`, the adjoint of a sum. Each line of
// `from` holds the part `source` of the axis, and each line of `to` gets the part `target`.
struct PassArgs {
  Axis axis;
  bool adjoint;
  Span source;
  Span target;
  const void* from;
  void* to;
  const void* from_positions;  // null in the first pass
  void* to_positions;
  std::int64_t position_step;  // what a step along the axis adds to a position
  std::int64_t lines;
  std::int64_t from_line;
  std::int64_t to_line;
};

// Lines whose items are contiguous runs of `length` elements.
struct Runs {
  const Span* taps;  // of each item of the target
  DType stored;      // of `from`: that of the pass, or a 16-bit float if that is float32
  std::int64_t length;
  std::int64_t from_step;
  std::int64_t to_step;
};

// Whether `fold_rows` takes this axis. It keeps offsets in 32-bit lanes, and visits every tap, also
// those in the padding.
constexpr bool suits_rows(const Axis& axis) {
  constexpr std::int64_t kFarthest = 1 << 20;
  return axis.stride <= kFarthest && reach(axis) <= kFarthest && axis.padding <= axis.size;
}

// Whether `fold_rows` can load windows as vectors of so many lanes and transpose them, at less
// cost than gathering their taps. With AVX-512 it never does.
[[gnu::always_inline]] constexpr bool suits_squares(const Axis& axis, std::int64_t lanes) {
  return axis.dilation == 1 && 2 * axis.kernel > lanes;
}

// Beyond this stride, `fold_rows` transposes its windows or gathers their taps.
constexpr std::int64_t largest_quick_stride(DType dtype) {
  return dtype == DType::kFloat32 ? 4 : 2;
}

struct PassKernels {
  // With vectors along the runs.
  void (*fold_runs)(const PassArgs& pass, const Runs& runs);
  // With vectors along the axis, for contiguous lines that have no positions yet.
  void (*fold_rows)(const PassArgs& pass);
};

// There are no sums of int32.
template <typename Isa>
PassKernels pass_kernels_cpu(Isa, Fold fold, DType dtype);

}  // namespace tessera::internal::pooling
