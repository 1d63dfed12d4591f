// Nothing is staged: a pixel's channels are already a vector, and taps that fall outside are left
// out of the sums.

#include "tessera/ops/convolution/depthwise.h"

#include <algorithm>
#include <vector>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/strided_matrix.h"
#include "tessera/ops/convolution/depthwise_cpu.h"
#include "tessera/ops/convolution/long_sum.h"
#include "tessera/ops/convolution/products_cpu.h"
#include "tessera/ops/convolution/staging.h"
#include "tessera/ops/convolution/tasks.h"

namespace tessera::internal::conv {
namespace {

// In multiplications of vectors: an output pixel here, beyond its taps, and an element of the input
// that is staged instead.
constexpr double kPixelCost = 4;
constexpr double kStagedElementCost = 1.5;

constexpr std::int64_t kMinGradientChannels = 8;

// More need a blocked sum.
constexpr std::int64_t kMaxTaps = 1024;

// The columns of a task, and of a sum that stays in registers.
constexpr std::int64_t kMaxCols = 256;

// Each multiplication also loads an operand, and so counts as this many.
constexpr double kLoadCost = 4;

// Some columns of one row of one slice.
struct Line {
  std::int64_t image;
  std::int64_t z;
  std::int64_t y;
  Interval<std::int64_t> cols;
};

// The lines of the output. With phases, the columns are positions and the others coordinates.
class Lines {
 public:
  explicit Lines(const Correlation& problem)
      : depths_(problem.output.sizes[kZ]),
        rows_(problem.output.sizes[kY]),
        cols_(problem.axes[kX].count),
        cuts_(ceil_div(cols_, kMaxCols)),
        count_(problem.batch * depths_ * rows_ * cuts_) {}

  std::int64_t count() const { return count_; }
  Line operator[](std::int64_t i) const {
    const std::int64_t row = i / cuts_;
    return {.image = row / rows_ / depths_,
            .z = row / rows_ % depths_,
            .y = row % rows_,
            .cols = {cut(cols_, cuts_, i % cuts_), cut(cols_, cuts_, i % cuts_ + 1)}};
  }

 private:
  std::int64_t depths_;
  std::int64_t rows_;
  std::int64_t cols_;
  std::int64_t cuts_;
  std::int64_t count_;
};

std::int64_t offset_of(const Image& image, std::int64_t index, std::int64_t z, std::int64_t y) {
  return index * image.batch_stride + z * image.strides[kZ] + y * image.strides[kY];
}

// Calls `visit(i, j, offset)` for taps i of z and j of y, if they give `line` a row of the input.
template <typename Visit>
void for_each_input_row(const Correlation& problem, const Line& line, const Visit& visit) {
  const Axis& z = problem.axes[kZ];
  const Axis& y = problem.axes[kY];
  const Interval z_taps = z.taps_of(line.z % z.phases);
  const Interval y_taps = y.taps_of(line.y % y.phases);
  const std::int64_t z_origin = line.z / z.phases * z.step;
  const std::int64_t y_origin = line.y / y.phases * y.step;
  for (std::int64_t i = z_taps.begin; i < z_taps.end; ++i) {
    const std::int64_t depth = z_origin + z.taps[i].offset;
    if (depth < 0 || depth >= problem.input.sizes[kZ]) continue;
    for (std::int64_t j = y_taps.begin; j < y_taps.end; ++j) {
      const std::int64_t row = y_origin + y.taps[j].offset;
      if (row < 0 || row >= problem.input.sizes[kY]) continue;
      visit(i, j, offset_of(problem.input, line.image, depth, row));
    }
  }
}

Interval<std::int64_t> overlap(Interval<std::int64_t> a, Interval<std::int64_t> b) {
  return {std::max(a.begin, b.begin), std::min(a.end, b.end)};
}

// The distance in the input from one column of positions to the next, if two can lie inside.
std::int64_t column_stride(const Correlation& problem) {
  return std::min(problem.axes[kX].step, problem.input.sizes[kX]) * problem.input.strides[kX];
}

// Positions along x, of one phase, at which the same taps fall inside.
struct Stretch {
  Interval<std::int64_t> positions;
  std::int64_t phase;
  std::int64_t taps;
  Tap first;
  OffsetPair step;
};

std::vector<Stretch> stretches_of(const Correlation& problem) {
  const Axis& x = problem.axes[kX];
  std::vector<Stretch> result;
  for (const Interval<std::int64_t> positions : x.stretches(problem.input.sizes[kX])) {
    const Axis part = x.part(positions, problem.input.sizes[kX]);
    for (std::int64_t phase = 0; phase < x.phases; ++phase) {
      const Interval taps = part.taps_of(phase);
      const Tap first = taps.size() > 0 ? part.taps[taps.begin] : Tap{};
      const Tap second = taps.size() > 1 ? part.taps[taps.begin + 1] : first;
      result.push_back(
          {.positions =
               overlap(positions, inside(phase, x.phases, x.count, problem.output.sizes[kX])),
           .phase = phase,
           .taps = taps.size(),
           .first = first,
           .step = {.factor = second.weight - first.weight,
                    .input = (second.offset - first.offset) * problem.input.strides[kX]}});
    }
  }
  return result;
}

void correlate_line(const Correlation& problem, const std::vector<Stretch>& stretches,
                    const Line& line) {
  const DType dtype = problem.dtype;
  const Axis& x = problem.axes[kX];
  absl::InlinedVector<OffsetPair, 32> rows;
  for_each_input_row(problem, line, [&](std::int64_t i, std::int64_t j, std::int64_t offset) {
    rows.push_back({.factor = problem.axes[kZ].taps[i].weight + problem.axes[kY].taps[j].weight,
                    .input = offset});
  });
  const std::int64_t output_row = offset_of(problem.output, line.image, line.z, line.y);
  for (const Stretch& stretch : stretches) {
    const Interval cols = overlap(stretch.positions, line.cols);
    if (cols.size() <= 0) continue;
    const std::int64_t source = stretch.taps > 0 ? cols.begin * x.step + stretch.first.offset : 0;
    const std::int64_t target = cols.begin * x.phases + stretch.phase;
    const ChannelProduct product = {
        .dtype = dtype,
        .channels = problem.groups,
        .pixels = cols.size(),
        .starts = rows.data(),
        .start_count = stretch.taps > 0 ? std::ssize(rows) : 0,
        .run = stretch.taps,
        .step = stretch.step,
        .factors = advance(problem.weights.data, dtype, stretch.first.weight),
        .input = advance(problem.input.data, dtype, source * problem.input.strides[kX]),
        .input_stride = column_stride(problem),
        .addend = problem.bias,
        .output =
            advance(problem.output.data, dtype, output_row + target * problem.output.strides[kX]),
        .output_stride = x.phases * problem.output.strides[kX]};
    with_isa([&](auto isa) { multiply_cpu(isa, product); });
  }
}

// `sums` has a row of channels for each tap.
void add_line(const Correlation& problem, const Line& line, void* sums) {
  const DType dtype = problem.dtype;
  const Axis& x = problem.axes[kX];
  const std::int64_t output_row = offset_of(problem.output, line.image, line.z, line.y);
  for_each_input_row(problem, line, [&](std::int64_t i, std::int64_t j, std::int64_t input_row) {
    std::int64_t index = (i * std::ssize(problem.axes[kY].taps) + j) * std::ssize(x.taps);
    for (const Tap& tap : x.taps) {
      void* const total = advance(sums, dtype, index++ * problem.groups);
      const Interval cols = overlap(x.reach(tap, problem.input.sizes[kX]), line.cols);
      if (cols.size() <= 0) continue;
      const OffsetPair start = {
          .factor = output_row + cols.begin * problem.output.strides[kX],
          .input = input_row + (cols.begin * x.step + tap.offset) * problem.input.strides[kX]};
      const ChannelProduct product = {
          .dtype = dtype,
          .channels = problem.groups,
          .pixels = 1,
          .starts = &start,
          .start_count = 1,
          .run = cols.size(),
          .step = {.factor = problem.output.strides[kX], .input = column_stride(problem)},
          .factors = problem.output.data,
          .input = problem.input.data,
          .input_stride = 0,
          .addend = total,
          .output = total,
          .output_stride = 0};
      with_isa([&](auto isa) { multiply_cpu(isa, product); });
    }
  });
}

bool is_channels_last_depthwise(const Correlation& problem) {
  return is_depthwise(problem) && problem.input.channel_stride == 1 &&
         problem.output.channel_stride == 1 && problem.input.dtype == problem.dtype;
}

}  // namespace

bool is_depthwise(const Correlation& problem) {
  return problem.rows == 1 && problem.channels == 1 && problem.groups > 1 &&
         is_floating_point(problem.dtype) && problem.taps() <= kMaxTaps;
}

// Channels that leave a vector mostly empty are better staged, to fill vectors along the rows.
bool suits_depthwise(const Correlation& problem) {
  if (!is_channels_last_depthwise(problem)) return false;
  const auto lanes = static_cast<double>(
      with_isa([&](auto isa) { return vector_shape_cpu(isa, problem.dtype); }).lanes);
  const auto channels = static_cast<double>(problem.groups);
  const double taps = static_cast<double>(problem.taps()) / static_cast<double>(problem.phases());
  const double pixels_read =
      static_cast<double>(problem.axes[kY].step) * static_cast<double>(problem.axes[kX].step);
  return channels >= lanes ||
         channels * (taps / lanes + kStagedElementCost * pixels_read) >= taps + kPixelCost;
}

bool suits_depthwise_gradient(const Correlation& problem) {
  return is_channels_last_depthwise(problem) && problem.groups >= kMinGradientChannels;
}

void correlate_depthwise(const Correlation& problem) {
  const std::vector<Stretch> stretches = stretches_of(problem);
  const Lines lines(problem);
  for_each_run(kLoadCost * problem.multiplications(), lines.count(),
               [&](Interval<std::int64_t> some) {
                 for (std::int64_t i = some.begin; i < some.end; ++i) {
                   correlate_line(problem, stretches, lines[i]);
                 }
               });
}

void sum_depthwise_gradient(const Correlation& problem) {
  const DType dtype = problem.dtype;
  const Lines lines(problem);
  const double work = kLoadCost * problem.multiplications();
  const std::int64_t elements = problem.taps() * problem.groups;
  const std::int64_t pieces = sum_pieces(work, lines.count(), 1, elements * size_of(dtype));
  const std::int64_t stride = padded_stride(elements, dtype);
  const Scratch partial(pieces * stride * size_of(dtype));
  StridedMatrix sums = row_major(partial.as<void>(), dtype, stride);
  for_each_run(work, pieces, [&](Interval<std::int64_t> some) {
    for (std::int64_t piece = some.begin; piece < some.end; ++piece) {
      sum_arrays(dtype, sums.from(piece, 0).data, elements, cut(lines.count(), pieces, piece),
                 cut(lines.count(), pieces, piece + 1),
                 [&](std::int64_t i, void* total) { add_line(problem, lines[i], total); });
    }
  });
  for (std::int64_t piece = 1; piece < pieces; ++piece) {
    add_array(dtype, sums.data, sums.from(piece, 0).data, elements);
  }

  const StridedMatrix weights = {
      .data = problem.weights.data, .dtype = dtype, .col_stride = problem.weights.group_stride};
  problem.for_each_tap([&](const TapIndex& tap) {
    copy_matrix(weights.moved(problem.weight_of(tap)), sums, 1, problem.groups);
    sums = sums.moved(problem.groups);
  });
}

}  // namespace tessera::internal::conv
