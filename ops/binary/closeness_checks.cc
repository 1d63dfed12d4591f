// What isclose and allclose refuse, beyond shapes that do not broadcast.

#include "tessera/core/internal/check.h"
#include "tessera/ops/binary/closeness_checks.gen.h"

namespace tessera::internal {

void isclose_check(const Tensor& input, const Tensor& other, double rtol, double atol,
                   bool /*equal_nan*/) {
  check(other.dtype() == input.dtype(), "other must have the dtype of input, ", input.dtype(),
        ", got ", other.dtype());
  check(rtol >= 0, "rtol must be at least 0, got ", rtol);
  check(atol >= 0, "atol must be at least 0, got ", atol);
}

void allclose_check(const Tensor& input, const Tensor& other, double rtol, double atol,
                    bool equal_nan) {
  isclose_check(input, other, rtol, atol, equal_nan);
}

}  // namespace tessera::internal
