// A task stages the input under one box, multiplies blocks of weights by it, and writes each block
// of sums out. How the work is cut changes no element's arithmetic.

#include "tessera/ops/convolution/direct.h"

#include <algorithm>
#include <atomic>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/isa.h"
#include "tessera/ops/convolution/long_sum.h"
#include "tessera/ops/convolution/products_cpu.h"
#include "tessera/ops/convolution/staging.h"
#include "tessera/ops/convolution/tasks.h"
#include "tessera/ops/convolution/terms.h"

namespace tessera::internal::conv {
namespace {

// The sums of a block of rows stay in the second-level cache, beside their weights.
constexpr std::int64_t kBlockRows = 22 * std::int64_t{kTileRows};
constexpr std::int64_t kSumBytes = 160 << 10;

// See writes_in_place.
constexpr std::int64_t kShortSum = 192;
constexpr std::int64_t kFewTerms = 16;
constexpr std::int64_t kLongRow = 64;

// A larger output is prefetched as it is written in place.
constexpr std::int64_t kNearBytes = 2 << 20;

// Longer sums than this are cut, and the pieces added pairwise.
constexpr std::int64_t kRunDepth = 8192;

void multiply(const WindowProduct& product) {
  if (product.depth <= kRunDepth) return with_isa([&](auto isa) { multiply_cpu(isa, product); });
  WindowProduct half = product;
  half.depth = product.depth / 2;
  multiply(half);

  const Scratch rest(product.rows * product.sum_stride * size_of(product.dtype));
  half.weights = advance(product.weights, product.dtype, half.depth);
  half.offsets += half.depth;
  half.depth = product.depth - half.depth;
  half.bias = nullptr;
  half.sums = rest.as<void>();
  multiply(half);
  for (std::int64_t row = 0; row < product.rows; ++row) {
    add_array(product.dtype, advance(product.sums, product.dtype, row * product.sum_stride),
              advance(half.sums, product.dtype, row * product.sum_stride), product.positions);
  }
}

class DirectProduct {
 public:
  explicit DirectProduct(const Correlation& problem)
      : problem_(problem),
        bundle_(groups_per_task(problem)),
        pair_(problem.axes[kX].phases == 2 ? 2 : 1),
        block_rows_(std::min(bundle_ * problem.rows, kBlockRows)),
        staging_(problem,
                 {.channels = bundle_ * problem.channels,
                  .positions = std::min(kSumBytes / (block_rows_ * pair_ * size_of(problem.dtype)),
                                        box_positions(problem)),
                  .position_cost = static_cast<double>(problem.rows * problem.taps()) / 2}),
        terms_(problem, staging_),
        sum_stride_(padded_stride(staging_.span(staging_.box(0)), problem.dtype)) {}

  // Returns false if a weight may be infinite or NaN. Such a weight spoils every sum of its row
  // and phase, so a look at one of them is enough.
  bool run() const {
    const std::int64_t boxes = staging_.boxes();
    const std::int64_t units = ceil_div(problem_.groups, bundle_) * boxes;
    const std::int64_t splits = row_splits(problem_.multiplications(), units, problem_.rows);
    const std::int64_t bytes = size_of(problem_.dtype);
    std::atomic<bool> finite = true;
    for_each_run(problem_.multiplications(), units * splits, [&](Interval<std::int64_t> tasks) {
      const Scratch staged(
          checked_numel({bundle_ * problem_.channels, staging_.channel_stride(), bytes}));
      const Scratch sums(pair_ * block_rows_ * sum_stride_ * bytes + kCacheLineBytes);
      for (std::int64_t task = tasks.begin; task < tasks.end; ++task) {
        const std::int64_t group = task / splits / boxes * bundle_;
        const std::int64_t groups = std::min(bundle_, problem_.groups - group);
        const Work work = {.box = staging_.box(task / splits % boxes),
                           .first_group = group,
                           .staged = staged.as<void>(),
                           .sums = sums.as<void>()};
        staging_.read_input(work.box,
                            {group * problem_.channels, (group + groups) * problem_.channels},
                            work.staged);
        const auto row = [&](std::int64_t split) {
          return group * problem_.rows + cut(groups * problem_.rows, splits, split);
        };
        if (!compute(work, {row(task % splits), row(task % splits + 1)})) finite = false;
      }
    });
    return finite;
  }

 private:
  struct Work {
    Box box;
    std::int64_t first_group;  // of those that are staged
    void* staged;
    void* sums;
  };

  // Where the sums of some positions go.
  struct Target {
    Interval<std::int64_t> positions;
    void* sums;
    std::int64_t stride;
    bool is_far = false;  // from the cache
  };

  // Short sums take no longer than a copy of them does, so long rows go straight to the output.
  bool writes_in_place(const Box& box) const {
    const std::int64_t terms = terms_.of_phase(0).size();
    const std::int64_t cols = box.cols.size();
    // A ragged end is a tile of its own.
    const bool wastes_little = terms <= kFewTerms || cols >= 4 * kLongRow ||
                               cols * size_of(problem_.dtype) % kCacheLineBytes == 0;
    return problem_.phases() == 1 && problem_.output.dtype == problem_.dtype &&
           problem_.output.strides[kX] == 1 && block_rows_ > 1 && cols >= kLongRow &&
           terms <= kShortSum && wastes_little;
  }

  bool compute_in_place(const Work& work, Interval<std::int64_t> outputs) const {
    const DType dtype = problem_.dtype;
    const Image& output = problem_.output;
    const Staging::OutputRuns runs = staging_.output_runs(work.box, {});
    const std::int64_t lanes =
        with_isa([&](auto isa) { return vector_shape_cpu(isa, dtype); }).lanes;
    const std::int64_t whole = runs.length / lanes * lanes;
    const bool is_far =
        problem_.positions() * problem_.groups * problem_.rows > kNearBytes / size_of(dtype);
    void* const corner = advance(output.data, dtype, outputs.begin * output.channel_stride);
    for (std::size_t run = 0; run < runs.places.size(); ++run) {
      const auto sum_columns = [&](std::int64_t begin, std::int64_t end) {
        sum_block(work, outputs, 0,
                  {.positions = {runs.places[run] + begin, runs.places[run] + end},
                   .sums = advance(corner, dtype, runs.offsets[run] + begin),
                   .stride = output.channel_stride,
                   .is_far = is_far});
      };
      sum_columns(0, whole);
      if (whole < runs.length) sum_columns(runs.length - lanes, runs.length);
    }
    return with_isa([&](auto isa) {
      return all_finite_cpu(isa, dtype, advance(corner, dtype, runs.offsets.front()),
                            outputs.size(), output.channel_stride, 1);
    });
  }

  // Two phases along x are computed together, so that whole rows of the output are written.
  bool compute(const Work& work, Interval<std::int64_t> outputs) const {
    const DType dtype = problem_.dtype;
    if (writes_in_place(work.box)) return compute_in_place(work, outputs);
    bool finite = true;
    for (std::int64_t first = outputs.begin; first < outputs.end; first += block_rows_) {
      const Interval block = {first, std::min(first + block_rows_, outputs.end)};
      const std::int64_t odd_columns = pair_ == 2 ? block.size() * sum_stride_ : 0;
      for (std::int64_t phase = 0; phase < problem_.phases(); phase += pair_) {
        for (std::int64_t i = 0; i < pair_; ++i) {
          sum_block(work, block, phase + i,
                    {{0, staging_.span(work.box)},
                     advance(work.sums, dtype, i * odd_columns),
                     sum_stride_});
        }
        finite &= with_isa([&](auto isa) {
          return all_finite_cpu(isa, dtype, work.sums, pair_ * block.size(), sum_stride_, 1);
        });
        staging_.write_output(work.box, block, problem_.phase(phase), {work.sums, sum_stride_},
                              odd_columns);
      }
    }
    return finite;
  }

  void sum_block(const Work& work, Interval<std::int64_t> outputs, std::int64_t phase,
                 const Target& target) const {
    const DType dtype = problem_.dtype;
    const Weights& weights = terms_.weights();
    const Interval terms = terms_.of_phase(phase);
    std::int64_t group = outputs.begin / problem_.rows;
    for (std::int64_t first = outputs.begin; first < outputs.end; ++group) {
      const std::int64_t row = first - group * problem_.rows;
      const std::int64_t rows = std::min(problem_.rows - row, outputs.end - first);
      const std::int64_t channel = (group - work.first_group) * problem_.channels;
      multiply({.dtype = dtype,
                .rows = rows,
                .positions = target.positions.size(),
                .depth = terms.size(),
                .weights =
                    advance(weights.data, dtype,
                            group * weights.group_stride + row * weights.row_stride + terms.begin),
                .weight_stride = weights.row_stride,
                .staged = advance(work.staged, dtype,
                                  channel * staging_.channel_stride() + target.positions.begin),
                .offsets = terms_.offsets() + terms.begin,
                .bias = problem_.bias != nullptr ? advance(problem_.bias, dtype, first) : nullptr,
                .sums = advance(target.sums, dtype, (first - outputs.begin) * target.stride),
                .sum_stride = target.stride,
                .is_scattered = true,
                .fetches_sums = target.is_far});
      first += rows;
    }
  }

  const Correlation& problem_;
  std::int64_t bundle_;
  std::int64_t pair_;
  std::int64_t block_rows_;
  Staging staging_;
  Terms terms_;
  std::int64_t sum_stride_;
};

// Computes the positions from axis `a` on in parts, each with only the taps that fall inside.
void correlate_without_padding(Correlation problem, int a) {
  if (a == kAxes) {
    DirectProduct(problem).run();
    return;
  }
  const Axis whole = problem.axes[a];
  for (const Interval<std::int64_t> stretch : whole.stretches(problem.input.sizes[a])) {
    problem.axes[a] = whole.part(stretch, problem.input.sizes[a]);
    correlate_without_padding(problem, a + 1);
  }
}

}  // namespace

// Zeros can stand for padding unless a weight is not finite, which is rare enough to start over.
void correlate_directly(const Correlation& problem) {
  if (!DirectProduct(problem).run() && problem.reads_padding()) {
    correlate_without_padding(problem, 0);
  }
}

}  // namespace tessera::internal::conv
