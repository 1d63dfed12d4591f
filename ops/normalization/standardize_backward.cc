// The backward pass of every normalisation.
//
// One pass over a block sums the incoming gradient, and its product with the standardised input.
// Those sums are parts of the gradients of the bias and the weight, and give the two means that the
// second pass needs to write the gradient of the input.

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <optional>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/copy/memory_format.h"
#include "tessera/ops/normalization/lines.h"
#include "tessera/ops/normalization/passes.h"
#include "tessera/ops/normalization/standardize_backward.gen.h"
#include "tessera/ops/normalization/standardize_gpu.h"
#include "tessera/ops/sum.h"

namespace tessera::internal {
namespace normalization {
namespace {

// With means under this, subtracting them from a float32 gradient cannot overflow.
constexpr double kLargestMean = 0x1p80;

// The gradient of a weight or a bias, in parts that threads fill on their own: one per slab, or for
// weighted rows one per unit of blocks.
template <typename T>
class PartialGradient {
 public:
  // With no `sizes`, the gradient is not wanted.
  PartialGradient(const Plan& plan, IntList sizes, Device device) {
    if (sizes.empty()) return;
    const bool is_weighted = plan.kind == Lines::kWeightedRows;
    const std::int64_t parts = is_weighted ? ceil_div(plan.blocks(), plan.unit) : plan.slabs;
    const std::int64_t spread = is_weighted ? plan.parameter_spread : 1;
    DimVector shape = to_dims(sizes);
    if (parts > 1 || spread > 1) {
      shape.insert(shape.begin(), parts);
      summed_.push_back(0);
    }
    if (spread > 1) {
      shape.push_back(spread);
      summed_.push_back(-1);
    }
    parts_ = allocate(shape, {dtype_of<T>(), device});
    width_ = parts_.numel() / parts;
  }

  // Null if the gradient is not wanted.
  T* part(std::int64_t index) const {
    return parts_.defined() ? parts_.data<T>() + index * width_ : nullptr;
  }

  void clear(std::int64_t index) const {
    if (parts_.defined()) std::fill_n(part(index), width_, 0);
  }

  void store(std::int64_t index, std::int64_t first, const double* sums, std::int64_t count) const {
    if (parts_.defined()) std::copy_n(sums, count, part(index) + first);
  }

  Tensor total() const { return summed_.empty() ? parts_ : sum(parts_, summed_); }

 private:
  Tensor parts_;
  std::int64_t width_ = 0;
  DimVector summed_;
};

struct Request {
  Grouping grouping;
  const Tensor& grad_output;
  const Tensor& input;
  const Tensor& weight;
  const Tensor& statistics;
  bool of_input;
  IntList weight_size;
  IntList bias_size;
};

template <typename T>
class Backward {
 public:
  Backward(const Request& request, const Plan& plan, const Operands& operands)
      : request_(request),
        plan_(plan),
        passes_(plan, operands),
        statistics_(as_dtype(request.statistics, dtype_of<T>())),
        weight_(request.weight, plan),
        weight_grad_(plan, request.weight_size, request.input.device()),
        bias_grad_(plan, request.bias_size, request.input.device()) {}

  // Returns whether the means of the gradient were small enough for float32.
  bool run(std::int64_t begin, std::int64_t end) const {
    const std::int64_t lines = plan_.lines_per_block();
    const Scratch scratch(lines * (2 * sizeof(double) + kBuffers * sizeof(T)));
    bool in_range = true;
    for (std::int64_t index = begin; index < end; ++index) {
      const Block block = plan_.block(index);
      TileWork<T> work = passes_.work_for(block);
      work.sums = scratch.as<double>();
      work.products = work.sums + lines;
      T* const buffers = reinterpret_cast<T*>(work.products + lines);
      work.scale = per_line(block, statistic(block, kScale), buffers);
      work.pivot = per_line(block, statistic(block, kPivot), buffers + lines);
      work.gain = per_line(block, statistic(block, kGain), buffers + 2 * lines);
      work.shift = per_line(block, statistic(block, kShift), buffers + 3 * lines);
      work.weight = weight_.for_kernels(block);
      if (plan_.kind == Lines::kWeightedRows) {
        sum_weighted_rows(index, block, work);
      } else {
        sum_channels(block, work);
      }
      if (request_.of_input) in_range &= write(block, work, buffers + 4 * lines);
    }
    passes_.end_writes();
    return in_range;
  }

  // With given statistics, the input's gradient is the incoming one in a frame without a pivot.
  // `operands.input` is that gradient.
  void scale_gradient(std::int64_t begin, std::int64_t end) const {
    const std::int64_t lines = plan_.lines_per_block();
    const Scratch scratch(3 * lines * sizeof(T));
    std::fill_n(scratch.as<T>(), lines, 0);
    for (std::int64_t index = begin; index < end; ++index) {
      const Block block = plan_.block(index);
      TileWork<T> work = passes_.work_for(block);
      work.pivot = work.shift = scratch.as<T>();
      work.scale = per_line(block, statistic(block, kScale), scratch.as<T>() + lines);
      work.gain = per_line(block, statistic(block, kGain), scratch.as<T>() + 2 * lines);
      work.weight = weight_.for_kernels(block);
      passes_.write(passes_.kernels().write_output, block, work);
    }
    passes_.end_writes();
  }

  Tensor weight_grad() const { return weight_grad_.total(); }
  Tensor bias_grad() const { return bias_grad_.total(); }

 private:
  // The frames per line, and the two means per set and per line.
  static constexpr std::int64_t kBuffers = 8;

  const T* statistic(const Block& block, Statistic which) const {
    return statistics_.data<T>() + (which * plan_.slabs + block.slab) * plan_.sets +
           block.first_set;
  }

  const T* per_line(const Block& block, const T* per_set, T* buffer) const {
    return spread(per_set, plan_.copies, block.sets, plan_.lines_per_set(), buffer);
  }

  // This and the next leave sums per set, of the gradient times the weight.
  void sum_weighted_rows(std::int64_t index, const Block& block, TileWork<T>& work) const {
    const std::int64_t part = index / plan_.unit;
    if (index % plan_.unit == 0) {
      weight_grad_.clear(part);
      bias_grad_.clear(part);
    }
    work.weight_grad = weight_grad_.part(part);
    work.bias_grad = bias_grad_.part(part);
    passes_.sum(passes_.kernels().sum_gradients, block, work);
  }

  void sum_channels(const Block& block, const TileWork<T>& work) const {
    passes_.sum(passes_.kernels().sum_gradients, block, work);
    const std::int64_t channels = block.sets * plan_.channels_per_set;
    const T* const weight = weight_.per_channel(block);
    const auto finish = [&](double* sums, const PartialGradient<T>& gradient) {
      collect(sums, plan_.copies, channels, plan_.lines_per_channel);
      gradient.store(block.slab, block.first_set * plan_.channels_per_set, sums, channels);
      if (weight != nullptr) {
        for (std::int64_t c = 0; c < channels; ++c) sums[c] *= weight[c];
      }
      collect(sums, 1, block.sets, plan_.channels_per_set);
    };
    finish(work.sums, bias_grad_);
    finish(work.products, weight_grad_);
  }

  bool write(const Block& block, TileWork<T>& work, T* buffers) const {
    const Grouping& grouping = request_.grouping;
    const T* const saved = grouping.saves_feedback() ? statistic(block, kFeedback) : nullptr;
    const auto shared = static_cast<T>(grouping.shared_feedback());
    const bool centres = grouping.centres();
    T* const mean_grad = buffers;
    T* const mean_product = buffers + block.lines;
    bool in_range = true;
    for (std::int64_t set = 0; set < block.sets; ++set) {
      const T feedback = saved != nullptr ? saved[set] : shared;
      const double of_grad = centres ? work.sums[set] * feedback : 0;
      const double of_product = work.products[set] * feedback;
      in_range &= std::abs(of_grad) + std::abs(of_product) < kLargestMean;
      mean_grad[set] = of_grad;
      mean_product[set] = of_product;
    }
    work.mean_grad = per_line(block, mean_grad, buffers + 2 * block.lines);
    work.mean_product = per_line(block, mean_product, buffers + 3 * block.lines);
    passes_.write(passes_.kernels().write_gradient, block, work);
    return in_range;
  }

  const Request& request_;
  const Plan& plan_;
  Passes<T> passes_;
  Tensor statistics_;
  Parameter<T> weight_;
  PartialGradient<T> weight_grad_;
  PartialGradient<T> bias_grad_;
};

// Of a contiguous float32 tensor, or none.
bool all_finite(const Tensor& tensor) {
  if (!tensor.defined()) return true;
  const float* const values = tensor.data<float>();
  return std::all_of(values, values + tensor.numel(), [](float x) { return std::isfinite(x); });
}

// `tensor` if it has `format`, and otherwise a copy that does, in `spare` if that is defined.
Tensor in_format(const Tensor& tensor, MemoryFormat format, Tensor spare) {
  if (has_format(tensor, format)) return tensor;
  if (!spare.defined()) spare = allocate_in_format(tensor.sizes(), format, tensor.options());
  copy_elements(spare, tensor);
  return spare;
}

// Nothing if T is float and a sum may have overflowed.
template <typename T>
std::optional<StandardizeBackwardResult> gradients_as(Request request) {
  const MemoryFormat result_format = format_for(request.grouping, request.input);
  const MemoryFormat format = working_format(request.grouping, result_format);
  const bool of_parameters = !request.weight_size.empty() || !request.bias_size.empty();
  const Parameters unless_differentiated =
      request.weight.defined() ? Parameters::kRead : Parameters::kNone;
  const Plan plan(request.grouping, format,
                  of_parameters ? Parameters::kDifferentiated : unless_differentiated);
  StandardizeBackwardResult result;
  if (request.of_input) {
    result.grad_input = allocate_in_format(request.input.sizes(), format, request.input.options());
  }
  const Tensor grad = in_format(request.grad_output, format, result.grad_input);
  Operands operands = {.dtype = grad.dtype(),
                       .input = nullptr,
                       .grad = grad.data_ptr(),
                       .output = request.of_input ? result.grad_input.data_ptr() : nullptr,
                       .numel = grad.numel()};

  const bool is_given = request.grouping.method == Method::kRunning;
  if (!is_given || of_parameters) {
    request.of_input &= !is_given;
    const bool has_spare = request.of_input && !grad.is_same(result.grad_input);
    const Tensor input = in_format(request.input, format, has_spare ? result.grad_input : Tensor());
    operands.input = input.data_ptr();
    const Backward<T> backward(request, plan, operands);
    std::atomic<bool> in_range = true;
    plan.for_each_task([&](std::int64_t begin, std::int64_t end) {
      if (!backward.run(begin, end)) in_range = false;
    });
    result.grad_weight = backward.weight_grad();
    result.grad_bias = backward.bias_grad();
    if (std::is_same_v<T, float> &&
        !(in_range && all_finite(result.grad_weight) && all_finite(result.grad_bias))) {
      return std::nullopt;
    }
  }
  if (is_given && result.grad_input.defined()) {
    request.weight_size = request.bias_size = {};
    operands.input = std::exchange(operands.grad, nullptr);
    const Backward<T> backward(request, plan, operands);
    plan.for_each_task(
        [&](std::int64_t begin, std::int64_t end) { backward.scale_gradient(begin, end); });
  }
  if (result.grad_input.defined())
    result.grad_input = in_format(result.grad_input, result_format, {});
  return result;
}

StandardizeBackwardResult gradients_on_gpu(const Request& request) {
  const Tensor& input = request.input;
  const MemoryFormat format = format_for(request.grouping, input);
  const auto for_parameter = [&](IntList sizes) {
    return sizes.empty() ? Tensor() : allocate(sizes, request.statistics.options());
  };
  StandardizeBackwardResult result = {
      request.of_input ? allocate_in_format(input.sizes(), format, input.options()) : Tensor(),
      for_parameter(request.weight_size), for_parameter(request.bias_size)};
  cuda::standardize_backward({request.grouping, format, in_format(request.grad_output, format, {}),
                              in_format(input, format, {}), request.weight, request.statistics,
                              result.grad_input, result.grad_weight, result.grad_bias});
  return result;
}

}  // namespace
}  // namespace normalization

StandardizeBackwardResult standardize_backward_kernel(const Tensor& grad_output,
                                                      const Tensor& input, const Tensor& weight,
                                                      const Tensor& statistics, std::int64_t method,
                                                      IntList shape, double /*eps*/, bool of_input,
                                                      IntList weight_size, IntList bias_size) {
  if (input.numel() == 0) {
    const auto zeros = [&](IntList sizes) {
      return sizes.empty() ? Tensor() : allocate_zeros(sizes, input.options());
    };
    return {of_input ? zeros(input.sizes()) : Tensor(), zeros(weight_size), zeros(bias_size)};
  }
  const normalization::Request request = {.grouping = {method, shape},
                                          .grad_output = grad_output,
                                          .input = input,
                                          .weight = weight,
                                          .statistics = statistics,
                                          .of_input = of_input,
                                          .weight_size = weight_size,
                                          .bias_size = bias_size};
  if (input.is_cuda()) return normalization::gradients_on_gpu(request);
  if (input.dtype() != DType::kFloat64) {
    if (auto gradients = normalization::gradients_as<float>(request)) return *std::move(gradients);
  }
  return *normalization::gradients_as<double>(request);
}

}  // namespace tessera::internal
