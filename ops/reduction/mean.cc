#include "tessera/core/internal/check.h"
#include "tessera/ops/reduction/mean.gen.h"
#include "tessera/ops/reduction/summation.h"

namespace tessera::internal {

Tensor mean_kernel(const Tensor& input, IntList dim, bool keepdim, std::optional<DType> dtype) {
  if (dtype) {
    check(is_floating_point(*dtype), "dtype must be floating point, got ", *dtype);
  } else {
    check(input.is_floating_point(), "input must be floating point unless dtype is given, got ",
          input.dtype());
  }
  const ReducedShape shape(input.sizes(), dim, keepdim);
  return sum_terms(
      {&input}, shape,
      {.dtype = dtype.value_or(input.dtype()), .divisor = static_cast<double>(shape.count())});
}

}  // namespace tessera::internal
