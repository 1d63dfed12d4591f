#include "tessera/ops/convolution/depthwise_planes.h"

#include <algorithm>
#include <cstdint>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/shape.h"
#include "tessera/core/internal/strided_matrix.h"
#include "tessera/core/internal/tile.h"
#include "tessera/ops/convolution/depthwise.h"
#include "tessera/ops/convolution/tasks.h"

namespace tessera::internal::conv {
namespace {

// With fewer channels, or longer rows, vectors are better filled along the rows.
constexpr std::int64_t kMinChannels = 48;
constexpr std::int64_t kMaxCols = 64;

constexpr std::int64_t kFewCols = 8;
constexpr std::int64_t kManyTaps = 25;

// The channels of a block, and the bytes that its input and output should and may have.
constexpr std::int64_t kLanes = 16;
constexpr std::int64_t kLeastBlock = 2 * kLanes;
constexpr std::int64_t kMostBlock = 8 * kLanes;
constexpr std::int64_t kBlockBytes = 192 << 10;
constexpr std::int64_t kMaxBlockBytes = 1 << 20;

// What a multiplication costs with its loads and its share of the transpositions.
constexpr double kCost = 8;

std::int64_t pixels_of(const Image& image) {
  return image.sizes[kZ] * image.sizes[kY] * image.sizes[kX];
}

bool has_planes(const Image& image) {
  std::int64_t stride = 1;
  for (int a = kX; a >= kZ; stride *= image.sizes[a--]) {
    if (image.sizes[a] > 1 && image.strides[a] != stride) return false;
  }
  return true;
}

// The direct kernel stages strided and very short rows slowly, and with many taps its unaligned
// loads tell. The last two matter too little in float64.
bool repays_transposing(const Correlation& problem) {
  const Axis& x = problem.axes[kX];
  if (x.count > kMaxCols) return false;
  if (x.step > 1 || x.phases > 1) return true;
  return problem.dtype == DType::kFloat32 && (x.count <= kFewCols || problem.taps() >= kManyTaps);
}

// One side is in cache. So a single tile serves, which has fewer ragged edges than many.
void transpose(const StridedMatrix& to, const StridedMatrix& from, std::int64_t rows,
               std::int64_t cols) {
  if (to.dtype != from.dtype) return copy_matrix(to, from, rows, cols);
  const std::int64_t size = size_of(to.dtype);
  const auto view = [&](const StridedMatrix& m) {
    return TileView{m.data, m.dtype, m.row_stride * size, m.col_stride * size};
  };
  copy_tile(view(to), view(from), rows, cols);
}

// Some channels of one image, as pixels in scratch space.
class Pixels {
 public:
  Pixels(const Image& planes, DType dtype, std::int64_t most_channels)
      : planes_(planes),
        dtype_(dtype),
        pitch_(most_channels),
        memory_(pixels_of(planes) * pitch_ * size_of(dtype)) {}

  Image image() const {
    const auto [depth, height, width] = planes_.sizes;
    return {.data = memory_.as<void>(),
            .dtype = dtype_,
            .batch_stride = 0,
            .channel_stride = 1,
            .sizes = planes_.sizes,
            .strides = {height * width * pitch_, width * pitch_, pitch_}};
  }

  void read(std::int64_t index, Interval<std::int64_t> channels) const {
    transpose(here(), there(index, channels.begin), pixels_of(planes_), channels.size());
  }

  void write(std::int64_t index, Interval<std::int64_t> channels) const {
    transpose(there(index, channels.begin).transposed(), here().transposed(), channels.size(),
              pixels_of(planes_));
  }

 private:
  StridedMatrix here() const { return row_major(memory_.as<void>(), dtype_, pitch_); }
  StridedMatrix there(std::int64_t index, std::int64_t channel) const {
    const StridedMatrix first = row_major(planes_.data, planes_.dtype, planes_.channel_stride);
    return first.moved(index * planes_.batch_stride).from(channel, 0).transposed();
  }

  const Image& planes_;
  DType dtype_;
  std::int64_t pitch_;
  Scratch memory_;
};

std::int64_t bytes_per_channel(const Correlation& problem) {
  return (pixels_of(problem.input) + pixels_of(problem.output)) * size_of(problem.dtype);
}

// Blocks are about equal, and of whole vectors.
std::int64_t channels_per_block(const Correlation& problem) {
  const std::int64_t fitting = kBlockBytes / bytes_per_channel(problem) / kLeastBlock * kLeastBlock;
  const std::int64_t blocks =
      ceil_div(problem.groups, std::clamp(fitting, kLeastBlock, kMostBlock));
  return ceil_div(problem.groups, blocks * kLanes) * kLanes;
}

}  // namespace

bool suits_depthwise_planes(const Correlation& problem) {
  return is_depthwise(problem) && problem.groups >= kMinChannels && repays_transposing(problem) &&
         has_planes(problem.input) && has_planes(problem.output) &&
         bytes_per_channel(problem) <= kMaxBlockBytes / kLeastBlock;
}

void correlate_depthwise_planes(const Correlation& problem) {
  const std::int64_t block = channels_per_block(problem);
  const std::int64_t blocks = ceil_div(problem.groups, block);
  for_each_run(kCost * problem.multiplications(), problem.batch * blocks,
               [&](Interval<std::int64_t> tasks) {
                 const Pixels input(problem.input, problem.dtype, block);
                 const Pixels output(problem.output, problem.dtype, block);
                 Correlation part = problem;
                 part.batch = 1;
                 part.input = input.image();
                 part.output = output.image();
                 for (std::int64_t task = tasks.begin; task < tasks.end; ++task) {
                   const std::int64_t first = task % blocks * block;
                   const Interval channels = {first, std::min(first + block, problem.groups)};
                   part.groups = channels.size();
                   part.weights.data = advance(problem.weights.data, problem.dtype, first);
                   if (problem.bias != nullptr)
                     part.bias = advance(problem.bias, problem.dtype, first);
                   input.read(task / blocks, channels);
                   correlate_depthwise(part);
                   output.write(task / blocks, channels);
                 }
               });
}

}  // namespace tessera::internal::conv
