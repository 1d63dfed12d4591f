// The values of a floating-point dtype around a number. Rounding keeps order, so a draw that is
// held between two of them stays there when it is converted to the dtype.

#pragma once

#include <cstdint>

#include "tessera/core/dtype.h"
#include "tessera/core/scalar.h"

namespace tessera::internal {

// The least value that is not below `number`, and the greatest that is not above it.
double value_at_least(Scalar number, DType dtype);
double value_at_most(Scalar number, DType dtype);

// The value nearest to `number`, and the one before that.
double nearest_value(Scalar number, DType dtype);
double value_before(Scalar number, DType dtype);

// The dtype has every integer from 0 to this one.
std::int64_t largest_consecutive_integer(DType dtype);

}  // namespace tessera::internal
