// The offsets and strides of a view that is cut from a tensor.
//
// Those that lead to an element lie within the tensor's memory. The offset of an empty view and the
// stride of a dimension with one position lead to none, and cut after cut could grow them without
// bound. Where one would pass kMaxTensorBytes it stays as it was, which changes no element.

#pragma once

#include <cstdint>

#include "tessera/core/limits.h"

namespace tessera::internal {

// `offset + count * stride`, or else `offset`. No argument is negative.
inline std::int64_t offset_after(std::int64_t offset, std::int64_t count, std::int64_t stride,
                                 std::int64_t element_size) {
  std::int64_t moved = 0;
  std::int64_t bytes = 0;
  const bool overflow = __builtin_mul_overflow(count, stride, &moved) ||
                        __builtin_add_overflow(moved, offset, &moved) ||
                        __builtin_mul_overflow(moved, element_size, &bytes);
  return overflow || bytes > kMaxTensorBytes ? offset : moved;
}

// `count * stride`, or else `stride`.
inline std::int64_t stride_over(std::int64_t count, std::int64_t stride,
                                std::int64_t element_size) {
  return count == 0 ? 0 : offset_after(stride, count - 1, stride, element_size);
}

}  // namespace tessera::internal
