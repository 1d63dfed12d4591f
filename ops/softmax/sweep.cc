#include "tessera/ops/softmax/sweep.h"

#include <algorithm>

#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/core/internal/shape.h"
#include "tessera/core/internal/tile.h"
#include "tessera/core/internal/tile_cpu.h"
#include "tessera/ops/softmax/pairwise_sum.h"

namespace tessera::internal {
namespace {

using enum SweepOperands::Slot;

// Three operands of this size, and the next block's input, about fill the first-level cache.
constexpr std::int64_t kBlockBytes = 8 << 10;

// Shorter lines are put side by side: that costs less than their tails and their sums across lanes.
// The second limit is for a third operand, which is one more transposition.
constexpr std::int64_t kShortLine = 24;
constexpr std::int64_t kShortLineOfThree = 8;

// The lines that fill a vector of any width, and a cache line when they lie side by side.
constexpr std::int64_t kLineGroup = 16;

// Lines that lie side by side are read in runs of at least this many, which the processor's
// prefetcher can follow.
constexpr std::int64_t kMinRunBytes = 1024;

// A block beyond the first size is cut into segments if there are too few for the threads to share.
// One beyond the second always is, which bounds the memory for copies.
constexpr std::int64_t kLargeBlockBytes = 256 << 10;
constexpr std::int64_t kHugeBlockBytes = 2 << 20;
constexpr std::int64_t kEnoughBlocks = 8;
constexpr std::int64_t kSegmentBytes = 64 << 10;
constexpr std::int64_t kMinSegmentLength = 64;  // each leaves a partial result per line

// The next block is prefetched only if it can stay in the second-level cache beside this one.
constexpr std::int64_t kMaxPrefetchedBytes = 128 << 10;

// An element costs as much as copying this many.
constexpr std::int64_t kElementCost = 2;

template <typename T>
const SoftmaxPasses<T>& current_passes() {
  return *with_isa([](auto isa) { return &softmax_passes_cpu<T>(isa); });
}

template <typename T>
T largest_of(const T* values, std::int64_t count) {
  return *std::max_element(values, values + count);
}

// With a line in each row, whatever the layout of the panel.
template <typename T>
StridedMatrix as_matrix(const Panel<T>& panel, PanelRows<T> rows) {
  const StridedMatrix matrix = row_major(rows.data, dtype_of<T>(), rows.stride);
  return panel.side_by_side ? matrix.transposed() : matrix;
}

}  // namespace

template <typename T>
Sweep<T>::Sweep(const SweepOperands& operands, std::int64_t dim)
    : loop_({&operands.output, &operands.input, &operands.other, &operands.labels,
             &operands.line_values},
            dim),
      passes_(current_passes<T>()),
      length_(line_length(operands.input, dim)),
      side_by_side_(loop_.lines_per_plane() >= kLineGroup &&
                    (loop_.side_by_side() ||
                     length_ < (operands.other.defined() ? kShortLineOfThree : kShortLine))),
      segment_length_(length_) {
  constexpr std::int64_t kSize = sizeof(T);
  std::int64_t height = kBlockBytes / kSize / length_;
  if (side_by_side_) {
    height = std::max(height / kLineGroup * kLineGroup,
                      loop_.side_by_side() ? kMinRunBytes / kSize : kLineGroup);
    // A block that leaves the cache anyway is best read in the longest runs.
    if (height * length_ > kLargeBlockBytes / kSize) height = kMaxPanelLines;
  } else if (std::ranges::any_of(std::array{kOutput, kInput, kOther},
                                 [&](int slot) { return loop_.layout(slot).col_stride > 1; })) {
    height = std::max(height, kLineGroup);
  }
  height_ = std::clamp<std::int64_t>(height, 1, std::min(kMaxPanelLines, loop_.lines_per_plane()));
  if (height_ * length_ > (blocks() < kEnoughBlocks ? kLargeBlockBytes : kHugeBlockBytes) / kSize) {
    segment_length_ = std::max(kSegmentBytes / kSize / height_, kMinSegmentLength);
  }
  if (operands.may_stream && !side_by_side_ && segment_length_ == length_ &&
      loop_.layout(kOutput).has_rows_of(dtype_of<T>()) && length_ * kSize % kCacheLineBytes == 0) {
    const std::int64_t bytes = operands.output.numel() * operands.output.element_size();
    streams_ = is_streamed(bytes, operands.other.defined() ? 2 * bytes : bytes);
  }
}

template <typename T>
void Sweep<T>::for_each_block(absl::FunctionRef<void(SweepBlock<T>&)> visit) const {
  // The threads share the blocks, or the segments of each, whichever are more.
  const std::int64_t count = blocks();
  const bool share_segments = ceil_div(length_, segment_length_) > count;
  const std::int64_t grain = share_segments ? count : grain_for(kElementCost * height_ * length_);
  loop_.for_each_block(height_, grain, [&](const LineLoop::Block& lines) {
    SweepBlock<T> block(*this, lines);
    visit(block);
    const bool ends_chunk = (lines.index + 1) % grain == 0 || lines.index + 1 == count;
    if (streams_ && ends_chunk) with_isa([](auto isa) { end_streaming_cpu(isa); });
  });
}

template <typename T>
SweepBlock<T>::SweepBlock(const Sweep<T>& sweep, const LineLoop::Block& block)
    : sweep_(sweep), block_(block) {
  if (!is_cut()) whole_ = make_panel(0, /*with_output=*/true, memory_);
}

template <typename T>
bool SweepBlock<T>::is_in_place(SweepOperands::Slot slot) const {
  const StridedMatrix& matrix = operand(slot);
  return (sweep_.side_by_side_ ? matrix.transposed() : matrix).has_rows_of(dtype_of<T>());
}

template <typename T>
Panel<T> SweepBlock<T>::make_panel(std::int64_t start, bool with_output,
                                   BlockMemory& memory) const {
  Panel<T> panel;
  panel.side_by_side = sweep_.side_by_side_;
  panel.lines = lines();
  panel.start = start;
  panel.length = std::min(sweep_.segment_length_, sweep_.length_ - start);
  // The last block may be short.
  const bool fetches = block_.index + 2 < sweep_.blocks() &&
                       lines() * sweep_.length_ <= kMaxPrefetchedBytes / std::int64_t{sizeof(T)};
  const auto rows_of = [&](SweepOperands::Slot slot) -> PanelRows<T> {
    if (!operand(slot).data) return {};
    const StridedMatrix source = operand(slot).from(0, start);
    const auto* const next = static_cast<const T*>(source.from(lines(), 0).data);
    if (is_in_place(slot)) {
      T* const data = static_cast<T*>(source.data);
      return {.data = data,
              .stride = panel.side_by_side ? source.col_stride : source.row_stride,
              .next = fetches ? next : data};
    }
    const std::int64_t cols = panel.side_by_side ? panel.lines : panel.length;
    const std::int64_t rows = panel.side_by_side ? panel.length : panel.lines;
    // Long rows get a gap, or a transposition would use few sets of the cache.
    const std::int64_t stride = cols % (kMinRunBytes / sizeof(T)) == 0 ? cols + kLineGroup : cols;
    T* const data = memory.take<T>(rows * stride);
    // Walking a copy covers as much memory as a source without gaps has, whatever its order.
    const bool is_packed = source.col_stride == 1 && source.row_stride == sweep_.length_;
    const PanelRows<T> copy = {
        .data = data, .stride = stride, .next = fetches && is_packed ? next : data};
    if (slot != kOutput) copy_matrix(as_matrix(panel, copy), source, panel.lines, panel.length);
    return copy;
  };
  if (with_output) panel.output = rows_of(kOutput);
  panel.input = rows_of(kInput);
  panel.other = rows_of(kOther);
  if (sweep_.streams_) {
    panel.streamed = panel.output;
    T* const buffer = memory.take<T>(panel.lines * panel.length);
    panel.output = {.data = buffer, .stride = panel.length, .next = buffer};
  }
  return panel;
}

template <typename T>
void SweepBlock<T>::fold_segments(T* results, Fold fold,
                                  T (*combine)(const T*, std::int64_t)) const {
  if (!is_cut()) return fold(whole_, results);
  const std::int64_t segments = ceil_div(sweep_.length_, sweep_.segment_length_);
  const Scratch scratch(segments * lines() * sizeof(T));
  T* const parts = scratch.as<T>();
  parallel_for(segments, 1, [&](std::int64_t segment, std::int64_t) {
    BlockMemory memory;
    alignas(kCacheLineBytes) PerLine<T> part;
    fold(make_panel(segment * sweep_.segment_length_, is_in_place(kOutput), memory), part);
    for (std::int64_t line = 0; line < lines(); ++line)
      parts[line * segments + segment] = part[line];
  });
  for (std::int64_t line = 0; line < lines(); ++line) {
    results[line] = combine(parts + line * segments, segments);
  }
}

template <typename T>
void SweepBlock<T>::sum(T* results, Fold fold) const {
  fold_segments(results, fold, pairwise_sum<T>);
}

template <typename T>
void SweepBlock<T>::sum_exps(T* largest, T* totals) const {
  const SoftmaxPasses<T>& passes = sweep_.passes_;
  fold_segments(largest, passes.largest, largest_of<T>);
  sum(totals, [&](const Panel<T>& panel, T* results) { passes.sum_exps(panel, largest, results); });
}

template <typename T>
void SweepBlock<T>::write_panel(const Panel<T>& panel, Write pass) const {
  pass(panel);
  if (is_in_place(kOutput)) return;
  copy_matrix(operand(kOutput).from(0, panel.start), as_matrix(panel, panel.output), panel.lines,
              panel.length);
}

template <typename T>
void SweepBlock<T>::write(Write pass) const {
  if (!is_cut()) return write_panel(whole_, pass);
  parallel_for(sweep_.length_, sweep_.segment_length_, [&](std::int64_t start, std::int64_t) {
    BlockMemory memory;
    write_panel(make_panel(start, /*with_output=*/true, memory), pass);
  });
}

template <typename T>
void SweepBlock<T>::rewrite_exps(const T* largest, Write pass) const {
  if (!is_cut() || is_in_place(kOutput)) return write(pass);
  write([&](const Panel<T>& panel) {
    alignas(kCacheLineBytes) PerLine<T> unused;
    sweep_.passes_.sum_exps(panel, largest, unused);
    pass(panel);
  });
}

template class Sweep<float>;
template class Sweep<double>;
template class SweepBlock<float>;
template class SweepBlock<double>;

}  // namespace tessera::internal
