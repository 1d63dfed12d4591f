// A task stages the input under one box, multiplies blocks of weights by it, and writes each block
// of sums out. How the work is cut changes no element's arithmetic.

#include "tessera/ops/convolution/direct.h"

#include <algorithm>
#include <atomic>
#include <optional>
#include <vector>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/core/internal/strided_matrix.h"
#include "tessera/ops/convolution/long_sum.h"
#include "tessera/ops/convolution/products_cpu.h"
#include "tessera/ops/convolution/staging.h"
#include "tessera/ops/convolution/tasks.h"

namespace tessera::internal::conv {
namespace {

// The sums of a block of rows stay in the second-level cache, beside their weights.
constexpr std::int64_t kBlockRows = 16 * std::int64_t{kTileRows};
constexpr std::int64_t kSumBytes = 160 << 10;

// Longer sums than this are cut, and the pieces added pairwise.
constexpr std::int64_t kRunDepth = 8192;

// The terms of an output element, for each phase in turn: where each is in the staged image, and
// its weight in each row. The weights are used in place if that order is theirs in memory.
class Terms {
 public:
  Terms(const Correlation& problem, const Staging& staging)
      : problem_(problem),
        channels_inside_(problem.channels > 1 &&
                         (problem.weights.channel_stride == 1 ||
                          (problem.weights.row_stride == 1 && problem.rows > 1))),
        weights_(problem.weights) {
    const auto& [z, y, x] = problem.axes;
    offsets_.resize(problem.channels * problem.taps());
    for (std::int64_t phase = 0; phase < z.phases * y.phases * x.phases; ++phase) {
      add_phase(staging, z.taps_of(phase / x.phases / y.phases),
                y.taps_of(phase / x.phases % y.phases), x.taps_of(phase % x.phases));
    }
    const bool in_place = std::ranges::all_of(taps_, [&](const TapTerms& tap) {
      return tap.weight == tap.first &&
             (problem.channels == 1 || tap.channel_stride == weights_.channel_stride);
    });
    if (!in_place) pack_weights();
  }

  Interval<std::int64_t> of_phase(std::int64_t phase) const {
    return {starts_[phase], starts_[phase + 1]};
  }
  const std::int64_t* offsets() const { return offsets_.data(); }
  const Weights& weights() const { return weights_; }

 private:
  // One tap's terms: that of channel c is number `first + c * channel_stride`.
  struct TapTerms {
    std::int64_t weight;
    std::int64_t first;
    std::int64_t channel_stride;
  };

  void add_phase(const Staging& staging, Interval<std::int64_t> z, Interval<std::int64_t> y,
                 Interval<std::int64_t> x) {
    const std::int64_t channels = problem_.channels;
    const std::int64_t taps = z.size() * y.size() * x.size();
    for (std::int64_t t = 0; t < taps; ++t) {
      const TapIndex index = {z.begin + t / x.size() / y.size(), y.begin + t / x.size() % y.size(),
                              x.begin + t % x.size()};
      const TapTerms tap = {.weight = problem_.weight_of(index),
                            .first = starts_.back() + (channels_inside_ ? t * channels : t),
                            .channel_stride = channels_inside_ ? 1 : taps};
      const std::int64_t offset = staging.tap_offset(index);
      for (std::int64_t c = 0; c < channels; ++c) {
        offsets_[tap.first + c * tap.channel_stride] = offset + c * staging.channel_stride();
      }
      taps_.push_back(tap);
    }
    starts_.push_back(starts_.back() + taps * channels);
  }

  // A few rows and channels at a time, which use whole cache lines in any order of dimensions.
  template <std::size_t kBytes>
  void pack_rows(std::int64_t group, Interval<std::int64_t> rows) const {
    constexpr std::int64_t kChannels = 16;
    using Element = std::array<std::byte, kBytes>;
    const Weights source = problem_.weights;
    for (std::int64_t first = 0; first < problem_.channels; first += kChannels) {
      const std::int64_t count = std::min(kChannels, problem_.channels - first);
      for (std::int64_t row = rows.begin; row < rows.end; ++row) {
        for (const TapTerms tap : taps_) {
          const auto* const from = static_cast<const Element*>(source.data) +
                                   group * source.group_stride + row * source.row_stride +
                                   first * source.channel_stride + tap.weight;
          auto* const to = packed_->as<Element>() + group * weights_.group_stride +
                           row * weights_.row_stride + tap.first + first * tap.channel_stride;
#pragma GCC unroll 4
          for (std::int64_t c = 0; c < count; ++c) {
            to[c * tap.channel_stride] = from[c * source.channel_stride];
          }
        }
      }
    }
  }

  // The weights of one tap are a matrix with a stride of 1.
  void pack_matrices(std::int64_t group, Interval<std::int64_t> rows) const {
    const Weights& source = problem_.weights;
    const StridedMatrix from = {
        .data = advance(source.data, source.dtype, group * source.group_stride),
        .dtype = source.dtype,
        .row_stride = source.row_stride,
        .col_stride = source.channel_stride};
    const StridedMatrix to = row_major(weights_.data, source.dtype, weights_.row_stride)
                                 .from(group * problem_.rows + rows.begin, 0);
    for (const TapTerms& tap : taps_) {
      copy_matrix(to.moved(tap.first), from.from(rows.begin, 0).moved(tap.weight), rows.size(),
                  problem_.channels);
    }
  }

  void pack_weights() {
    constexpr std::int64_t kRows = 16;
    const std::int64_t depth = std::ssize(offsets_);
    packed_.emplace(problem_.groups * problem_.rows * depth * size_of(problem_.dtype));
    weights_.data = packed_->as<void>();
    weights_.group_stride = problem_.rows * depth;
    weights_.row_stride = depth;
    const std::int64_t blocks = ceil_div(problem_.rows, kRows);
    const std::int64_t grain = grain_for(std::min(kRows, problem_.rows) * depth);
    parallel_for(problem_.groups * blocks, grain, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = begin; i < end; ++i) {
        const Interval rows = {i % blocks * kRows,
                               std::min((i % blocks + 1) * kRows, problem_.rows)};
        if (channels_inside_ && std::min(problem_.rows, problem_.channels) >= kRows) {
          pack_matrices(i / blocks, rows);
        } else if (size_of(problem_.dtype) == 4) {
          pack_rows<4>(i / blocks, rows);
        } else {
          pack_rows<8>(i / blocks, rows);
        }
      }
    });
  }

  const Correlation& problem_;
  bool channels_inside_;  // as in channels-last weights
  std::vector<std::int64_t> offsets_;
  DimVector starts_ = {0};
  absl::InlinedVector<TapTerms, 9> taps_;
  Weights weights_;
  std::optional<Scratch> packed_;
};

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
                                        kMaxBoxPositions),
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

  // Two phases along x are computed together, so that whole rows of the output are written.
  bool compute(const Work& work, Interval<std::int64_t> outputs) const {
    const auto& [z, y, x] = problem_.axes;
    const DType dtype = problem_.dtype;
    bool finite = true;
    for (std::int64_t first = outputs.begin; first < outputs.end; first += block_rows_) {
      const Interval block = {first, std::min(first + block_rows_, outputs.end)};
      const std::int64_t odd_columns = pair_ == 2 ? block.size() * sum_stride_ : 0;
      for (std::int64_t phase = 0; phase < z.phases * y.phases * x.phases; phase += pair_) {
        for (std::int64_t i = 0; i < pair_; ++i) {
          sum_block(work, block, phase + i, advance(work.sums, dtype, i * odd_columns));
        }
        finite &= with_isa([&](auto isa) {
          return all_finite_cpu(isa, dtype, work.sums, pair_ * block.size(), sum_stride_, 1);
        });
        staging_.write_output(
            work.box, block,
            {phase / x.phases / y.phases, phase / x.phases % y.phases, phase % x.phases},
            {work.sums, sum_stride_}, odd_columns);
      }
    }
    return finite;
  }

  void sum_block(const Work& work, Interval<std::int64_t> outputs, std::int64_t phase,
                 void* sums) const {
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
                .positions = staging_.span(work.box),
                .depth = terms.size(),
                .weights =
                    advance(weights.data, dtype,
                            group * weights.group_stride + row * weights.row_stride + terms.begin),
                .weight_stride = weights.row_stride,
                .staged = advance(work.staged, dtype, channel * staging_.channel_stride()),
                .offsets = terms_.offsets() + terms.begin,
                .bias = problem_.bias != nullptr ? advance(problem_.bias, dtype, first) : nullptr,
                .sums = advance(sums, dtype, (first - outputs.begin) * sum_stride_),
                .sum_stride = sum_stride_});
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
