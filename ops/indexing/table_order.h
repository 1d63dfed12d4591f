// Bringing the values of an indexing operation into the layout of its table.

#pragma once

#include <cstdint>

#include "tessera/core/tensor.h"

namespace tessera::internal {

// `values`, or a copy whose dimensions lie in memory as the table's do. It is made if one index
// could stand for a whole row, were the values not laid out across the rows: transposing them in
// blocks costs far less than writing them one by one.
Tensor in_table_order(const Tensor& table, std::int64_t dim, const Tensor& index,
                      const Tensor& values);

// The same without the elements, for values that are yet to be taken.
Tensor empty_in_table_order(const Tensor& table, std::int64_t dim, const Tensor& index,
                            const Tensor& values);

}  // namespace tessera::internal
