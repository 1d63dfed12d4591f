// Arithmetic on sizes, strides and dimension numbers.

#pragma once

#include <cstdint>
#include <string_view>

#include "absl/container/inlined_vector.h"

#include "tessera/core/list.h"

namespace tessera::internal {

// Sizes or strides under construction. Up to this many need no allocation.
using DimVector = absl::InlinedVector<std::int64_t, 6>;

inline DimVector to_dims(IntList list) { return {list.begin(), list.end()}; }

// `b` is positive. No sum overflows, so either may be as large as a caller likes.
constexpr std::int64_t ceil_div(std::int64_t a, std::int64_t b) {
  return a > 0 ? (a - 1) / b + 1 : (a + b - 1) / b;
}

// Maps `dim` from [-rank, rank) to [0, rank), or throws, naming the argument. As in PyTorch, a
// 0-dimensional tensor accepts 0 and -1.
std::int64_t wrap_dim(std::int64_t dim, std::int64_t rank, std::string_view name = "dim");

// One bit per dimension in `dims`, which are wrapped. Throws if one is repeated.
std::uint64_t dim_mask(IntList dims, std::int64_t rank, std::string_view name = "dim");

// The product of `sizes`. Throws if one is negative, or the limits of a tensor are exceeded.
std::int64_t checked_numel(IntList sizes, std::int64_t element_size = 1);

// The elements from the first to the last that a layout reaches, both included; 0 if it is empty.
// Throws if a stride is negative, or the limits of a tensor are exceeded.
std::int64_t checked_extent(IntList sizes, IntList strides, std::int64_t element_size = 1);

DimVector contiguous_strides(IntList sizes);

// Strides without gaps or overlaps that order the dimensions as `strides` does.
DimVector dense_strides(IntList sizes, IntList strides);

// Whether the layout covers one block of memory exactly once, in any order of dimensions.
bool is_dense(IntList sizes, IntList strides);

// Widens `shape` so that `other` broadcasts to it. Returns false, with `shape` unspecified, if the
// two do not broadcast.
[[nodiscard]] bool broadcast_into(DimVector& shape, IntList other);

// Whether `from` broadcasts to exactly `to`.
bool broadcasts_to(IntList from, IntList to);

}  // namespace tessera::internal
