// Pointwise nodes as C++ expressions: `where(x < 0, x * slope, x)`.
//
// Both sides have one dtype, which a number takes on. That must be one that the node accepts at
// opset 11, so no integer narrower than int32.

#pragma once

#include <limits>
#include <type_traits>

#include "tessera/jit/onnx/internal/graph.h"

namespace tessera::internal::onnx {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

// A value or a number.
struct Term {
  // NOLINTBEGIN(google-explicit-constructor): stands for either in an expression.
  Term(Value given) : value(given) {}

  template <typename Number>
    requires std::is_arithmetic_v<Number>
  Term(Number given) : number(given) {}
  // NOLINTEND(google-explicit-constructor)

  Value value;
  Scalar number;
};

Value operator+(const Term& a, const Term& b);
Value operator-(const Term& a, const Term& b);
Value operator*(const Term& a, const Term& b);
Value operator/(const Term& a, const Term& b);  // of integers, truncated
Value operator%(const Term& a, const Term& b);  // of integers, with the sign of b
Value operator-(Value x);

Value operator<(const Term& a, const Term& b);
Value operator>(const Term& a, const Term& b);
Value at_least(const Term& a, const Term& b);
Value equals(const Term& a, const Term& b);

// Of bools.
Value operator&(Value a, Value b);
Value operator|(Value a, Value b);
Value operator^(Value a, Value b);
Value operator~(Value x);

Value larger(const Term& a, const Term& b);
Value smaller(const Term& a, const Term& b);

// Of any dtype.
Value where(Value condition, const Term& a, const Term& b);

Value absolute(Value x);
Value exponential(Value x);
Value logarithm(Value x);
Value square_root(Value x);
Value sigmoid(Value x);
Value rounded_down(Value x);
Value is_nan(Value x);

// Accurate also where x is tiny.
Value log_one_plus(Value x);

// In the dtype that Tessera computes in: float32, float64, int32 or int64.
Value widened(Value x);

}  // namespace tessera::internal::onnx
