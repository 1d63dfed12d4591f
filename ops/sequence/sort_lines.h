// The core of sort, argsort and topk.

#pragma once

#include <cstdint>

#include "tessera/core/tensor.h"

namespace tessera::internal {

struct SortOrder {
  bool descending = false;
  bool sorted = true;  // if not, the elements that are written may come in any order
};

// Writes the start of each line of `input`, in stable order, to `values` and `indices`. Those are
// new, and have the shape of `input` except that they may be shorter along `dim`, which is wrapped.
// `values` may be undefined.
void sort_lines(const Tensor& values, const Tensor& indices, const Tensor& input, std::int64_t dim,
                SortOrder order);

}  // namespace tessera::internal
