// An integer that is either fixed or computed when the model runs. Arithmetic on fixed ones makes
// no nodes, so one mapping serves static and dynamic shapes.

#pragma once

#include <cstdint>
#include <vector>

#include "tessera/jit/onnx/internal/graph.h"

namespace tessera::internal::onnx {

class Size {
 public:
  Size(std::int64_t fixed) : fixed_(fixed) {}  // NOLINT(google-explicit-constructor)

  // From an int64 tensor of shape [1].
  explicit Size(Value computed) : computed_(computed) {}

  bool is_fixed() const { return !computed_.defined(); }
  bool is(std::int64_t number) const { return is_fixed() && fixed_ == number; }
  std::int64_t fixed() const { return fixed_; }
  Value computed() const { return computed_; }

  // As int64 of shape [1], and with no dimensions.
  Value vector(Graph& graph) const;
  Value scalar(Graph& graph, DType dtype = DType::kInt64) const;

 private:
  std::int64_t fixed_ = 0;
  Value computed_;
};

using Sizes = std::vector<Size>;

// Division rounds down, and the divisor is positive.
Size operator+(const Size& a, const Size& b);
Size operator-(const Size& a, const Size& b);
Size operator*(const Size& a, const Size& b);
Size operator/(const Size& a, const Size& b);
Size operator%(const Size& a, const Size& b);
Size min_size(const Size& a, const Size& b);
Size max_size(const Size& a, const Size& b);
Size product(ListRef<Size> sizes);

bool are_fixed(ListRef<Size> sizes);

// From a tensor of one element, which is truncated.
Size to_size(Value x);

// A negative `dim` counts from the end. For `extents`, `x` must have a shape.
Size extent(Value x, std::int64_t dim);
Sizes extents(Value x);
Sizes extents(Value x, std::int64_t first, std::int64_t end);

// The lists, one after the other.
Sizes joined(std::initializer_list<Sizes> lists);

// As a 1-D int64 tensor.
Value to_value(Graph& graph, ListRef<Size> sizes);

}  // namespace tessera::internal::onnx
