// Batches of tiny 16-bit matrices. Converting each on its own takes ten times as long as its
// product, so a stretch of the batch is converted at once.

#pragma once

#include "tessera/ops/linalg/gemm/batch.h"
#include "tessera/ops/linalg/gemm/gemm.h"

namespace tessera::internal::matrix_product {

// For a product that fold_batch has rewritten. Returns false, with nothing done, for any other
// kind.
bool try_widened_batch(const Gemm& product, const Batch& batch);

}  // namespace tessera::internal::matrix_product
