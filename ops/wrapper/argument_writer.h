// How a generated wrapper hands its arguments, one by one, to code that does not know the operator.

#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

#include "tessera/core/generator.h"
#include "tessera/core/tensor.h"

namespace tessera {

class Subscript;

namespace internal {

// Bools, dtypes and enums are written as numbers. An `int[]|Name` is two arguments: the list, then
// the choice or None.
class ArgumentWriter {
 public:
  virtual void write_none() = 0;
  virtual void write(const Tensor& tensor) = 0;
  virtual void write(TensorList tensors) = 0;
  virtual void write(ListRef<Subscript> subscripts) = 0;
  virtual void write(IntList ints) = 0;
  virtual void write(FloatList floats) = 0;
  virtual void write(Scalar number) = 0;
  virtual void write(Device device) = 0;
  virtual void write(const Generator& generator) = 0;
  virtual void write(std::string_view text) = 0;

 protected:
  ~ArgumentWriter() = default;
};

template <typename T>
void write_argument(ArgumentWriter& to, const T& argument) {
  if constexpr (std::is_enum_v<T>) {
    to.write(Scalar(static_cast<std::int64_t>(argument)));
  } else if constexpr (std::is_arithmetic_v<T>) {
    to.write(Scalar(argument));
  } else if constexpr (requires { argument.has_value(); }) {
    argument.has_value() ? write_argument(to, *argument) : to.write_none();
  } else if constexpr (requires { argument.choice; }) {
    to.write(IntList(argument.ints));
    write_argument(to, argument.choice);
  } else {
    to.write(argument);
  }
}

}  // namespace internal
}  // namespace tessera
