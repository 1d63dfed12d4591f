// The step from tensors to the blocked kernels: the layout of the results, and who adds to which
// gradient. The arguments have been checked.

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/attention/attention_gpu.h"
#include "tessera/ops/attention/blocked_attention.gen.h"
#include "tessera/ops/attention/kernels_cpu.h"
#include "tessera/ops/attention/operands.h"
#include "tessera/ops/random/coins.h"

namespace tessera::internal {
namespace attention {
namespace {

constexpr std::array<Operand, 4> kGradients = {kGradQuery, kGradKey, kGradValue, kGradMask};

// The backward pass is cut until it has this many tasks. Its sums follow the cut, so that cannot
// follow the number of threads.
constexpr std::int64_t kBackwardTasks = 16;

// A part with fewer queries or keys would spend too long on packing them.
constexpr std::int64_t kShortestPart = 128;

// A run of queries or keys also pays for copies of gradients.
constexpr std::int64_t kShortestRun = 256;

// Of the dimension that is `back` before the end, as the tensor broadcasts.
std::int64_t stride_from_end(const Tensor& tensor, std::int64_t back) {
  const bool repeats = !tensor.defined() || back > tensor.dim() || tensor.size(-back) == 1;
  return repeats ? 0 : tensor.stride(-back);
}

// A tensor whose rows are arrays, and whose other dimensions are in the order of those of `like`.
// Heads that were cut out of wider rows can then be joined again without a copy.
Tensor allocate_rows(IntList sizes, const Tensor& like, DType dtype) {
  if (sizes.empty() || like.is_contiguous()) return allocate(sizes, {dtype, like.device()});
  const IntList leading = sizes.first(sizes.size() - 1);
  checked_numel(sizes, size_of(dtype));
  DimVector strides;
  for (std::int64_t back = std::ssize(sizes); back > 1; --back) {
    strides.push_back(stride_from_end(like, back));
  }
  strides = dense_strides(leading, strides);
  for (std::int64_t& stride : strides) stride *= std::max<std::int64_t>(sizes.back(), 1);
  strides.push_back(1);
  return allocate_strided(sizes, strides, {dtype, like.device()});
}

class Description {
 public:
  Description(const Tensors& tensors, bool is_causal, double scale, const Tensor& coins,
              double dropout_p)
      : problem_{.dtype = tensors[kStatistics].dtype(),
                 .queries = tensors[kQuery].size(-2),
                 .keys = tensors[kKey].size(-2),
                 .key_width = tensors[kKey].size(-1),
                 .value_width = tensors[kValue].size(-1),
                 .scale = scale,
                 .is_causal = is_causal,
                 .dropout_p = dropout_p} {
    if (dropout_p > 0) problem_.dropout_start = state_of(coins);
    for (int operand = 0; operand < kOperands; ++operand) {
      const Tensor& tensor = tensors[operand];
      if (!tensor.defined()) continue;
      problem_.first.matrices[operand] = {.data = tensor.data_ptr(),
                                          .dtype = tensor.dtype(),
                                          .row_stride = stride_from_end(tensor, 2),
                                          .col_stride = stride_from_end(tensor, 1)};
    }
    find_axes(tensors);
    if (problem_.queries == 1 && !is_causal) fold_heads_into_queries(tensors);
  }

  const Problem& problem() const { return problem_; }
  const AxisVector& axes() const { return axes_; }

  // Has the kernels add to `tensor`, which has the strides that this operand had.
  void move(Operand operand, const Tensor& tensor) {
    problem_.first.matrices[operand].data = tensor.data_ptr();
  }

 private:
  void find_axes(const Tensors& tensors) {
    const Tensor& output = tensors[kOutput];
    std::int64_t weights = problem_.dropout_p > 0 ? problem_.queries * problem_.keys : 0;
    for (std::int64_t back = 3; back <= output.dim(); ++back) {
      Axis axis = {.size = output.size(-back), .weight_stride = weights};
      for (int operand = 0; operand < kOperands; ++operand) {
        axis.strides[operand] = stride_from_end(tensors[operand], back);
      }
      if (axis.size > 1) axes_.insert(axes_.begin(), axis);
      weights *= axis.size;
    }
  }

  // Heads of one query each that share their keys and values, as in decoding with grouped queries,
  // are the queries of one head. The keys are then read once.
  void fold_heads_into_queries(const Tensors& tensors) {
    const auto has_heads = [&](Operand operand) {
      return tensors[operand].dim() > 2 && tensors[operand].size(-3) > 1;
    };
    if (!has_heads(kQuery) || has_heads(kKey) || has_heads(kValue)) return;
    const Axis last = axes_.back();
    for (const Operand operand :
         {kQuery, kMask, kOutput, kStatistics, kGradOutput, kGradQuery, kGradMask, kRounded}) {
      problem_.first.matrices[operand].row_stride = last.strides[operand];
    }
    problem_.queries = last.size;
    axes_.pop_back();
  }

  Problem problem_;
  AxisVector axes_;
};

// Whether the heads along `axis` add to the same elements of a gradient.
bool is_shared_along(const Problem& problem, Operand gradient, const Axis& axis) {
  return problem.first.has(gradient) && axis.strides[gradient] == 0;
}

// At most `wanted` runs. Those of queries or keys are no shorter than the other length, so their
// copies take no more memory than the long side's own gradient.
Runs choose_runs(const Problem& problem, const AxisVector& sharing, std::int64_t wanted) {
  const std::int64_t heads = std::min(wanted, view_of(sharing).count());
  const auto [shorter, longer] = std::minmax(problem.queries, problem.keys);
  const std::int64_t along = std::min(wanted, longer / std::max(shorter, kShortestRun));
  if (heads >= along) return {.of = Runs::kHeads, .count = heads};
  return {.of = problem.queries > problem.keys ? Runs::kQueries : Runs::kKeys, .count = along};
}

// Whether several runs add to the same elements of a gradient.
bool is_shared_by(const Problem& problem, Operand gradient, Runs runs, const AxisVector& sharing) {
  if (runs.count == 1) return false;
  if (runs.of == Runs::kKeys) return gradient == kGradQuery;
  if (runs.of == Runs::kQueries) {
    return gradient == kGradMask ? problem.first[kGradMask].row_stride == 0
                                 : gradient != kGradQuery;
  }
  return std::ranges::any_of(
      sharing, [&](const Axis& axis) { return is_shared_along(problem, gradient, axis); });
}

// Fills the gradients among `tensors`. One may gain a first dimension, which is left to be summed.
void compute_gradients(Description& description, Tensors& tensors) {
  const Problem& problem = description.problem();
  if (tensors[kOutput].is_cuda()) {
    return cuda::differentiate_attention(problem, view_of(description.axes()), tensors);
  }
  AxisVector apart;
  AxisVector sharing;
  for (const Axis& axis : description.axes()) {
    const bool shares = std::ranges::any_of(
        kGradients, [&](Operand gradient) { return is_shared_along(problem, gradient, axis); });
    (shares ? sharing : apart).push_back(axis);
  }
  const std::int64_t wanted = ceil_div(kBackwardTasks, view_of(apart).count());
  const std::int64_t parts =
      std::clamp<std::int64_t>(std::min(problem.queries, problem.keys) / kShortestPart, 1, wanted);
  const Runs runs = choose_runs(problem, sharing, wanted / parts);
  Axis copies = {.size = runs.count};
  for (const Operand gradient : kGradients) {
    Tensor& tensor = tensors[gradient];
    if (!tensor.defined()) continue;
    if (is_shared_by(problem, gradient, runs, sharing)) {
      copies.strides[gradient] = tensor.numel();
      tensor = allocate_copies(tensor, runs.count);
      description.move(gradient, tensor);
    }
    fill_elements(tensor, 0);
  }
  apart.push_back(copies);
  const Schedule schedule = {
      .apart = view_of(apart), .sharing = view_of(sharing), .runs = runs, .parts = parts};
  with_isa([&](auto isa) { add_gradients_cpu(isa, problem, schedule); });
}

}  // namespace
}  // namespace attention

BlockedAttentionResult blocked_attention_kernel(const Tensor& query, const Tensor& key,
                                                const Tensor& value, const Tensor& mask,
                                                IntList batch, bool is_causal, double scale,
                                                const Tensor& coins, double dropout_p,
                                                DType dtype) {
  DimVector sizes = to_dims(batch);
  sizes.insert(sizes.end(), {query.size(-2), value.size(-1)});
  Tensor output = attention::allocate_rows(sizes, query, dtype);
  Tensor rounded;
  if (dtype != query.dtype()) rounded = allocate_strided(sizes, output.strides(), query.options());
  sizes.back() = 2;
  Tensor statistics = allocate(sizes, {compute_dtype(dtype), query.device()});
  if (output.numel() > 0) {
    attention::Tensors tensors = {query, key, value, mask, output, statistics};
    tensors[attention::kRounded] = rounded;
    const attention::Description description(tensors, is_causal, scale, coins, dropout_p);
    const attention::Axes heads = attention::view_of(description.axes());
    if (query.is_cuda()) {
      cuda::attend(description.problem(), heads, query.device());
    } else {
      with_isa([&](auto isa) { attend_cpu(isa, description.problem(), heads); });
      if (rounded.defined()) copy_elements(rounded, output);
    }
  }
  return {.output = std::move(output),
          .statistics = std::move(statistics),
          .rounded = std::move(rounded)};
}

BlockedAttentionBackwardResult blocked_attention_backward_kernel(
    const Tensor& grad_output, const Tensor& query, const Tensor& key, const Tensor& value,
    const Tensor& mask, const Tensor& output, const Tensor& statistics, bool is_causal,
    double scale, const Tensor& coins, double dropout_p, bool of_query, bool of_key, bool of_value,
    bool of_mask) {
  using enum attention::Operand;
  attention::Tensors tensors = {query, key, value, mask, output, statistics, grad_output};
  attention::Tensors zeros;
  const bool has_weights = output.numel() > 0 && key.size(-2) > 0;
  const auto prepare = [&](attention::Operand gradient, const Tensor& input, bool vanishes) {
    if (vanishes || !has_weights) {
      zeros[gradient] = allocate_zeros(input.sizes(), input.options());
    } else {
      tensors[gradient] = attention::allocate_rows(input.sizes(), input, statistics.dtype());
    }
  };
  if (of_query) prepare(kGradQuery, query, query.numel() == 0);
  if (of_key) prepare(kGradKey, key, key.numel() == 0);
  if (of_value) prepare(kGradValue, value, false);
  // A softmax does not notice what is added to all of its scores.
  if (of_mask) prepare(kGradMask, mask, mask.dim() == 0 || mask.size(-1) == 1);
  if (has_weights) {
    attention::Description description(tensors, is_causal, scale, coins, dropout_p);
    attention::compute_gradients(description, tensors);
  }
  const auto result = [&](attention::Operand gradient) {
    return std::move(zeros[gradient].defined() ? zeros[gradient] : tensors[gradient]);
  };
  return {result(kGradQuery), result(kGradKey), result(kGradValue), result(kGradMask)};
}

}  // namespace tessera::internal
