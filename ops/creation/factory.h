// What the operators that make a tensor out of nothing share.

#pragma once

#include <optional>
#include <string_view>

#include "tessera/core/internal/check.h"
#include "tessera/core/tensor.h"

namespace tessera::internal {

// The dtype and device that the caller gave, and `defaults` for those that were left out.
inline TensorOptions resolve_options(std::optional<DType> dtype, std::optional<Device> device,
                                     TensorOptions defaults = {}) {
  return {.dtype = dtype.value_or(defaults.dtype), .device = device.value_or(defaults.device)};
}

inline void check_fits(Scalar value, DType dtype, std::string_view name) {
  check(value.fits(dtype), name, " must fit in ", dtype, ", got ", value);
}

}  // namespace tessera::internal
