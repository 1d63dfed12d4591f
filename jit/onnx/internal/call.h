// A step of a trace as its mapping sees it, with all that a mapping builds nodes from.

#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "tessera/jit/onnx/internal/arithmetic.h"
#include "tessera/jit/onnx/internal/mapping.h"
#include "tessera/jit/onnx/internal/shaping.h"

namespace tessera::internal::onnx {

class Lowering;

// Arguments go by their names in the schema. A parameter that it lacks counts as None.
class Call {
 public:
  Call(Lowering& lowering, std::size_t index);

  Graph& graph() const;
  int opset() const { return graph().opset(); }

  // False for None and for an empty list.
  bool has(std::string_view name) const { return count(name) > 0; }
  std::size_t count(std::string_view name) const;

  // Undefined for None.
  Value tensor(std::string_view name) const;
  Value wide(std::string_view name) const { return widened(tensor(name)); }
  Values tensors(std::string_view name) const;

  // Whether a Tensor|Scalar is the latter.
  bool is_number(std::string_view name) const;

  // What these tensors promote to. It may be bfloat16.
  DType promoted(std::initializer_list<std::string_view> names) const;

  // A tensor as an operand of arithmetic on `dtype`: rounded to that unless it has no dimensions,
  // and widened.
  Value operand(std::string_view name, DType dtype) const;

  // Numbers that may depend on a dynamic axis.
  Size size(std::string_view name, std::size_t item = 0) const;
  Sizes sizes(std::string_view name) const;
  Value scalar(std::string_view name, DType dtype, std::size_t item = 0) const;
  bool is(std::string_view name, Scalar fixed) const;
  bool is_real(std::string_view name) const {
    return argument(name).numbers[0].is_floating_point();
  }

  // Numbers that are refused if they do.
  Scalar number(std::string_view name, std::size_t item = 0) const;
  std::int64_t integer(std::string_view name) const { return number(name).to<std::int64_t>(); }
  double real(std::string_view name) const { return number(name).to<double>(); }
  bool flag(std::string_view name) const { return has(name) && number(name).to<bool>(); }
  Ints integers(std::string_view name) const;

  // A list that has one value for all of `count` axes, or one for each.
  Ints for_each_axis(std::string_view name, std::int64_t count) const;

  // Dimensions, counted from the front.
  std::int64_t axis(std::string_view name, std::int64_t rank) const;
  Ints axes(std::string_view name, std::int64_t rank) const;

  template <typename Enum>
  Enum choice(std::string_view name) const {
    return static_cast<Enum>(integer(name));
  }

  std::string_view text(std::string_view name) const;

  std::size_t result_count() const { return step_.results.size(); }
  Ints result_shape(std::size_t result = 0) const;
  DType result_dtype() const;

  // `feature` follows the operator's name in the message: "with mode bicubic".
  void require_opset(int opset, std::string_view feature = "") const;
  [[noreturn]] void refuse(std::string_view feature, std::string_view reason) const;

  // Refuses a dynamic size where ONNX has only an attribute.
  std::int64_t fixed(const Size& size, std::string_view meaning) const;

 private:
  const Argument& argument(std::string_view name) const;

  Lowering& lowering_;
  std::size_t index_;
  const Step& step_;
};

}  // namespace tessera::internal::onnx
