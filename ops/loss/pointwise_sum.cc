#include "tessera/ops/loss/pointwise_sum.h"

#include <array>
#include <cstddef>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/promotion.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/pointwise/fetching.h"
#include "tessera/ops/reduction/reduce.h"
#include "tessera/ops/reduction/summation.h"

namespace tessera::internal {
namespace {

// A number or a choice, as a row kernel reads it.
union Constant {
  float as_float;
  double as_double;
  std::int64_t as_choice;
};

// Whether the driver reads it. A tensor that stands for a number goes straight to the kernel.
bool is_input(const PointwiseArgument& argument) {
  return argument.tensor != nullptr && !is_number(*argument.tensor);
}

Constant constant_of(const PointwiseParameter& parameter, const PointwiseArgument& argument,
                     DType dtype) {
  const Scalar value = argument.tensor == nullptr ? argument.number : argument.tensor->item();
  if (parameter.kind == PointwiseParameter::Kind::kChoice) {
    return {.as_choice = value.to<std::int64_t>()};
  }
  if (dtype == DType::kFloat32) return {.as_float = value.to<float>()};
  return {.as_double = value.to<double>()};
}

}  // namespace

Tensor pointwise_sum(const PointwiseOperator& op, ListRef<PointwiseArgument> arguments,
                     double divisor, cuda::SumKernels on_gpu) {
  std::array<const Tensor*, kMaxReduceInputs> inputs{};
  std::size_t input_count = 0;
  DimVector sizes;
  Promotion promotion;
  Device device;
  for (const PointwiseArgument& argument : arguments) {
    if (!is_input(argument)) continue;
    inputs.at(input_count++) = argument.tensor;
    promotion.add(*argument.tensor);
    if (argument.tensor->is_cuda()) device = argument.tensor->device();
    check(broadcast_into(sizes, argument.tensor->sizes()), "the shapes must broadcast together");
  }
  const DType dtype = compute_dtype(promotion.result());
  check(is_floating_point(dtype), "the dtype must be floating point, got ", promotion.result());
  if (device.is_cuda()) {
    return cuda::sum_pointwise(on_gpu, op.parameters, arguments, sizes,
                               {.dtype = dtype, .device = device}, divisor);
  }

  const auto map = [&](DType compute, void* terms, const void* const* elements,
                       std::int64_t count) {
    Row row = {.output = terms, .arguments = {}, .count = count, .repeated = 0, .streaming = false};
    std::array<Constant, kMaxPointwiseArguments> constants;
    for (std::size_t k = 0; k < arguments.size(); ++k) {
      if (is_input(arguments[k])) {
        row.arguments[k] = *elements++;
        if (repays_prefetching(*arguments[k].tensor, row.arguments[k])) row.fetched |= 1U << k;
      } else {
        constants[k] = constant_of(op.parameters[k], arguments[k], compute);
        row.arguments[k] = &constants[k];
        row.repeated |= 1U << k;
      }
    }
    op.kernel(compute).run(row);
  };
  return sum_terms(
      {inputs.data(), input_count}, ReducedShape(sizes),
      {.dtype = dtype, .map = map, .cost = 1 + op.kernel(dtype).cost, .divisor = divisor});
}

void refuse_batchmean(Reduction reduction) {
  check(reduction != Reduction::kBatchmean, "reduction must be none, mean or sum, got batchmean");
}

double divisor_for(Reduction reduction, IntList sizes) {
  refuse_batchmean(reduction);
  return reduction == Reduction::kMean ? static_cast<double>(checked_numel(sizes)) : 1;
}

}  // namespace tessera::internal
