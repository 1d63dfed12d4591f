// An argument or result of an operator that is called by name.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "tessera/core/generator.h"
#include "tessera/core/subscript.h"
#include "tessera/core/tensor.h"

namespace tessera::internal::by_name {

using Ints = std::vector<std::int64_t>;
using Floats = std::vector<double>;
using Tensors = std::vector<Tensor>;
using Subscripts = std::vector<Subscript>;

// What Python would pass. Enums, dtypes and devices are strings, and several results are Tensors.
class Value {
 public:
  // NOLINTBEGIN(google-explicit-constructor): stands for any of these in an argument list.
  Value();  // None
  Value(std::nullopt_t);
  Value(Scalar number);
  Value(std::string text);
  Value(const char* text);
  Value(DType dtype);
  Value(Tensor tensor);  // None if it is undefined
  Value(Ints list);
  Value(Floats list);
  Value(Tensors list);
  Value(Subscripts list);
  Value(Generator generator);

  template <typename Number>
    requires std::is_arithmetic_v<Number>
  Value(Number number) : Value(Scalar(number)) {}
  // NOLINTEND(google-explicit-constructor)

  // Out of line, because a variant's are slow to compile.
  Value(const Value& other);
  Value(Value&& other) noexcept;
  Value& operator=(Value other) noexcept;
  ~Value();

  bool is_none() const { return content_.index() == 0; }

  // The content if it is a T, and otherwise null.
  template <typename T>
  const T* get_if() const {
    return std::get_if<T>(&content_);
  }

  // The content, which must be a T.
  template <typename T>
  const T& get() const {
    return std::get<T>(content_);
  }

 private:
  std::variant<std::monostate, Scalar, std::string, Tensor, Ints, Floats, Tensors, Subscripts,
               Generator>
      content_;
};

// For messages: "None", "2.5", "'tanh'", "[1, 2]", "float32 tensor of shape [2, 3]".
std::string to_string(const Value& value);

}  // namespace tessera::internal::by_name
