// The adjoint of embedding_backward, which only second derivatives need.

#include <cstdint>

#include "tessera/core/internal/shape.h"
#include "tessera/ops/div.h"
#include "tessera/ops/eq.h"
#include "tessera/ops/indexing/embedding_double_backward.gen.h"
#include "tessera/ops/indexing/repeated_number.h"
#include "tessera/ops/internal/embedding_backward.h"
#include "tessera/ops/internal/embedding_lookup.h"
#include "tessera/ops/masked_fill.h"
#include "tessera/ops/to.h"

namespace tessera::internal {

Tensor embedding_double_backward_composite(const Tensor& grad_output, const Tensor& input,
                                           std::int64_t padding_row, bool averaged) {
  Tensor rows = embedding_lookup(grad_output, input, -1, false);
  if (padding_row < 0 && !averaged) return rows;

  // How often each position's row is named, with 0 for padding.
  DimVector column = to_dims(input.sizes());
  column.push_back(1);
  const TensorOptions options = {.dtype = compute_dtype(grad_output.dtype()),
                                 .device = grad_output.device()};
  const Tensor totals = embedding_backward(repeated_number(1, column, options),
                                           {grad_output.size(0), 1}, input, padding_row, false);
  const Tensor counts = embedding_lookup(totals, input, -1, false);
  const Tensor is_padding = eq(counts, 0);
  if (averaged) rows = to(div(rows, masked_fill(counts, is_padding, 1)), grad_output.dtype());
  return masked_fill(rows, is_padding, 0);
}

}  // namespace tessera::internal
