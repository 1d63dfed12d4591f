// PyTorch's rule for the dtype of an operation on several tensors.

#pragma once

#include <array>
#include <optional>

#include "tessera/core/tensor.h"

namespace tessera::internal {

// Operands rank: tensors with dimensions, then 0-dimensional tensors, then numbers. A lower rank
// counts only if it is of a higher kind (bool, integer, floating point).
class Promotion {
 public:
  void add(const Tensor& operand) {
    const TensorImpl& impl = impl_of(operand);
    if (impl.is_number) {
      add_number(impl.dtype);
    } else {
      merge(ranks_[impl.dim > 0 ? 0 : 1], impl.dtype);
    }
  }

  // A real number stands for the default dtype.
  void add_number(DType dtype) {
    merge(ranks_[2], is_floating_point(dtype) ? DType::kFloat32 : dtype);
  }

  DType result() const {
    std::optional<DType> result;
    for (const std::optional<DType>& rank : ranks_) {
      if (rank && (!result || kind(*rank) > kind(*result))) result = rank;
    }
    return result.value_or(DType::kBool);
  }

 private:
  static int kind(DType dtype) {
    return static_cast<int>(dtype != DType::kBool) + static_cast<int>(is_floating_point(dtype));
  }

  static void merge(std::optional<DType>& rank, DType dtype) {
    rank = rank ? promote_types(*rank, dtype) : dtype;
  }

  std::array<std::optional<DType>, 3> ranks_;
};

inline DType result_type(TensorList operands) {
  Promotion promotion;
  for (const Tensor& operand : operands) promotion.add(operand);
  return promotion.result();
}

}  // namespace tessera::internal
