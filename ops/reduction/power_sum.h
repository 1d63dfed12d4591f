// Sums of powers of deviations, on the reduction driver: what variances and norms share.
//
// Powers leave the range of their dtype long before their root does. So a sum says whether it is
// reliable, and if it is not, the caller tries again with a scale from `scale_for`.

#pragma once

#include "tessera/core/tensor.h"
#include "tessera/ops/reduction/extremes.h"
#include "tessera/ops/reduction/reduced_shape.h"

namespace tessera::internal {

// An element x deviates by x / scale - pivot / scale - offset. Each broadcasts against the input,
// and is left out if it is undefined.
struct Origin {
  Tensor pivot = {};
  Tensor offset = {};
  Tensor scale = {};
};

// (sum(|deviation|^exponent) / divisor)^(1 / root).
struct PowerSum {
  double exponent = 2;
  double divisor = 1;
  double root = 1;
};

struct CheckedSum {
  Tensor values;
  bool reliable;  // nothing overflowed, and what underflowed did not matter
};

// In all of these, `dtype` is the result's, and is floating point.
CheckedSum sum_powers(const Tensor& input, const Origin& origin, const ReducedShape& shape,
                      DType dtype, const PowerSum& sum);

Tensor average_deviations(const Tensor& input, const Origin& origin, const ReducedShape& shape,
                          DType dtype);

// The largest or smallest absolute value.
Tensor extreme_magnitude(const Tensor& input, const ReducedShape& shape, DType dtype,
                         Extreme which);

// The same, but 1 where that is 0 or not finite. An `exact` scale is a power of two, so that
// dividing by it does not round. `dtype` is float32 or float64.
Tensor scale_for(const Tensor& input, const ReducedShape& shape, DType dtype, Extreme which,
                 bool exact);

}  // namespace tessera::internal
