// A task stages the input under one box, as the direct kernel does. Each staged element is then
// broadcast against a row of the transposed weights, and the sums are whole pixels of the output.

#include "tessera/ops/convolution/pixelwise.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/strided_matrix.h"
#include "tessera/ops/convolution/products_cpu.h"
#include "tessera/ops/convolution/staging.h"
#include "tessera/ops/convolution/tasks.h"
#include "tessera/ops/convolution/terms.h"

namespace tessera::internal::conv {
namespace {

// The terms of a sum, which stays in registers throughout.
constexpr std::int64_t kMostTerms = 192;

// A tile of one vector waits for its loads, which only a sum this short makes up for.
constexpr std::int64_t kFewTerms = 4;

// Fewer positions do not repay transposing the weights.
constexpr std::int64_t kLeastPositions = 64;

// The pixels of a box, which stay in the second-level cache if they are converted.
constexpr std::int64_t kBoxBytes = 256 << 10;
constexpr std::int64_t kLeastBoxPositions = 48;

// A task takes groups up to this many channels, so that it writes long runs.
constexpr std::int64_t kPixelChannels = 256;

// Those of the phase with the most.
std::int64_t count_terms(const Correlation& problem) {
  std::int64_t terms = problem.channels;
  for (const Axis& axis : problem.axes) {
    std::int64_t taps = 0;
    for (const Tap& tap : axis.taps) taps = std::max(taps, axis.taps_of(tap.phase).size());
    terms *= taps;
  }
  return terms;
}

bool suits(const Correlation& problem) {
  if (!is_floating_point(problem.dtype) || problem.output.channel_stride != 1 ||
      problem.positions() < kLeastPositions) {
    return false;
  }
  const std::int64_t terms = count_terms(problem);
  const std::int64_t lanes =
      with_isa([&](auto isa) { return vector_shape_cpu(isa, problem.dtype); }).lanes;
  const std::int64_t vectors = ceil_div(problem.rows, lanes);
  return terms <= kMostTerms && problem.positions() >= 2 * terms &&
         8 * problem.rows >= 7 * vectors * lanes && (vectors > 1 || terms <= kFewTerms);
}

class PixelwiseProduct {
 public:
  explicit PixelwiseProduct(const Correlation& problem)
      : problem_(problem),
        bytes_(size_of(problem.dtype)),
        bundle_(std::clamp<std::int64_t>(kPixelChannels / std::max(problem.rows, problem.channels),
                                         1, problem.groups)),
        staging_(problem, {.channels = bundle_ * problem.channels,
                           .positions = std::clamp(kBoxBytes / (bundle_ * problem.rows * bytes_),
                                                   kLeastBoxPositions, kMaxBoxPositions),
                           .position_cost = 0}),
        terms_(problem, staging_),
        depth_(problem.channels * problem.taps()),
        stride_(padded_stride(problem.rows, problem.dtype)),
        weights_(problem.groups * depth_ * stride_ * bytes_) {
    std::memset(weights_.as<void>(), 0, problem.groups * depth_ * stride_ * bytes_);
    const Weights& source = terms_.weights();
    const StridedMatrix rows = row_major(source.data, source.dtype, source.row_stride);
    for (std::int64_t group = 0; group < problem.groups; ++group) {
      copy_matrix(row_major(weights_of(group, 0), problem.dtype, stride_),
                  rows.moved(group * source.group_stride).transposed(), depth_, problem.rows);
    }
  }

  bool has_finite_weights() const {
    return with_isa([&](auto isa) {
      return all_finite_cpu(isa, problem_.dtype, weights_.as<void>(), 1, 0,
                            problem_.groups * depth_ * stride_);
    });
  }

  void run() const {
    const std::int64_t boxes = staging_.boxes();
    // Writing an element takes as long as several multiplications.
    constexpr double kWriteCost = 8;
    const double written = static_cast<double>(problem_.positions()) *
                           static_cast<double>(problem_.phases() * problem_.groups * problem_.rows);
    for_each_run(
        problem_.multiplications() + kWriteCost * written,
        ceil_div(problem_.groups, bundle_) * boxes, [&](Interval<std::int64_t> tasks) {
          const Scratch staged(
              checked_numel({bundle_ * problem_.channels, staging_.channel_stride(), bytes_}));
          const Scratch sums(
              converts() ? staging_.span(staging_.box(0)) * bundle_ * problem_.rows * bytes_ : 0);
          Work work = {.staged = staged.as<void>(), .sums = sums.as<void>()};
          for (std::int64_t task = tasks.begin; task < tasks.end; ++task) {
            const Box box = staging_.box(task % boxes);
            const std::int64_t first = task / boxes * bundle_;
            work.groups = {first, std::min(first + bundle_, problem_.groups)};
            staging_.read_input(
                box, {first * problem_.channels, work.groups.end * problem_.channels}, work.staged);
            for (std::int64_t phase = 0; phase < problem_.phases(); ++phase)
              compute(work, box, phase);
          }
        });
  }

 private:
  struct Work {
    void* staged;
    void* sums;  // if the output has another dtype
    Interval<std::int64_t> groups = {};
    std::vector<std::int64_t> places = {};
    std::vector<std::int64_t> targets = {};
  };

  bool converts() const { return problem_.output.dtype != problem_.dtype; }

  void* weights_of(std::int64_t group, std::int64_t term) const {
    return advance(weights_.as<void>(), problem_.dtype, (group * depth_ + term) * stride_);
  }

  void compute(Work& work, const Box& box, std::int64_t phase) const {
    const DType dtype = problem_.dtype;
    const Staging::OutputRuns runs = staging_.output_runs(box, problem_.phase(phase));
    const std::int64_t channels = work.groups.size() * problem_.rows;
    const std::int64_t step = converts() ? channels : runs.pixel_stride;
    work.places.resize(runs.places.size() * runs.length);
    work.targets.resize(work.places.size());
    for (std::int64_t run = 0, at = 0; run < std::ssize(runs.places); ++run) {
      const std::int64_t target = converts() ? at * channels : runs.offsets[run];
      for (std::int64_t col = 0; col < runs.length; ++col, ++at) {
        work.places[at] = runs.places[run] + col;
        work.targets[at] = target + col * step;
      }
    }

    const std::int64_t first_row = work.groups.begin * problem_.rows;
    void* const output = advance(problem_.output.data, problem_.output.dtype, first_row);
    const Interval terms = terms_.of_phase(phase);
    const PixelProduct product = {
        .dtype = dtype,
        .groups = work.groups.size(),
        .rows = problem_.rows,
        .positions = std::ssize(work.places),
        .depth = terms.size(),
        .weights = weights_of(work.groups.begin, terms.begin),
        .weight_group_stride = depth_ * stride_,
        .weight_stride = stride_,
        .staged = work.staged,
        .staged_group_stride = problem_.channels * staging_.channel_stride(),
        .offsets = terms_.offsets() + terms.begin,
        .places = work.places.data(),
        .bias = problem_.bias != nullptr ? advance(problem_.bias, dtype, first_row) : nullptr,
        .sums = converts() ? work.sums : output,
        .targets = work.targets.data()};
    with_isa([&](auto isa) { multiply_cpu(isa, product); });
    for (std::int64_t run = 0; converts() && run < std::ssize(runs.offsets); ++run) {
      copy_matrix(
          row_major(output, problem_.output.dtype, runs.pixel_stride).moved(runs.offsets[run]),
          row_major(work.sums, dtype, channels).from(run * runs.length, 0), runs.length, channels);
    }
  }

  const Correlation& problem_;
  std::int64_t bytes_;
  std::int64_t bundle_;
  Staging staging_;
  Terms terms_;
  std::int64_t depth_;
  std::int64_t stride_;
  Scratch weights_;  // [groups, depth_, stride_]
};

}  // namespace

bool try_pixelwise(const Correlation& problem) {
  if (!suits(problem)) return false;
  const PixelwiseProduct product(problem);
  // Otherwise zeros could not stand for padding.
  if (!product.has_finite_weights()) return false;
  product.run();
  return true;
}

}  // namespace tessera::internal::conv
