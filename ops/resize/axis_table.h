// AxisTable: a resize along one axis as a banded matrix. Row i holds the weights with which a run
// of source pixels adds up to target pixel i. The transposed table is the adjoint, so a gradient
// is gathered just as a result is, and from the very same numbers.

#pragma once

#include <cstddef>
#include <cstdint>

#include "tessera/core/tensor.h"
#include "tessera/ops/resize/axis_map.h"

namespace tessera::internal::resize {

class AxisTable {
 public:
  // `dtype`, that of the weights, is float32 or float64.
  static AxisTable forward(const AxisMap& map, DType dtype);

  // The transpose of that table.
  static AxisTable adjoint(const AxisMap& map, DType dtype);

  // Renumbers the source so that each row has pixels of its own, one row's after another's. Returns
  // the former number of each, as int64.
  Tensor compact();

  std::int64_t source_size() const { return source_size_; }
  std::int64_t target_size() const { return weights_.size(0); }
  DType dtype() const { return weights_.dtype(); }

  // The source pixels of each row. The outer two have weights other than zero, while those between
  // them need not. A row of a transposed table may have no pixels, and is then {0, 0}.
  const Span* spans() const { return static_cast<const Span*>(spans_.data_ptr()); }

  // The most pixels in a row.
  std::int64_t max_taps() const { return max_taps_; }

  // The weights of a row, and the bytes from those to the next row's.
  const std::byte* weights(std::int64_t row) const {
    return static_cast<const std::byte*>(weights_.data_ptr()) + row * pitch();
  }
  std::int64_t pitch() const { return weights_.size(1) * weights_.element_size(); }

  // The source pixels from the first to the last that these rows use.
  Span sources_of(Span rows) const;

 private:
  AxisTable(std::int64_t source_size, std::int64_t target_size);

  Span* mutable_spans() { return static_cast<Span*>(spans_.data_ptr()); }

  std::int64_t source_size_;
  std::int64_t max_taps_ = 0;
  Tensor spans_;
  Tensor weights_;  // [target_size, at least max_taps]
};

}  // namespace tessera::internal::resize
