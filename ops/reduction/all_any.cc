// all and any: the smallest and the largest of the elements as bools.

#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/ops/reduction/all_any.gen.h"
#include "tessera/ops/reduction/extremes.h"

namespace tessera::internal {
namespace {

Tensor as_result(const Tensor& truths, const Tensor& input) {
  return as_dtype(truths, input.dtype() == DType::kUInt8 ? DType::kUInt8 : DType::kBool);
}

// An empty `dim` means every dimension.
Tensor truth_over(const Tensor& input, IntList dim, bool keepdim, Extreme which) {
  const ReducedShape shape(input.sizes(), dim, keepdim);
  if (shape.count() > 0) {
    return as_result(reduce_to_extreme(input, shape, which, DType::kBool), input);
  }
  const Tensor truths =
      allocate(shape.result_sizes(), {.dtype = DType::kBool, .device = input.device()});
  fill_elements(truths, which == Extreme::kSmallest);
  return as_result(truths, input);
}

Tensor truth_along(const Tensor& input, std::optional<std::int64_t> dim, bool keepdim,
                   Extreme which) {
  return truth_over(input, dim ? IntList(*dim) : IntList(), keepdim, which);
}

Tensor truth_of_each(const Tensor& input) {
  return as_result(dense_copy(input, DType::kBool), input);
}

}  // namespace

Tensor all_kernel(const Tensor& input, std::optional<std::int64_t> dim, bool keepdim) {
  return truth_along(input, dim, keepdim, Extreme::kSmallest);
}

Tensor all_kernel(const Tensor& input, IntList dim, bool keepdim) {
  return dim.empty() ? truth_of_each(input) : truth_over(input, dim, keepdim, Extreme::kSmallest);
}

Tensor any_kernel(const Tensor& input, std::optional<std::int64_t> dim, bool keepdim) {
  return truth_along(input, dim, keepdim, Extreme::kLargest);
}

Tensor any_kernel(const Tensor& input, IntList dim, bool keepdim) {
  return dim.empty() ? truth_of_each(input) : truth_over(input, dim, keepdim, Extreme::kLargest);
}

}  // namespace tessera::internal
