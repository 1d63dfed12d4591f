#include <bit>
#include <cstdint>
#include <utility>

#include "tessera/cuda/kernels/begin.h"
#include "tessera/cuda/kernels/indexing/entries.h"
#include "tessera/cuda/kernels/indexing/lines.h"
#include "tessera/cuda/kernels/indexing/owners.h"
#include "tessera/cuda/kernels/visit.h"

namespace tessera::internal::cuda {
namespace {

constexpr int kThreads = 128;

// On each multiprocessor, to hide the latency of memory.
constexpr std::int64_t kFewestWarps = 4;
constexpr std::int64_t kEnoughWarps = 16;

// So few are quicker in one launch of the other kernels.
constexpr std::int64_t kFewPositions = 4096;

// A target gets at most one term in each step, and a longer chain of them would drift.
constexpr std::int64_t kMostSteps = 1024;

// The steps whose indices and values a warp loads together.
constexpr int kStepsAtOnce = 4;

TESSERA_INLINE int lane() { return static_cast<int>(threadIdx.x % kWarpSize); }

// The other lanes that are there and have the same target.
TESSERA_INLINE unsigned peers_of(const WarpLines& lines, bool is_there, int row) {
  if (lines.lines_per_warp == kWarpSize) return 0;
  const unsigned first_line = kFullWarp / ((1U << lines.lines_per_warp) - 1);
  unsigned peers = first_line << lane() % lines.lines_per_warp & ~(1U << lane());
  peers &= __ballot_sync(kFullWarp, is_there ? 1 : 0);
#pragma unroll 4
  for (int bit = 0; bit < lines.row_bits; ++bit) {
    const bool is_set = (row >> bit & 1) != 0;
    const unsigned votes = __ballot_sync(kFullWarp, is_set ? 1 : 0);
    peers &= is_set ? votes : ~votes;
  }
  return peers;
}

// The warp calls step(target, value, peers) for its next 32 positions, until its lines end.
// The target is null in lanes that have none.
template <typename T, typename Step>
TESSERA_INLINE void walk_lines(const WarpLines& lines, T* top, const T* values, const Step& step) {
  const Targets& targets = lines.targets;
  const int warp = static_cast<int>(blockIdx.x * (kThreads / kWarpSize) + threadIdx.x / kWarpSize);
  if (warp * lines.lines_per_warp >= lines.count) return;
  const int line = warp * lines.lines_per_warp + lane() % lines.lines_per_warp;
  const int size = line < lines.count ? lines.size : 0;
  const int stride = kWarpSize / lines.lines_per_warp;
  const Targets::Place start = place_of(targets, size > 0 ? line * size : 0);
  const Targets::Place& along = targets.axes[0].strides;
  const int own = lane() / lines.lines_per_warp;
#pragma unroll 1
  for (int first = 0; first < lines.size; first += kStepsAtOnce * stride) {
    const auto position = [&](int i) { return first + i * stride + own; };
    const auto loaded = [&](int i) { return position(i) < size ? position(i) : 0; };
    T terms[kStepsAtOnce];
#pragma unroll
    for (int i = 0; i < kStepsAtOnce; ++i)
      terms[i] = values[start.values + loaded(i) * along.values];
    std::int64_t rows[kStepsAtOnce];
    read_rows(
        targets.range, targets.index, [&](int i) { return start.index + loaded(i) * along.index; },
        rows);
#pragma unroll
    for (int i = 0; i < kStepsAtOnce; ++i) {
      if (first + i * stride >= lines.size) break;
      const bool is_there = position(i) < size;
      step(is_there ? top + (start.top + rows[i] * targets.row_stride) : nullptr, terms[i],
           peers_of(lines, is_there, static_cast<int>(rows[i])));
      __syncwarp();
    }
  }
}

template <typename Word>
__global__ void __launch_bounds__(kThreads)
    put_along_lines(const __grid_constant__ WarpLines lines, const std::int64_t* is_bad, Word* top,
                    const Word* values) {
  begin_kernel();
  if (*is_bad != 0) return;
  walk_lines(lines, top, values, [](Word* target, Word value, unsigned peers) {
    if (target != nullptr && peers >> lane() == 0) *target = value;
  });
}

template <typename T>
__global__ void __launch_bounds__(kThreads)
    add_along_lines(const __grid_constant__ WarpLines lines, const std::int64_t* is_bad, T* top,
                    const T* values, T weight) {
  begin_kernel();
  if (*is_bad != 0) return;
  walk_lines(lines, top, values, [=](T* target, T value, unsigned peers) {
    // Each round doubles the peers that a lane has summed, so the first ends up with all.
    const unsigned later = peers >> lane() << lane();
    const bool is_first = peers == later;
    T sum = value * weight;
    for (int next = later == 0 ? -1 : __popc(~later & (later - 1));
         __ballot_sync(kFullWarp, next >= 0 ? 1 : 0) != 0;) {
      const T more = shuffle(sum, max(next, 0));
      const int after = shuffle(next, max(next, 0));
      if (next < 0) continue;
      sum += more;
      next = after;
    }
    if (target != nullptr && is_first) *target += sum;
  });
}

LaunchConfig config_of(const WarpLines& lines, Device device) {
  return {.device = device,
          .blocks = blocks_for(lines.count, lines.lines_per_warp * (kThreads / kWarpSize)),
          .threads = kThreads};
}

}  // namespace

std::optional<WarpLines> warp_lines_of(const IndexPairing& pairing) {
  const Tensor& index = pairing.index;
  const std::int64_t size = index.size(pairing.dim);
  const std::int64_t count = index.numel() / size;
  const std::int64_t multiprocessors = limits_of(index.device()).multiprocessors;
  if (size == 1 || size > kMostSteps * kWarpSize || count < kFewestWarps * multiprocessors ||
      index.numel() <= kFewPositions || !std::in_range<int>(pairing.range.rows)) {
    return std::nullopt;
  }
  for (std::int64_t d = 0; d < index.dim(); ++d) {
    if (index.size(d) > 1 && runs_along_rows(pairing, d)) return std::nullopt;
  }
  WarpLines lines = {.targets = targets_of(pairing, Numbering::kByLine),
                     .count = static_cast<int>(count),
                     .size = static_cast<int>(size),
                     .lines_per_warp = 1,
                     .row_bits = std::bit_width<Entry>(pairing.range.rows - 1)};
  // Lanes share out lines that are short, or that are neighbours in memory.
  const bool interleave =
      lines.targets.axes[1].strides.values < lines.targets.axes[0].strides.values;
  for (int more = 2; more <= kWarpSize; more *= 2) {
    const bool are_short = size * more <= kWarpSize;
    const bool are_enough =
        count / more >= kEnoughWarps * multiprocessors && size * more <= kMostSteps * kWarpSize;
    if (are_short || (interleave && are_enough)) lines.lines_per_warp = more;
  }
  return lines;
}

void put_lines(const WarpLines& lines, const IndexPairing& pairing) {
  const Tensor verdict = screen_writes(pairing, /*marks_values=*/false);
  visit_size(pairing.top.dtype(), [&]<typename Word>(Word) {
    launch(put_along_lines<Word>, config_of(lines, verdict.device()), lines,
           verdict.data<std::int64_t>(), static_cast<Word*>(pairing.top.data_ptr()),
           static_cast<const Word*>(pairing.values.data_ptr()));
  });
}

void add_lines(const WarpLines& lines, const IndexPairing& pairing, double weight) {
  const Tensor verdict = screen_writes(pairing, /*marks_values=*/false);
  const auto add = [&]<typename T>(T factor) {
    launch(add_along_lines<T>, config_of(lines, verdict.device()), lines,
           verdict.data<std::int64_t>(), static_cast<T*>(pairing.top.data_ptr()),
           static_cast<const T*>(pairing.values.data_ptr()), factor);
  };
  pairing.top.dtype() == DType::kFloat32 ? add(static_cast<float>(weight)) : add(weight);
}

}  // namespace tessera::internal::cuda
