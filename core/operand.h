// An option that is a tensor, a number or nothing: `clamp(x, {.min = 0, .max = limits})`.

#pragma once

#include <optional>
#include <type_traits>
#include <utility>

#include "tessera/core/tensor.h"

namespace tessera {
namespace internal {

// A 0-dimensional CPU tensor that promotes as the number itself would.
Tensor wrap_number(Scalar number);

}  // namespace internal

class Operand {
 public:
  Operand() = default;

  // NOLINTBEGIN(google-explicit-constructor): stands for any of these in a signature.
  Operand(std::nullopt_t) {}
  Operand(Tensor tensor) : tensor_(std::move(tensor)) {}

  template <typename Number>
    requires std::is_convertible_v<Number, Scalar>
  Operand(Number number) : tensor_(internal::wrap_number(number)) {}
  // NOLINTEND(google-explicit-constructor)

  // Undefined for nothing, and 0-dimensional for a number.
  const Tensor& tensor() const { return tensor_; }

 private:
  Tensor tensor_;
};

}  // namespace tessera
