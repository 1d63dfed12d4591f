// Finding where two tensors differ. Each function returns a description, or "" if they agree.

#pragma once

#include <string>

#include "tessera/core/tensor.h"
#include "tessera/tests/harness/array.h"
#include "tessera/tests/harness/tolerance.h"

namespace tessera::harness {

// A tolerance, and the dtype in whose epsilons it counts.
struct Bound {
  Tolerance tolerance;
  DType unit;
};

// What `tolerance` allows a result of `dtype`: 16-bit floats are computed in float32 and rounded
// once, and integers are exact.
Bound general_bound(Tolerance tolerance, DType dtype);

// The distance from 1 to the next value of a dtype.
Real epsilon_of(DType dtype);

std::string shape_difference(const Tensor& actual, IntList sizes, DType dtype);

// An element agrees if it is some value within the bound of the expected one, rounded to the dtype
// of `actual`. The dtype of `expected` does not matter.
std::string value_difference(const Tensor& actual, const Array& expected, Bound bound);

// Any NaN agrees with any other, and -0 differs from 0.
std::string bit_difference(const Tensor& actual, const Tensor& expected);

}  // namespace tessera::harness
