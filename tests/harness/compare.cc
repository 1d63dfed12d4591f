#include "tessera/tests/harness/compare.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "tessera/core/internal/check.h"

namespace tessera::harness {
namespace {

using internal::concat;

// Below this magnitude, the values of a dtype are evenly spaced.
Real smallest_normal(DType dtype) {
  if (dtype == DType::kFloat16) return 0x1p-14L;
  if (dtype == DType::kFloat64) return std::numeric_limits<double>::min();
  return std::numeric_limits<float>::min();
}

Real scale_of(const Array& array) {
  Real scale = 1;
  for (const Real value : array) {
    if (std::isfinite(value)) scale = std::max(scale, std::abs(value));
  }
  return scale;
}

bool agrees(Real actual, Real expected, Real allowed, DType dtype) {
  if (!is_floating_point(dtype)) {
    return actual == round_to(dtype, expected) || std::abs(actual - expected) <= allowed;
  }
  if (std::isnan(expected)) return std::isnan(actual);
  if (std::isinf(expected)) return actual == expected;
  return actual >= round_to(dtype, expected - allowed) &&
         actual <= round_to(dtype, expected + allowed);
}

Scalar printable(Real value, DType dtype) {
  if (is_floating_point(dtype) || value != round_to(DType::kInt64, value)) {
    return static_cast<double>(value);
  }
  return static_cast<std::int64_t>(value);
}

// Counts the places at which `agree` is false, and describes the first.
std::string describe_differences(const Array& actual, const Array& expected,
                                 absl::FunctionRef<bool(Real actual, Real expected)> agree) {
  std::int64_t count = 0;
  std::int64_t first = 0;
  for (std::int64_t i = 0; i < actual.numel(); ++i) {
    if (!agree(actual[i], expected[i]) && count++ == 0) first = i;
  }
  if (count == 0) return "";

  Ints index(actual.dim());
  for (std::int64_t d = actual.dim() - 1, rest = first; d >= 0; rest /= actual.size(d--)) {
    index[d] = rest % actual.size(d);
  }
  return concat("element ", index, " is ", printable(actual[first], actual.dtype()), ", expected ",
                printable(expected[first], actual.dtype()), " (", count, " of ", actual.numel(),
                " differ)");
}

}  // namespace

Bound general_bound(Tolerance tolerance, DType dtype) {
  if (!is_floating_point(dtype)) return {.tolerance = kExact, .unit = dtype};
  return {.tolerance = tolerance, .unit = internal::compute_dtype(dtype)};
}

Real epsilon_of(DType dtype) {
  if (dtype == DType::kFloat16) return 0x1p-10L;
  if (dtype == DType::kBFloat16) return 0x1p-7L;
  if (dtype == DType::kFloat32) return 0x1p-23L;
  return dtype == DType::kFloat64 ? 0x1p-52L : 1;
}

std::string shape_difference(const Tensor& actual, IntList sizes, DType dtype) {
  if (!actual.defined()) return "the tensor is undefined";
  if (actual.sizes() != sizes) return concat("the shape is ", actual.sizes(), ", expected ", sizes);
  if (actual.dtype() != dtype) return concat("the dtype is ", actual.dtype(), ", expected ", dtype);
  return "";
}

std::string value_difference(const Tensor& actual, const Array& expected, Bound bound) {
  const DType dtype = actual.defined() ? actual.dtype() : expected.dtype();
  std::string difference = shape_difference(actual, expected.sizes(), dtype);
  if (!difference.empty()) return difference;

  const Real relative = epsilon_of(bound.unit) * bound.tolerance.relative;
  const Real absolute =
      bound.tolerance.absolute == 0
          ? 0
          : epsilon_of(bound.unit) * bound.tolerance.absolute * scale_of(expected);
  const Real floor = smallest_normal(bound.unit);
  return describe_differences(Array(actual), expected, [&](Real got, Real exact) {
    if (got == exact) return true;
    return agrees(got, exact, (relative * std::max(std::abs(exact), floor)) + absolute, dtype);
  });
}

std::string bit_difference(const Tensor& actual, const Tensor& expected) {
  std::string difference = shape_difference(actual, expected.sizes(), expected.dtype());
  if (!difference.empty()) return difference;
  return describe_differences(Array(actual), Array(expected), [](Real a, Real b) {
    return a == b ? std::signbit(a) == std::signbit(b) : std::isnan(a) && std::isnan(b);
  });
}

}  // namespace tessera::harness
