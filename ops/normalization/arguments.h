// The checks that the normalisations share.

#pragma once

#include <cstdint>

#include "tessera/core/internal/check.h"
#include "tessera/core/tensor.h"

namespace tessera::internal::normalization {

inline std::int64_t product_of(IntList sizes) {
  std::int64_t product = 1;
  for (const std::int64_t size : sizes) product *= size;
  return product;
}

inline void check_floating(const Tensor& input) {
  check(input.is_floating_point(), "input must be floating point, got ", input.dtype());
}

// These two pass an undefined tensor. `meaning` says where `shape` comes from.
inline void check_shape(const Tensor& tensor, const char* name, IntList shape,
                        const char* meaning) {
  if (!tensor.defined()) return;
  check(tensor.sizes() == shape, name, " must have shape ", shape, " (", meaning, "), got ",
        tensor.sizes());
}

inline void check_dtype(const Tensor& tensor, const char* name, const Tensor& input) {
  if (!tensor.defined()) return;
  check(tensor.dtype() == input.dtype() || tensor.dtype() == compute_dtype(input.dtype()), name,
        " must have dtype ", input.dtype(), " (that of input)",
        is_16bit_float(input.dtype()) ? " or float32" : "", ", got ", tensor.dtype());
}

}  // namespace tessera::internal::normalization
