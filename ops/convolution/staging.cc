#include "tessera/ops/convolution/staging.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/strided_matrix.h"
#include "tessera/ops/convolution/tasks.h"

namespace tessera::internal::conv {
namespace {

// The staged input should stay in the second-level cache. With many channels it may grow up to
// the second size, since each box costs a pass over the weights that few positions do not repay.
constexpr double kStagedBytes = 192 << 10;
constexpr double kMaxStagedBytes = 1536 << 10;
constexpr double kRepayingPositions = 400;
constexpr double kMinPositions = 16;

// A wide image is cut into columns, so that a box has this many rows to each halo of rows, but not
// into narrower ones than this.
constexpr std::int64_t kRowsPerHalo = 4;
constexpr std::int64_t kMinCols = 128;

// The cycles that staging a vector takes, and reading it back from the second-level cache.
constexpr double kStagingCost = 6;

// A shorter row of a plane takes as long to stage as one of this many elements.
constexpr std::int64_t kShortestRow = 16;

// Channels are cleared and filled a few at a time, while they are in the first-level cache. A
// channels-last image gives more at once, so that it is read in runs of several cache lines.
constexpr std::int64_t kClearedBytes = 16 << 10;
constexpr std::int64_t kPixelChannels = 64;

// From this step on, transposing is faster than picking out every step-th pixel.
constexpr std::int64_t kLongStep = 4;

// Pixels of up to this many channels would leave most of a square block empty. copy_matrix deals
// them out to planes, by shuffles if there are no gaps, which repays a call for a row of so many.
constexpr std::int64_t kFewChannels = 4;
constexpr std::int64_t kLongRow = 32;

// copy_matrix gets the dimensions with the shortest strides.
void copy_by_matrices(const PatchCopy& copy) {
  const bool by_pixels =
      copy.channels > 1 && (copy.to.channel_stride == 1 || copy.from.channel_stride == 1);
  const auto matrix = [&](const Patch& patch, std::int64_t slice, std::int64_t i) {
    const StridedMatrix first = {.data = patch.data,
                                 .dtype = patch.dtype,
                                 .row_stride = by_pixels ? patch.channel_stride : patch.row_stride,
                                 .col_stride = patch.col_stride};
    return first.moved(patch.slice_offset(slice) +
                       i * (by_pixels ? patch.row_stride : patch.channel_stride));
  };
  for (std::int64_t slice = 0; slice < copy.slices; ++slice) {
    if (copy.to.slice_offset(slice) == kNoSlice || copy.from.slice_offset(slice) == kNoSlice) {
      continue;
    }
    for (std::int64_t i = 0; i < (by_pixels ? copy.rows : copy.channels); ++i) {
      copy_matrix(matrix(copy.to, slice, i), matrix(copy.from, slice, i),
                  by_pixels ? copy.channels : copy.rows, copy.cols);
    }
  }
}

bool moves_few_channels(const PatchCopy& copy) {
  const auto is_between = [&](const Patch& pixels, const Patch& planes) {
    return pixels.channel_stride == 1 && planes.col_stride == 1 &&
           (copy.channels < kFewChannels || pixels.col_stride == copy.channels);
  };
  return copy.channels > 1 && copy.channels <= kFewChannels && copy.cols >= kLongRow &&
         (is_between(copy.from, copy.to) || is_between(copy.to, copy.from));
}

void copy_patch(const PatchCopy& copy) {
  if (copy.rows == 0 || copy.cols == 0) return;
  if (copy.to.dtype != copy.from.dtype || moves_few_channels(copy)) return copy_by_matrices(copy);
  with_isa([&](auto isa) { copy_patch_cpu(isa, copy); });
}

// Repeats `copy` for `count` neighbouring pixels, to planes that are `plane_stride` apart.
void copy_neighbours(const PatchCopy& copy, std::int64_t count, std::int64_t plane_stride) {
  PatchCopy one = copy;
  one.channels = count;
  one.to.channel_stride = plane_stride;
  one.from.channel_stride = 1;
  for (std::int64_t c = 0; c < copy.channels; ++c) {
    one.to.data = advance(copy.to.data, copy.to.dtype, c * copy.to.channel_stride);
    one.from.data = advance(copy.from.data, copy.from.dtype, c * copy.from.channel_stride);
    copy_patch(one);
  }
}

// The part of an image at `origin + i * step` along an axis, for i in [0, count).
struct Crossing {
  Crossing(const Image& image, int axis, std::int64_t origin, std::int64_t step, std::int64_t count)
      : valid(inside(origin, step, count, image.sizes[axis])),
        offset(valid.size() > 0 ? (origin + valid.begin * step) * image.strides[axis] : 0),
        stride(valid.size() > 1 ? step * image.strides[axis] : image.strides[axis]) {}

  Interval<std::int64_t> valid;
  std::int64_t offset;
  std::int64_t stride;
};

Patch image_patch(const Image& image, std::int64_t channel, const Crossing& y, const Crossing& x,
                  const std::int64_t* slices) {
  return {.data = advance(image.data, image.dtype,
                          channel * image.channel_stride + y.offset + x.offset),
          .dtype = image.dtype,
          .channel_stride = image.channel_stride,
          .row_stride = y.stride,
          .col_stride = x.stride,
          .slice_offsets = slices};
}

// The fewest pieces of at most `limit` items, or one more to share them evenly between two threads.
std::int64_t even_pieces(std::int64_t size, std::int64_t limit, std::int64_t others) {
  const std::int64_t pieces = ceil_div(size, limit);
  return pieces > 1 && pieces < size && pieces * others % 2 == 1 ? pieces + 1 : pieces;
}

// A box with fewer slices than the largest is computed as if it had them all, so among the cuts
// into up to twice the fewest boxes, this finds the one that wastes the least.
std::int64_t slice_pieces(std::int64_t slices, std::int64_t limit) {
  const std::int64_t fewest = ceil_div(slices, limit);
  std::int64_t best = fewest;
  const auto computed = [&](std::int64_t pieces) { return pieces * ceil_div(slices, pieces); };
  for (std::int64_t size = std::min(limit, slices); 2 * size >= limit && size > 0; --size) {
    if (computed(ceil_div(slices, size)) < computed(best)) best = ceil_div(slices, size);
  }
  return best;
}

}  // namespace

std::int64_t padded_stride(std::int64_t elements, DType dtype) {
  const std::int64_t line = kCacheLineBytes / size_of(dtype);
  return (ceil_div(elements, line) | 1) * line;
}

Staging::Planes::Planes(const Axis& axis, bool shared)
    : of_tap(axis.taps.size()), shift(axis.taps.size()) {
  const auto key = [&](std::int64_t tap) {
    const std::int64_t offset = axis.taps[tap].offset;
    const std::int64_t remainder = offset % axis.step;
    return std::pair(shared ? remainder + (remainder < 0 ? axis.step : 0) : offset, offset);
  };
  DimVector order(axis.taps.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, key);
  for (std::size_t i = 0; i < order.size(); ++i) {
    const auto [plane, offset] = key(order[i]);
    if (i == 0 || plane != key(order[i - 1]).first) origins.push_back(offset);
    of_tap[order[i]] = count() - 1;
    shift[order[i]] = (offset - origins.back()) / axis.step;
    halo = std::max(halo, shift[order[i]]);
  }
}

Staging::Staging(const Correlation& problem, const BoxLimits& limits) : problem_(problem) {
  for (int a = 0; a < kAxes; ++a) planes_[a] = Planes(problem.axes[a], /*shared=*/a != kZ);
  choose_boxes(limits);
  const std::int64_t line = kCacheLineBytes / size_of(problem.dtype);
  plane_stride_ = (ceil_div(place(rows_ + planes_[kY].halo, 0, 0), line) + 1) * line;
  channel_stride_ = padded_stride(
      checked_numel({planes_[kZ].count(), planes_[kY].count(), planes_[kX].count(), plane_stride_}),
      problem.dtype);
}

void Staging::choose_boxes(const BoxLimits& limits) {
  const Axis& y = problem_.axes[kY];
  const Axis& x = problem_.axes[kX];
  const std::int64_t slices = problem_.batch * problem_.axes[kZ].count;
  const auto positions_that_fit = [&] {
    const double bytes = std::max(
        static_cast<double>(limits.channels * size_of(problem_.dtype)) *
            static_cast<double>(planes_[kZ].count() * planes_[kY].count() * planes_[kX].count()),
        1.0);
    const double wanted =
        std::max({kStagedBytes / bytes, std::min(kRepayingPositions, kMaxStagedBytes / bytes),
                  kMinPositions});
    return std::min(static_cast<std::int64_t>(wanted), limits.positions);
  };
  const auto cut_columns = [&] {
    const std::int64_t positions = positions_that_fit();
    const std::int64_t rows =
        std::min(y.count, 1 + kRowsPerHalo * std::min(planes_[kY].halo, positions));
    col_cuts_ = ceil_div(x.count, std::min(std::max(positions / rows, kMinCols), positions));
    return ceil_div(x.count, col_cuts_);
  };
  // The cycles that a row of the box takes beyond its arithmetic. More planes mean smaller boxes,
  // of which the halo of rows is a larger part.
  const auto overhead = [&] {
    const std::int64_t cols = cut_columns();
    const std::int64_t rows = std::clamp<std::int64_t>(positions_that_fit() / cols, 1, y.count);
    const double staged_rows = static_cast<double>(planes_[kZ].count()) *
                               planes_[kY].elements(rows) / static_cast<double>(rows);
    return kStagingCost * staged_rows *
               planes_[kX].elements(std::max(cols, kShortestRow - planes_[kX].halo)) +
           limits.position_cost * static_cast<double>(planes_[kX].halo);
  };

  const double when_shared = overhead();
  Planes shared = std::exchange(planes_[kX], Planes(x, /*shared=*/false));
  if (overhead() >= when_shared) planes_[kX] = std::move(shared);
  const std::int64_t cols = cut_columns();
  pitch_ = cols + planes_[kX].halo;

  const std::int64_t lines = std::max<std::int64_t>(positions_that_fit() / cols, 1);
  row_cuts_ = even_pieces(y.count, lines, slices * col_cuts_);
  rows_ = ceil_div(y.count, row_cuts_);
  Planes apart(y, /*shared=*/false);
  if (apart.elements(rows_) < planes_[kY].elements(rows_)) planes_[kY] = std::move(apart);
  slice_cuts_ = slice_pieces(slices, row_cuts_ == 1 ? lines / rows_ : 1);
  slices_ = ceil_div(slices, slice_cuts_);
}

Box Staging::box(std::int64_t index) const {
  const auto piece = [](std::int64_t size, std::int64_t pieces, std::int64_t i) {
    return Interval{cut(size, pieces, i), cut(size, pieces, i + 1)};
  };
  const auto& [z, y, x] = problem_.axes;
  return {.slices = piece(problem_.batch * z.count, slice_cuts_, index / col_cuts_ / row_cuts_),
          .rows = piece(y.count, row_cuts_, index / col_cuts_ % row_cuts_),
          .cols = piece(x.count, col_cuts_, index % col_cuts_)};
}

Staging::Places Staging::places(const Box& box) const {
  Places result(box.rows.size() * box.slices.size() * box.cols.size());
  std::int64_t* next = result.data();
  for (std::int64_t row = 0; row < box.rows.size(); ++row) {
    for (std::int64_t slice = 0; slice < box.slices.size(); ++slice, next += box.cols.size()) {
      std::iota(next, next + box.cols.size(), place(row, slice, 0));
    }
  }
  return result;
}

std::int64_t Staging::tap_offset(const TapIndex& tap) const {
  const auto [z, y, x] = tap;
  const std::int64_t plane =
      (planes_[kZ].of_tap[z] * planes_[kY].count() + planes_[kY].of_tap[y]) * planes_[kX].count() +
      planes_[kX].of_tap[x];
  return plane * plane_stride_ + place(planes_[kY].shift[y], 0, planes_[kX].shift[x]);
}

Staging::SliceOffsets Staging::slice_offsets(const Box& box, const Image& image, std::int64_t step,
                                             std::int64_t origin) const {
  const Axis& z = problem_.axes[kZ];
  SliceOffsets offsets;
  for (std::int64_t slice = box.slices.begin; slice < box.slices.end; ++slice) {
    const std::int64_t depth = (z.first + slice % z.count) * step + origin;
    offsets.push_back(depth >= 0 && depth < image.sizes[kZ]
                          ? slice / z.count * image.batch_stride + depth * image.strides[kZ]
                          : kNoSlice);
  }
  return offsets;
}

Patch Staging::patch_of(const BoxValues& values) const {
  return {.data = values.data,
          .dtype = problem_.dtype,
          .channel_stride = values.channel_stride,
          .row_stride = place(1, 0, 0),
          .col_stride = 1,
          .slice_stride = pitch_};
}

// Fills the planes that come from one depth of taps. With a long step along x, many planes start at
// neighbouring pixels, and are filled together as if those were the channels of one.
void Staging::read_planes(const Box& box, Interval<std::int64_t> channels,
                          const SliceOffsets& slices, void* planes) const {
  const Image& input = problem_.input;
  const DimVector& origins = planes_[kX].origins;
  const auto crossing = [&](int a, Interval<std::int64_t> positions, std::int64_t origin) {
    const Axis& axis = problem_.axes[a];
    return Crossing(input, a, (axis.first + positions.begin) * axis.step + origin, axis.step,
                    positions.size() + planes_[a].halo);
  };
  const auto neighbours = [&](std::int64_t first, const Crossing& x) {
    if (problem_.axes[kX].step < kLongStep || input.strides[kX] != 1) return std::int64_t{1};
    std::int64_t count = 1;
    while (first + count < std::ssize(origins) &&
           origins[first + count] == origins[first] + count &&
           crossing(kX, box.cols, origins[first + count]).valid == x.valid) {
      ++count;
    }
    return count < kLongStep ? 1 : count;
  };

  for (const std::int64_t y_origin : planes_[kY].origins) {
    const Crossing y = crossing(kY, box.rows, y_origin);
    for (std::int64_t i = 0, count = 0; i < std::ssize(origins); i += count) {
      const Crossing x = crossing(kX, box.cols, origins[i]);
      count = neighbours(i, x);
      void* const corner = advance(planes, problem_.dtype, place(y.valid.begin, 0, x.valid.begin));
      const PatchCopy copy = {.to = patch_of({corner, channel_stride_}),
                              .from = image_patch(input, channels.begin, y, x, slices.data()),
                              .channels = channels.size(),
                              .rows = y.valid.size(),
                              .slices = box.slices.size(),
                              .cols = x.valid.size(),
                              .may_overrun = true};
      count == 1 ? copy_patch(copy) : copy_neighbours(copy, count, plane_stride_);
      planes = advance(planes, problem_.dtype, count * plane_stride_);
    }
  }
}

void Staging::read_input(const Box& box, Interval<std::int64_t> channels, void* staged) const {
  absl::InlinedVector<SliceOffsets, 3> depths;
  for (const std::int64_t origin : planes_[kZ].origins) {
    depths.push_back(slice_offsets(box, problem_.input, problem_.axes[kZ].step, origin));
  }
  const std::int64_t depth_stride = planes_[kY].count() * planes_[kX].count() * plane_stride_;
  const std::int64_t channel_bytes = channel_stride_ * size_of(problem_.dtype);
  const std::int64_t most =
      problem_.input.channel_stride == 1 ? kPixelChannels : ceil_div(kClearedBytes, channel_bytes);
  for (std::int64_t first = channels.begin; first < channels.end; first += most) {
    const Interval some = {first, std::min(first + most, channels.end)};
    std::memset(staged, 0, some.size() * channel_bytes);
    for (std::int64_t z = 0; z < std::ssize(depths); ++z) {
      read_planes(box, some, depths[z], advance(staged, problem_.dtype, z * depth_stride));
    }
    staged = advance(staged, problem_.dtype, some.size() * channel_stride_);
  }
}

// A copy from one phase of the output that lacks its destination. It refers to `slices`.
PatchCopy Staging::from_output(const Box& box, Interval<std::int64_t> channels,
                               const std::array<std::int64_t, kAxes>& phase,
                               SliceOffsets& slices) const {
  const auto crossing = [&](int a, Interval<std::int64_t> positions) {
    const Axis& axis = problem_.axes[a];
    return Crossing(problem_.output, a, (axis.first + positions.begin) * axis.phases + phase[a],
                    axis.phases, positions.size());
  };
  const Crossing y = crossing(kY, box.rows);
  const Crossing x = crossing(kX, box.cols);
  slices = slice_offsets(box, problem_.output, problem_.axes[kZ].phases, phase[kZ]);
  return {.to = {},
          .from = image_patch(problem_.output, channels.begin, y, x, slices.data()),
          .channels = channels.size(),
          .rows = y.valid.size(),
          .slices = box.slices.size(),
          .cols = x.valid.size()};
}

void Staging::write_output(const Box& box, Interval<std::int64_t> channels,
                           const std::array<std::int64_t, kAxes>& phase, const BoxValues& values,
                           std::int64_t odd_columns) const {
  const Image& output = problem_.output;
  SliceOffsets slices;
  PatchCopy copy = from_output(box, channels, phase, slices);
  copy.to = std::exchange(copy.from, patch_of(values));
  if (odd_columns != 0 && output.strides[kX] == 1 && output.dtype == problem_.dtype) {
    const std::int64_t first = 2 * (problem_.axes[kX].first + box.cols.begin);
    copy.cols = std::min(2 * box.cols.size(), output.sizes[kX] - first);
    copy.to.col_stride = 1;
    copy.odd_columns = odd_columns;
  } else if (odd_columns != 0) {
    write_output(box, channels, {phase[kZ], phase[kY], 1},
                 {advance(values.data, problem_.dtype, odd_columns), values.channel_stride});
  }
  copy_patch(copy);
}

Staging::OutputRuns Staging::output_runs(const Box& box,
                                         const std::array<std::int64_t, kAxes>& phase) const {
  SliceOffsets slices;
  const PatchCopy copy = from_output(box, {}, phase, slices);
  const std::int64_t corner =
      (static_cast<std::byte*>(copy.from.data) - static_cast<std::byte*>(problem_.output.data)) /
      size_of(problem_.output.dtype);
  OutputRuns runs = {
      .places = {}, .offsets = {}, .length = copy.cols, .pixel_stride = copy.from.col_stride};
  for (std::int64_t slice = 0; slice < copy.slices; ++slice) {
    for (std::int64_t row = 0; row < copy.rows && slices[slice] != kNoSlice; ++row) {
      runs.places.push_back(place(row, slice, 0));
      runs.offsets.push_back(corner + slices[slice] + row * copy.from.row_stride);
    }
  }
  return runs;
}

void Staging::read_output(const Box& box, Interval<std::int64_t> channels,
                          const BoxValues& values) const {
  SliceOffsets slices;
  PatchCopy copy = from_output(box, channels, {}, slices);
  copy.to = patch_of(values);
  copy.may_overrun = true;
  copy_patch(copy);
}

void Staging::read_output_transposed(const Box& box, Interval<std::int64_t> channels, void* panel,
                                     std::int64_t width) const {
  const auto& [z, y, x] = problem_.axes;
  const std::int64_t rows = box.rows.size() * y.phases;
  const std::int64_t cols = box.cols.size() * x.phases;
  const Crossing down(problem_.output, kY, (y.first + box.rows.begin) * y.phases, 1, rows);
  const Crossing along(problem_.output, kX, (x.first + box.cols.begin) * x.phases, 1, cols);
  const std::int64_t row_stride = box.slices.size() * cols * width;
  if (down.valid.size() < rows || along.valid.size() < cols || channels.size() < width) {
    std::memset(panel, 0, rows * row_stride * size_of(problem_.dtype));
  }
  const SliceOffsets slices = slice_offsets(box, problem_.output, 1, 0);
  copy_patch({.to = {.data = panel,
                     .dtype = problem_.dtype,
                     .channel_stride = 1,
                     .row_stride = row_stride,
                     .col_stride = width,
                     .slice_stride = cols * width},
              .from = image_patch(problem_.output, channels.begin, down, along, slices.data()),
              .channels = channels.size(),
              .rows = down.valid.size(),
              .slices = box.slices.size(),
              .cols = along.valid.size(),
              .may_overrun = true});
}

}  // namespace tessera::internal::conv
