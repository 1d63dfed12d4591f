// The three tensors of take_along, put_along and add_along, as kernels want them.

#pragma once

#include <cstdint>

#include "tessera/core/tensor.h"
#include "tessera/cuda/internal/context.h"
#include "tessera/ops/indexing/index_origin.h"

namespace tessera::internal::cuda {

// The rows that an index may name, and where to report one that does not.
struct IndexRange {
  std::int64_t rows;
  FaultSink faults;
  bool is_int64;  // or else int32
};

IndexRange range_of(const Tensor& index, const Tensor& table, std::int64_t dim,
                    const IndexOrigin& origin);

// Position p pairs values[p] with the element that is index[p] * row_stride after top[p]. The
// tensors have one shape, of at least one dimension.
struct IndexPairing {
  Tensor top;  // the first row of the table, repeated along `dim`
  Tensor index;
  Tensor values;
  std::int64_t dim;
  std::int64_t row_stride;
  IndexRange range;
};

// `index` is not empty.
IndexPairing pair_up(const Tensor& table, std::int64_t dim, const Tensor& index,
                     const Tensor& values, const IndexOrigin& origin);

// Whether one index serves all positions along dimension `d`, which then runs along the rows.
inline bool runs_along_rows(const IndexPairing& pairing, std::int64_t d) {
  return d != pairing.dim && pairing.index.stride(d) == 0;
}

}  // namespace tessera::internal::cuda
