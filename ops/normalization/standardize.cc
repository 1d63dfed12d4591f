// The forward pass of every normalisation.
//
// One pass sums the deviations of a block from its pivots, and their squares. It is repeated with
// better pivots or scales until those sums are accurate, which they are at once for most inputs.
// Another pass then writes the block.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/ops/copy/memory_format.h"
#include "tessera/ops/normalization/lines.h"
#include "tessera/ops/normalization/passes.h"
#include "tessera/ops/normalization/running_statistics.h"
#include "tessera/ops/normalization/standardize.gen.h"
#include "tessera/ops/normalization/standardize_gpu.h"
#include "tessera/ops/normalization/statistics_cpu.h"

namespace tessera::internal {
namespace normalization {
namespace {

// One column with a large mean would make a second pass over all. So long columns take their first
// pivots from this many rows.
constexpr std::int64_t kSampledRows = 32;
constexpr std::int64_t kLongColumn = 8 * kSampledRows;

// What a call keeps for all its sets. Each may be null.
template <typename T>
struct Kept {
  T* statistics;    // [saved_statistics, sets]
  double* moments;  // [2, sets]: the means and the variances
  std::int64_t sets;
  bool has_feedback;
};

template <typename T>
SetStatistics<T> statistics_at(T* first, std::int64_t pitch, std::int64_t count, T* feedback) {
  return {.count = count,
          .scale = first + kScale * pitch,
          .pivot = first + kPivot * pitch,
          .gain = first + kGain * pitch,
          .shift = first + kShift * pitch,
          .feedback = feedback,
          .mean = nullptr,
          .variance = nullptr};
}

// One thread's work on blocks.
template <typename T>
class Forward {
 public:
  Forward(const Plan& plan, const Passes<T>& passes, const Kept<T>& kept)
      : plan_(plan),
        passes_(passes),
        kept_(kept),
        lines_(plan.lines_per_block()),
        scratch_(lines_ * (2 * sizeof(double) + 2 * kStatistics * sizeof(T))) {}

  void start(const Block& block) {
    block_ = block;
    const std::int64_t first = block.slab * plan_.sets + block.first_set;
    T* const feedback = kept_.has_feedback ? kept_.statistics + kFeedback * kept_.sets + first
                                           : buffer(kStatistics) + kFeedback * block.sets;
    sets_ = kept_.statistics != nullptr
                ? statistics_at(kept_.statistics + first, kept_.sets, block.sets, feedback)
                : statistics_at(buffer(kStatistics), block.sets, block.sets, feedback);
    if (kept_.moments != nullptr) {
      sets_.mean = kept_.moments + first;
      sets_.variance = sets_.mean + kept_.sets;
    }
    work_ = passes_.work_for(block);
    work_.sums = scratch_.as<double>();
    work_.products = work_.sums + lines_;
  }

  void measure(const StatisticsRule& rule) {
    std::fill_n(sets_.scale, sets_.count, 1);
    std::fill_n(sets_.pivot, sets_.count, 0);
    if (rule.centres && plan_.kind == Lines::kColumns && block_.repeats >= kLongColumn) {
      sample_pivots();
    }
    with_isa([&](auto isa) {
      int attempts = 0;
      do {
        sum_deviations(block_);
      } while (++attempts < kMostAttempts &&
               revise_frames_cpu(isa, sets_, rule, work_.sums, work_.products));
      finish_frames_cpu(isa, sets_, rule, work_.sums, work_.products);
    });
  }

  void adopt_moments(double eps) {
    with_isa([&](auto isa) { adopt_moments_cpu(isa, sets_, eps); });
  }

  void write(const Parameter<T>& weight, const Parameter<T>& bias) {
    work_.scale = per_line(sets_.scale, kScale);
    work_.pivot = per_line(sets_.pivot, kPivot);
    work_.gain = per_line(sets_.gain, kGain);
    work_.shift = per_line(sets_.shift, kShift);
    work_.weight = weight.for_kernels(block_);
    work_.bias = bias.for_kernels(block_);
    passes_.write(passes_.kernels().write_output, block_, work_);
  }

 private:
  // The scratch has the two sums, an array per statistic for the lines, and as many for the sets.
  T* buffer(int index) const {
    return reinterpret_cast<T*>(scratch_.as<double>() + 2 * lines_) + index * lines_;
  }

  const T* per_line(const T* per_set, Statistic statistic) const {
    return spread(per_set, plan_.copies, block_.sets, plan_.lines_per_set(), buffer(statistic));
  }

  // Leaves the sums per set.
  void sum_deviations(const Block& block) {
    if (plan_.kind == Lines::kRows) {  // the rows of a set follow each other, and are summed as one
      Block joined = block;
      joined.lines = block.sets;
      joined.length *= plan_.lines_per_set();
      work_.scale = sets_.scale;
      work_.pivot = sets_.pivot;
      return passes_.sum(passes_.kernels().sum_deviations, joined, work_);
    }
    work_.scale = per_line(sets_.scale, kScale);
    work_.pivot = per_line(sets_.pivot, kPivot);
    passes_.sum(passes_.kernels().sum_deviations, block, work_);
    collect(work_.sums, plan_.copies, block.sets, plan_.lines_per_set());
    collect(work_.products, plan_.copies, block.sets, plan_.lines_per_set());
  }

  void sample_pivots() {
    Block sample = block_;
    sample.repeats = kSampledRows;
    // An odd step is not in time with the width of an image.
    sample.repeat_stride *= (block_.repeats / kSampledRows - 1) | 1;
    sum_deviations(sample);
    const auto count = static_cast<double>(kSampledRows * plan_.copies * plan_.lines_per_set());
    for (std::int64_t set = 0; set < sets_.count; ++set) {
      if (std::isfinite(work_.sums[set])) sets_.pivot[set] = work_.sums[set] / count;
    }
  }

  const Plan& plan_;
  const Passes<T>& passes_;
  Kept<T> kept_;
  std::int64_t lines_;
  Scratch scratch_;
  Block block_ = {};
  SetStatistics<T> sets_ = {};
  TileWork<T> work_ = {};
};

template <typename T>
void standardize_as(const Grouping& grouping, const Plan& plan, const Operands& operands,
                    const Tensor& weight, const Tensor& bias, const Tensor& statistics,
                    double* moments,  // NOLINT(readability-non-const-parameter): see Kept
                    double eps) {
  const Passes<T> passes(plan, operands);
  const Parameter<T> weights(weight, plan);
  const Parameter<T> biases(bias, plan);
  const Kept<T> kept = {.statistics = statistics.defined() ? statistics.data<T>() : nullptr,
                        .moments = moments,
                        .sets = grouping.sets(),
                        .has_feedback = statistics.defined() && grouping.saves_feedback()};
  const StatisticsRule rule = {.set_size = static_cast<double>(grouping.set_size()),
                               .eps = eps,
                               .centres = grouping.centres(),
                               .is_length = grouping.method == Method::kUnit};
  plan.for_each_task([&](std::int64_t begin, std::int64_t end) {
    Forward<T> forward(plan, passes, kept);
    for (std::int64_t index = begin; index < end; ++index) {
      forward.start(plan.block(index));
      if (grouping.method == Method::kRunning) {
        forward.adopt_moments(eps);
      } else {
        forward.measure(rule);
      }
      forward.write(weights, biases);
    }
    passes.end_writes();
  });
}

bool requires_grad(const Tensor& tensor) { return tensor.defined() && tensor.requires_grad(); }

}  // namespace
}  // namespace normalization

StandardizeResult standardize_kernel(const Tensor& input, const Tensor& weight, const Tensor& bias,
                                     const Tensor& running_mean, const Tensor& running_var,
                                     std::int64_t method, IntList shape, double momentum,
                                     double eps) {
  namespace n = normalization;
  const n::Grouping grouping(method, shape);
  const MemoryFormat result_format = format_for(grouping, input);
  StandardizeResult result = {
      .output = allocate_in_format(input.sizes(), result_format, input.options()),
      .statistics = {}};
  const DType compute = compute_dtype(input.dtype());
  const std::int64_t sets = input.numel() == 0 ? 0 : grouping.sets();
  if (is_grad_enabled() &&
      (input.requires_grad() || n::requires_grad(weight) || n::requires_grad(bias))) {
    result.statistics = allocate({grouping.saved_statistics(), sets}, {compute, input.device()});
  }
  if (sets == 0) return result;

  const MemoryFormat format =
      input.is_cuda() ? result_format : working_format(grouping, result_format);
  const Tensor target =
      format == result_format ? result.output : allocate_in_format(input, format, input.options());
  Tensor source = input;
  if (!has_format(input, format)) {
    // In place, the load of a set that fills no vector would wait for the store of the one before.
    const bool is_short =
        !input.is_cuda() && grouping.set_size() * size_of(compute) < kCacheLineBytes;
    source = is_short ? allocate_like(target, input.options()) : target;
    copy_elements(source, input);
  }
  if (input.is_cuda()) {
    cuda::standardize(
        result.output, result.statistics,
        {grouping, format, source, weight, bias, running_mean, running_var, momentum, eps});
    return result;
  }

  const n::Operands operands = {.dtype = input.dtype(),
                                .input = source.data_ptr(),
                                .grad = nullptr,
                                .output = target.data_ptr(),
                                .numel = input.numel()};
  std::optional<Scratch> scratch;
  double* const moments =
      running_mean.defined() ? scratch.emplace(2 * sets * sizeof(double)).as<double>() : nullptr;
  const bool is_given = grouping.method == n::Method::kRunning;
  if (is_given) {
    n::read_running(running_mean, moments);
    n::read_running(running_var, moments + sets);
  }
  const n::Plan plan(
      grouping, format,
      weight.defined() || bias.defined() ? n::Parameters::kRead : n::Parameters::kNone);
  const auto run =
      compute == DType::kFloat32 ? n::standardize_as<float> : n::standardize_as<double>;
  run(grouping, plan, operands, weight, bias, result.statistics, moments, eps);
  if (format != result_format) copy_elements(result.output, target);
  if (moments != nullptr && !is_given) {
    const std::int64_t samples = sets / grouping.groups;
    const auto size = static_cast<double>(grouping.set_size());
    n::update_running(running_mean, moments, samples, 1, momentum);
    n::update_running(running_var, moments + sets, samples, size / (size - 1), momentum);
  }
  return result;
}

}  // namespace tessera::internal
