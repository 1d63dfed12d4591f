// The iterator of the indexing operators. It pairs each position p of `index` with values[p], and
// with the element of `table` at p with p[dim] replaced by index[p].
//
// Strides express the other ways to index. index_select, index_add and embedding expand a 1-D index
// over the other dimensions. Several index tensors become one of offsets, into an alias of the
// table whose `dim` has stride 1.

#pragma once

#include <array>
#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"

#include "tessera/core/tensor.h"
#include "tessera/ops/indexing/indexed_plane.h"

namespace tessera::internal {

// An element with an index of its own costs as much as copying this many in a row.
inline constexpr std::int64_t kElementCost = 4;

class IndexedLoop {
 public:
  // `index` is not empty, and the other two are at least as large, apart from `dim` of `table`. A
  // 0-dimensional tensor counts as 1-D. `dim` is not negative.
  IndexedLoop(const Tensor& table, std::int64_t dim, const Tensor& index, const Tensor& values,
              double weight = 1);

  // The rows of a plane run along `dim`, and its columns along the fastest other dimension.
  const IndexedPlane& first_plane() const { return first_; }
  std::int64_t planes() const { return planes_; }
  IndexedPlane plane(std::int64_t number) const;

  // Calls `visit` on all threads, for tiles of at most `height` by `width` that cover the planes.
  // Returns whether every call returned true.
  bool all_tiles(std::int64_t height, std::int64_t width,
                 absl::FunctionRef<bool(const IndexedPlane&)> visit) const;

 private:
  struct Axis {
    std::int64_t size;
    std::array<std::int64_t, 3> strides;  // of the table, the values and the index
  };

  IndexedPlane first_;
  absl::InlinedVector<Axis, 4> outer_;  // fastest first
  std::int64_t planes_ = 1;
};

// The columns of a plane that keep their part of its table in cache while all the rows pass by.
std::int64_t cached_strip_width(const IndexedPlane& plane, std::int64_t element_size);

// The columns that a thread takes at a time, with all their rows, when it writes to the table.
std::int64_t written_strip_width(const IndexedPlane& plane, std::int64_t element_size);

// `index`, which has at most one dimension, along `dim` of `sizes` and repeated along the others.
Tensor spread_index(const Tensor& index, IntList sizes, std::int64_t dim);

}  // namespace tessera::internal
