#include "tessera/ops/indexing/table_order.h"

#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/shape.h"
#include "tessera/core/internal/tile.h"

namespace tessera::internal {
namespace {

// Shorter rows gain less than the copy costs.
constexpr std::int64_t kShortestRow = 16;

bool lies_across_rows(const Tensor& table, std::int64_t dim, const Tensor& index,
                      const Tensor& values) {
  if (values.numel() < kTileElements || values.sizes() != index.sizes() ||
      values.numel() / values.size(dim) < kShortestRow) {
    return false;
  }
  bool crosses = false;
  for (std::int64_t d = 0; d < values.dim(); ++d) {
    if (values.size(d) == 1) continue;
    if (values.stride(d) == 0 || (d != dim && index.stride(d) != 0)) return false;
    crosses |= d != dim && table.stride(d) == 1 && values.stride(d) > 1;
  }
  return crosses;
}

Tensor allocate_in_order_of(const Tensor& table, const Tensor& values) {
  return allocate_strided(values.sizes(), dense_strides(values.sizes(), table.strides()),
                          values.options());
}

}  // namespace

Tensor in_table_order(const Tensor& table, std::int64_t dim, const Tensor& index,
                      const Tensor& values) {
  if (!lies_across_rows(table, dim, index, values)) return values;
  Tensor copy = allocate_in_order_of(table, values);
  copy_elements(copy, values);
  return copy;
}

Tensor empty_in_table_order(const Tensor& table, std::int64_t dim, const Tensor& index,
                            const Tensor& values) {
  // Reading a few neighbours one by one, such as the colours of a pixel, is cheap enough.
  if (!lies_across_rows(table, dim, index, values) || table.stride(dim) < kShortestRow)
    return values;
  return allocate_in_order_of(table, values);
}

}  // namespace tessera::internal
