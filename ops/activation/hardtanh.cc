// What hardtanh asks of its bounds.

#include "tessera/core/internal/check.h"
#include "tessera/ops/activation/hardtanh.gen.h"

namespace tessera::internal {
namespace {

void check_integer_bound(Scalar bound, const char* name, DType dtype) {
  const bool would_wrap = dtype == DType::kUInt8 && bound.to<double>() <= -1;
  check(bound.fits(dtype) && !would_wrap, name, " must fit in ", dtype, ", got ", bound);
}

}  // namespace

void hardtanh_check(const Tensor& input, Scalar min_val, Scalar max_val) {
  check(input.dtype() != DType::kBool,
        "input must have an integer or floating-point dtype, got bool");
  const bool crossed = min_val.to<double>() > max_val.to<double>();  // not so with a NaN
  check(!crossed, "min_val must not exceed max_val, got ", min_val, " and ", max_val);
  if (input.is_floating_point()) return;
  check_integer_bound(min_val, "min_val", input.dtype());
  check_integer_bound(max_val, "max_val", input.dtype());
}

}  // namespace tessera::internal
