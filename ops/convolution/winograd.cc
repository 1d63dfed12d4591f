// The tiles are the positions of a correlation with 4 by 4 taps, a step of 2 and 2 by 2 phases,
// which is how they are staged and written. In between are 16 matrix products, one per component.
// Taps along z count as more channels, so volumes gain as much as images.

#include "tessera/ops/convolution/winograd.h"

#include <algorithm>
#include <atomic>
#include <vector>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/threads.h"
#include "tessera/ops/convolution/products_cpu.h"
#include "tessera/ops/convolution/staging.h"
#include "tessera/ops/convolution/tasks.h"
#include "tessera/ops/convolution/weight_blocks.h"
#include "tessera/ops/convolution/winograd_cpu.h"

namespace tessera::internal::conv {
namespace {

// The tiles of a box, and the rows whose transformed weights and products are kept at once.
constexpr std::int64_t kBoxTiles = 256;
constexpr std::int64_t kBlockStrips = 4;
constexpr std::int64_t kBlockRows = kBlockStrips * kTileRows;

// Processors with AVX-512 have a second-level cache that holds a box of this many once it is
// transformed. Each box costs a pass over the weights, so others keep the larger size.
constexpr std::int64_t kCachedBoxTiles = 64;

// With this many tiles to a row, the transformed weights are small beside the images.
constexpr std::int64_t kTilesPerRow = 4;

// The channels that are staged at once, and transformed while they are in the first-level cache.
constexpr std::int64_t kStagedChannels = 16;

// The channels and rows of a block of the weight's gradient.
constexpr std::int64_t kGradientLines = 64;
constexpr std::int64_t kGradientRows = 128;

// Costs, in the time that the 16 products of one tile, channel and row take: of transforming a
// tile of one channel or row, of transforming a filter, and of a plain multiplication.
constexpr double kTileCost = 8;
constexpr double kFilterCost = 16;
constexpr double kPlainCost = 1.0 / 18;

// A longer sum than this is left to the direct kernel, which adds its pieces pairwise.
constexpr std::int64_t kMaxDepth = 8192;

template <typename Job>
auto transform(const Job& job) {
  return with_isa([&](auto isa) { return transform_cpu(isa, job); });
}

std::int64_t round_up(std::int64_t value, std::int64_t multiple) {
  return ceil_div(value, multiple) * multiple;
}

std::int64_t count_tiles(const Correlation& problem) {
  const auto& [z, y, x] = problem.axes;
  return problem.batch * z.count * ceil_div(y.count, 2) * ceil_div(x.count, 2);
}

std::int64_t small_box_tiles() {
  return instruction_set() == InstructionSet::kAvx512 ? kCachedBoxTiles : kBoxTiles;
}

bool is_worthwhile(const Correlation& problem) {
  const auto& [z, y, x] = problem.axes;
  const auto has_three_taps = [](const Axis& axis) {
    return axis.step == 1 && axis.phases == 1 && axis.taps.size() == 3 &&
           axis.taps[2].offset == axis.taps[0].offset + 2;
  };
  const std::int64_t depth = problem.channels * std::ssize(z.taps);
  if (!is_floating_point(problem.dtype) || !has_three_taps(y) || !has_three_taps(x) ||
      z.phases != 1 || depth == 0 || depth > kMaxDepth) {
    return false;
  }
  const auto tiles = static_cast<double>(count_tiles(problem));
  const double transforms =
      kTileCost / static_cast<double>(depth) + kTileCost / static_cast<double>(problem.rows);
  return tiles * (1 + transforms) + kFilterCost <
         9 * kPlainCost * static_cast<double>(problem.positions());
}

Correlation in_tiles(Correlation problem) {
  for (const int a : {kY, kX}) {
    Axis& axis = problem.axes[a];
    axis.taps.push_back({.offset = axis.taps.back().offset + 1});
    axis.count = ceil_div(axis.count, 2);
    axis.step = axis.phases = 2;
  }
  return problem;
}

// Where the transformed tiles of a box go.
struct TileLayout {
  std::int64_t channel_stride;
  std::int64_t depth_stride;  // from one tap along z to the next
  std::int64_t panel_stride;
  std::int64_t component_stride;
};

// The input, a box of tiles at a time.
class Tiles {
 public:
  Tiles(const Correlation& problem, std::int64_t box_tiles, double position_cost)
      : tiled_(in_tiles(problem)),
        staging_(
            tiled_,
            {.channels = kStagedChannels, .positions = box_tiles, .position_cost = position_cost}) {
    tiled_.for_each_tap([&](const TapIndex& tap) { pixels_.push_back(staging_.tap_offset(tap)); });
  }
  Tiles(const Tiles&) = delete;
  Tiles& operator=(const Tiles&) = delete;

  const Staging& staging() const { return staging_; }
  std::int64_t depths() const { return std::ssize(tiled_.axes[kZ].taps); }
  std::int64_t longest_span() const { return staging_.span(staging_.box(0)); }
  std::int64_t staged_elements() const { return kStagedChannels * staging_.channel_stride(); }

  void read(const Box& box, Interval<std::int64_t> channels, void* staged, void* to,
            const TileLayout& layout) const {
    for (std::int64_t first = channels.begin; first < channels.end; first += kStagedChannels) {
      const Interval some = {first, std::min(first + kStagedChannels, channels.end)};
      staging_.read_input(box, some, staged);
      for (std::int64_t z = 0; z < depths(); ++z) {
        const std::int64_t offset =
            (first - channels.begin) * layout.channel_stride + z * layout.depth_stride;
        transform(InputTransform{.dtype = tiled_.dtype,
                                 .channels = some.size(),
                                 .tiles = staging_.span(box),
                                 .staged = staged,
                                 .staged_stride = staging_.channel_stride(),
                                 .pixels = &pixels_[z * kComponents],
                                 .to = advance(to, tiled_.dtype, offset),
                                 .channel_stride = layout.channel_stride,
                                 .panel_stride = layout.panel_stride,
                                 .component_stride = layout.component_stride});
      }
    }
  }

 private:
  Correlation tiled_;
  Staging staging_;
  std::vector<std::int64_t> pixels_;
};

// With many tiles, the weights are transformed once and each task takes a box. With few, the
// threads transform one box together, and each task takes some rows and transforms their weights.
class WinogradProduct {
 public:
  explicit WinogradProduct(const Correlation& problem)
      : problem_(problem),
        vectors_(with_isa([&](auto isa) { return vector_shape_cpu(isa, problem.dtype); })),
        tiles_(problem,
               count_tiles(problem) < kTilesPerRow * problem.rows ? kBoxTiles : small_box_tiles(),
               static_cast<double>(problem.rows * problem.taps())),
        depth_(problem.channels * tiles_.depths()),
        weight_stride_(padded_stride(depth_ + vectors_.lanes - 1, problem.dtype)),
        sum_stride_(padded_stride(tiles_.longest_span(), problem.dtype)),
        offsets_(depth_) {
    const std::int64_t width = vectors_.panel_width;
    layout_ = {.channel_stride = width,
               .depth_stride = problem.channels * width,
               .panel_stride = depth_ * width,
               .component_stride =
                   padded_stride(round_up(tiles_.longest_span(), width) * depth_, problem.dtype)};
    for (std::int64_t k = 0; k < depth_; ++k) offsets_[k] = k * width;
    problem.for_each_tap([&](const TapIndex& tap) { taps_.push_back(problem.weight_of(tap)); });
  }

  bool run() const {
    const std::int64_t boxes = tiles_.staging().boxes();
    const bool few_tiles = boxes * tiles_.longest_span() < kTilesPerRow * problem_.rows;
    for (std::int64_t group = 0; group < problem_.groups; ++group) {
      if (!few_tiles && !share_weights(group)) return false;
      for (std::int64_t i = 0; few_tiles && i < boxes; ++i) {
        if (!share_input(group, tiles_.staging().box(i))) return false;
      }
    }
    return true;
  }

 private:
  // Some transformed rows of weights.
  struct Filters {
    void* data;
    std::int64_t component_stride;
  };

  Scratch scratch(std::int64_t elements) const {
    return Scratch(elements * size_of(problem_.dtype));
  }
  double work() const { return problem_.multiplications() / static_cast<double>(problem_.groups); }
  std::int64_t component_stride(std::int64_t rows, std::int64_t row_stride) const {
    return padded_stride(rows * row_stride, problem_.dtype);
  }

  bool share_weights(std::int64_t group) const {
    const std::int64_t rows = problem_.rows;
    const std::int64_t stride = component_stride(rows, weight_stride_);
    const Scratch weights = scratch(kComponents * stride);
    const auto filters = [&](std::int64_t row) {
      return Filters{advance(weights.as<void>(), problem_.dtype, row * weight_stride_), stride};
    };
    for_each_block(
        kComponents * kFilterCost * static_cast<double>(rows * depth_),
        [&](Interval<std::int64_t> some) { read_weights(group, some, filters(some.begin)); });

    const std::int64_t boxes = tiles_.staging().boxes();
    const std::int64_t splits = row_splits(work(), boxes, rows);
    std::atomic<bool> finite = true;
    for_each_run(work(), boxes * splits, [&](Interval<std::int64_t> tasks) {
      const Scratch staged = scratch(tiles_.staged_elements());
      const Scratch input = scratch(kComponents * layout_.component_stride);
      const Scratch sums = scratch(kComponents * component_stride(kBlockRows, sum_stride_));
      for (std::int64_t task = tasks.begin; task < tasks.end && finite; ++task) {
        const Box box = tiles_.staging().box(task / splits);
        tiles_.read(box, {group * problem_.channels, (group + 1) * problem_.channels},
                    staged.as<void>(), input.as<void>(), layout_);
        const std::int64_t end = cut(rows, splits, task % splits + 1);
        for (std::int64_t row = cut(rows, splits, task % splits); row < end; row += kBlockRows) {
          const Interval outputs = {group * rows + row,
                                    group * rows + std::min(row + kBlockRows, end)};
          if (!compute(box, outputs, filters(row), input.as<void>(), sums.as<void>()))
            finite = false;
        }
      }
    });
    return finite;
  }

  bool share_input(std::int64_t group, const Box& box) const {
    const std::int64_t elements = kComponents * layout_.component_stride;
    const Scratch input = scratch(elements);
    const std::int64_t channel = group * problem_.channels;
    for_each_run(
        kComponents * kTileCost * static_cast<double>(depth_ * tiles_.longest_span()),
        ceil_div(problem_.channels, kStagedChannels), [&](Interval<std::int64_t> pieces) {
          const Scratch staged = scratch(tiles_.staged_elements());
          const std::int64_t first = pieces.begin * kStagedChannels;
          const std::int64_t end = std::min(pieces.end * kStagedChannels, problem_.channels);
          tiles_.read(box, {channel + first, channel + end}, staged.as<void>(),
                      advance(input.as<void>(), problem_.dtype, first * layout_.channel_stride),
                      layout_);
        });

    const std::int64_t output = group * problem_.rows;
    const std::int64_t stride = component_stride(kBlockRows, weight_stride_);
    std::atomic<bool> finite = true;
    for_each_block(
        work() / static_cast<double>(tiles_.staging().boxes()), [&](Interval<std::int64_t> rows) {
          const Scratch weights = scratch(kComponents * stride);
          const Scratch sums = scratch(kComponents * component_stride(kBlockRows, sum_stride_));
          const Filters filters = {weights.as<void>(), stride};
          read_weights(group, rows, filters);
          if (!compute(box, {output + rows.begin, output + rows.end}, filters, input.as<void>(),
                       sums.as<void>())) {
            finite = false;
          }
        });
    return finite;
  }

  // Shares the rows out among the threads in equal blocks of whole strips.
  void for_each_block(double cost, absl::FunctionRef<void(Interval<std::int64_t> rows)> run) const {
    const std::int64_t strips = ceil_div(problem_.rows, kTileRows);
    const std::int64_t blocks =
        std::min(round_up(ceil_div(strips, kBlockStrips), get_num_threads()), strips);
    for_each_run(cost, blocks, [&](Interval<std::int64_t> some) {
      for (std::int64_t i = some.begin; i < some.end; ++i) {
        run({cut(strips, blocks, i) * kTileRows,
             std::min(cut(strips, blocks, i + 1) * kTileRows, problem_.rows)});
      }
    });
  }

  void read_weights(std::int64_t group, Interval<std::int64_t> rows, const Filters& filters) const {
    const Weights& weights = problem_.weights;
    for (std::int64_t z = 0; z < tiles_.depths(); ++z) {
      transform(WeightTransform{
          .dtype = problem_.dtype,
          .rows = rows.size(),
          .channels = problem_.channels,
          .weights = advance(weights.data, weights.dtype,
                             group * weights.group_stride + rows.begin * weights.row_stride),
          .row_stride = weights.row_stride,
          .channel_stride = weights.channel_stride,
          .taps = &taps_[9 * z],
          .to = advance(filters.data, problem_.dtype, z * problem_.channels),
          .to_stride = weight_stride_,
          .component_stride = filters.component_stride});
    }
  }

  // Writes some channels of the output under a box. Returns whether they are finite.
  bool compute(const Box& box, Interval<std::int64_t> outputs, const Filters& filters,
               const void* input, void* sums) const {
    constexpr int kInEveryPixel = 5;  // the component that adds to all four, as the bias does
    const DType dtype = problem_.dtype;
    const std::int64_t span = tiles_.staging().span(box);
    const std::int64_t stride = component_stride(outputs.size(), sum_stride_);
    for (int i = 0; i < kComponents; ++i) {
      const bool has_bias = i == kInEveryPixel && problem_.bias != nullptr;
      for (std::int64_t first = 0; first < span; first += vectors_.panel_width) {
        const WindowProduct product = {
            .dtype = dtype,
            .rows = outputs.size(),
            .positions = std::min(vectors_.panel_width, span - first),
            .depth = depth_,
            .weights = advance(filters.data, dtype, i * filters.component_stride),
            .weight_stride = weight_stride_,
            .staged = advance(input, dtype, i * layout_.component_stride + first * depth_),
            .offsets = offsets_.data(),
            .bias = has_bias ? advance(problem_.bias, dtype, outputs.begin) : nullptr,
            .sums = advance(sums, dtype, i * stride + first),
            .sum_stride = sum_stride_};
        with_isa([&](auto isa) { multiply_cpu(isa, product); });
      }
    }
    const bool finite = transform(OutputTransform{.dtype = dtype,
                                                  .rows = outputs.size(),
                                                  .count = span,
                                                  .data = sums,
                                                  .row_stride = sum_stride_,
                                                  .component_stride = stride});
    for (std::int64_t y = 0; y < 2; ++y) {
      tiles_.staging().write_output(box, outputs, {0, y, 0},
                                    {advance(sums, dtype, 2 * y * stride), sum_stride_}, stride);
    }
    return finite;
  }

  const Correlation& problem_;
  VectorShape vectors_;
  Tiles tiles_;
  std::int64_t depth_;
  std::int64_t weight_stride_;
  std::int64_t sum_stride_;
  std::vector<std::int64_t> offsets_;
  std::vector<std::int64_t> taps_;
  TileLayout layout_ = {};
};

// The sums of a block are those of its transformed weights, which are transformed back at the end.
class WinogradGradient {
 public:
  explicit WinogradGradient(const Correlation& problem)
      : problem_(problem),
        width_(
            with_isa([&](auto isa) { return vector_shape_cpu(isa, problem.dtype); }).panel_width),
        tiles_(problem, small_box_tiles(), 0),
        blocking_{
            .channels = even_size(problem.channels, kGradientLines / tiles_.depths()),
            .width = even_size(ceil_div(problem.rows, width_), kGradientRows / width_) * width_},
        offsets_(blocking_.channels * tiles_.depths()),
        sum_stride_(padded_stride(std::ssize(offsets_) * blocking_.width, problem.dtype)),
        panel_stride_(padded_stride(tiles_.longest_span() * width_, problem.dtype)) {
    const std::int64_t line = padded_stride(tiles_.longest_span(), problem.dtype);
    layout_ = {.channel_stride = tiles_.depths() * line,
               .depth_stride = line,
               .panel_stride = width_,
               .component_stride = padded_stride(std::ssize(offsets_) * line, problem.dtype)};
    for (std::int64_t k = 0; k < std::ssize(offsets_); ++k) offsets_[k] = k * line;
  }

  bool run() const {
    const std::int64_t workspace = kComponents * (layout_.component_stride + panel_stride_) +
                                   std::max(tiles_.staged_elements(), 4 * panel_stride_);
    return sum_blocks(
        problem_,
        {.blocking = blocking_,
         .elements = kComponents * sum_stride_,
         .boxes = tiles_.staging().boxes(),
         .workspace_bytes = workspace * size_of(problem_.dtype),
         .add_box = [&](const Block& block, std::int64_t index, void* input,
                        void* sums) { add_box(block, tiles_.staging().box(index), input, sums); },
         .finish = [&](const Block& block, void* sums) { return finish(block, sums); }});
  }

 private:
  void add_box(const Block& block, const Box& box, void* input, void* sums) const {
    const DType dtype = problem_.dtype;
    void* const panels = advance(input, dtype, kComponents * layout_.component_stride);
    void* const pixels = advance(panels, dtype, kComponents * panel_stride_);
    tiles_.read(box, block.inputs(problem_), pixels, input, layout_);
    const Staging::Places places = tiles_.staging().places(box);
    const Interval outputs = block.outputs(problem_);
    for (std::int64_t first = outputs.begin; first < outputs.end; first += width_) {
      const Interval some = {first, std::min(first + width_, outputs.end)};
      tiles_.staging().read_output_transposed(box, some, pixels, width_);
      transform(OutputAdjoint{.dtype = dtype,
                              .rows = box.rows.size(),
                              .cols = box.slices.size() * box.cols.size(),
                              .pixels = pixels,
                              .to = panels,
                              .component_stride = panel_stride_});
      for (int i = 0; i < kComponents; ++i) {
        const PanelProduct product = {
            .dtype = dtype,
            .rows = some.size(),
            .positions = std::ssize(places),
            .depth = block.channels.size() * tiles_.depths(),
            .staged = advance(input, dtype, i * layout_.component_stride),
            .offsets = offsets_.data(),
            .places = places.data(),
            .panel = advance(panels, dtype, i * panel_stride_),
            .sums = advance(sums, dtype, i * sum_stride_ + first - outputs.begin),
            .sum_stride = blocking_.width};
        with_isa([&](auto isa) { multiply_cpu(isa, product); });
      }
    }
  }

  bool finish(const Block& block, const void* sums) const {
    const std::int64_t lines = block.channels.size() * tiles_.depths();
    const Scratch taps(9 * lines * blocking_.width * size_of(problem_.dtype));
    transform(WeightAdjoint{.dtype = problem_.dtype,
                            .lines = lines,
                            .width = blocking_.width,
                            .from = sums,
                            .component_stride = sum_stride_,
                            .to = taps.as<void>()});
    return write_block(problem_, block, taps.as<void>(), blocking_.width);
  }

  const Correlation& problem_;
  std::int64_t width_;  // of a panel
  Tiles tiles_;
  Blocking blocking_;
  std::vector<std::int64_t> offsets_;
  std::int64_t sum_stride_;  // these two are from one component to the next
  std::int64_t panel_stride_;
  TileLayout layout_ = {};
};

}  // namespace

bool try_winograd(const Correlation& problem) {
  return is_worthwhile(problem) && WinogradProduct(problem).run();
}

bool try_winograd_gradient(const Correlation& problem) {
  return is_worthwhile(problem) && WinogradGradient(problem).run();
}

}  // namespace tessera::internal::conv
