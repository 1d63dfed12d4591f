#include <cmath>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/copy.h"
#include "tessera/ops/abs.h"
#include "tessera/ops/count_nonzero.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/reduction/power_sum.h"
#include "tessera/ops/reduction/vector_norm.gen.h"
#include "tessera/ops/reduction/vector_norm_gpu.h"
#include "tessera/ops/reshape.h"

namespace tessera::internal {

Tensor vector_norm_kernel(const Tensor& x, double ord, IntList dim, bool keepdim,
                          std::optional<DType> dtype) {
  check(x.is_floating_point(), "x must be floating point, got ", x.dtype());
  const DType wide = dtype.value_or(x.dtype());
  check(promote_types(x.dtype(), wide) == wide, "dtype must hold every value of x, which is ",
        x.dtype(), ", got ", wide);
  const ReducedShape shape(x.sizes(), dim, keepdim);
  if (ord == 0) return as_dtype(reshape(count_nonzero(x, dim), shape.result_sizes()), wide);

  // The magnitude that has the largest power.
  const Extreme dominant = ord < 0 ? Extreme::kSmallest : Extreme::kLargest;
  if (ord < 0 || std::isinf(ord)) check_has_extreme(shape, "x");
  if (x.is_cuda()) return cuda::vector_norms(x, shape, ord, wide);
  if (shape.count() == 1) return as_contiguous(reshape(abs(x), shape.result_sizes()), wide);
  if (std::isinf(ord)) return extreme_magnitude(x, shape, wide, dominant);

  const PowerSum powers = {.exponent = ord, .root = ord};
  const CheckedSum plain = sum_powers(x, {}, shape, wide, powers);
  if (plain.reliable || ord == 1) return plain.values;

  const DType compute = compute_dtype(wide);
  const Tensor scale = scale_for(x, ReducedShape(x.sizes(), dim, /*keepdim=*/true), compute,
                                 dominant, /*exact=*/false);
  const Tensor scaled = sum_powers(x, {.scale = scale}, shape, compute, powers).values;
  return as_dtype(scaled * reshape(scale, shape.result_sizes()), wide);
}

}  // namespace tessera::internal
