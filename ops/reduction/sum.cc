// sum, and its adjoint.

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/ops/reduction/sum.gen.h"
#include "tessera/ops/reduction/summation.h"

namespace tessera::internal {

Tensor sum_kernel(const Tensor& input, IntList dim, bool keepdim, std::optional<DType> dtype) {
  const DType widened = input.is_floating_point() ? input.dtype() : DType::kInt64;
  return sum_terms({&input}, ReducedShape(input.sizes(), dim, keepdim),
                   {.dtype = dtype.value_or(widened), .round_to = dtype});
}

Tensor expand_reduced_kernel(const Tensor& input, IntList size, IntList dim, bool keepdim) {
  const ReducedShape shape(size, dim, keepdim);
  check(input.sizes() == shape.result_sizes(), "input must have shape ", shape.result_sizes(),
        ", got ", input.sizes());
  DimVector strides(size.size(), 0);
  for (std::size_t d = 0, own = 0; d < size.size(); ++d) {
    if (!shape.is_reduced(d)) strides[d] = input.strides()[own];
    if (shape.is_in_result(d)) ++own;
  }
  return make_alias(input, size, strides, input.storage_offset());
}

}  // namespace tessera::internal
