// The checks and the default that both attention operators share.

#pragma once

#include <cmath>
#include <cstdint>
#include <string_view>

#include "tessera/core/internal/check.h"
#include "tessera/core/tensor.h"

namespace tessera::internal::attention {

inline double default_scale(std::int64_t width) {
  return width > 0 ? 1 / std::sqrt(static_cast<double>(width)) : 1;
}

// These pass an undefined tensor.

inline void check_dtype(const Tensor& tensor, std::string_view name, const Tensor& query) {
  if (!tensor.defined()) return;
  check(tensor.dtype() == query.dtype(), name, " must have dtype ", query.dtype(),
        " (that of query), got ", tensor.dtype());
}

inline void check_mask_dtype(const Tensor& mask, std::string_view name) {
  if (!mask.defined()) return;
  check(mask.dtype() == DType::kBool || mask.is_floating_point(), name,
        " must have dtype bool or a floating-point one, got ", mask.dtype());
}

inline void check_input_dtypes(const Tensor& query, const Tensor& key, const Tensor& value) {
  check(query.is_floating_point(), "query must have a floating-point dtype, got ", query.dtype());
  check_dtype(key, "key", query);
  check_dtype(value, "value", query);
}

}  // namespace tessera::internal::attention
