#include "tessera/ops/indexing/index_checks.h"

#include <atomic>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/core/internal/shape.h"
#include "tessera/core/internal/strided_loop.h"
#include "tessera/ops/indexing/index_checks_cpu.h"
#include "tessera/ops/indexing/indexed_plane.h"

namespace tessera::internal {
namespace {

// `index` with each expanded dimension cut down to one element.
Tensor without_repeats(const Tensor& index) {
  if (index.is_contiguous()) return index;
  DimVector sizes = to_dims(index.sizes());
  for (std::size_t d = 0; d < sizes.size(); ++d) {
    if (index.strides()[d] == 0) sizes[d] = 1;
  }
  return make_alias(index, sizes, index.strides(), index.storage_offset());
}

bool all_in_range(const Tensor& index, std::int64_t size) {
  const StridedLoop loop({&index});
  std::atomic<bool> all = true;
  loop.for_each_tile(kGrainElements, 2 * kGrainElements, [&](const StridedLoop::Tile& tile) {
    const StridedMatrix matrix = {.data = tile.data[0],
                                  .dtype = index.dtype(),
                                  .row_stride = loop.row_stride(0) / index.element_size(),
                                  .col_stride = loop.col_stride(0) / index.element_size()};
    with_isa([&](auto isa) {
      if (!indices_in_range_cpu(isa, matrix, tile.rows, tile.cols, size)) all = false;
    });
  });
  return all;
}

}  // namespace

void check_index_fits(const Tensor& index, const Tensor& tensor, std::string_view name,
                      std::int64_t free_dim) {
  static constexpr std::int64_t kOne = 1;
  const IntList inner = index.dim() == 0 ? IntList(kOne) : index.sizes();
  const IntList outer = tensor.dim() == 0 ? IntList(kOne) : tensor.sizes();
  check(inner.size() == outer.size(), "index must have as many dimensions as ", name, ", of shape ",
        tensor.sizes(), ", got shape ", index.sizes());
  for (std::size_t d = 0; d < inner.size(); ++d) {
    check(inner[d] <= outer[d] || static_cast<std::int64_t>(d) == free_dim,
          "index must be no larger than ", name, ", of shape ", tensor.sizes(), ", in dimension ",
          d, ", got shape ", index.sizes());
  }
}

void check_index_range(const Tensor& index, const Tensor& table, std::int64_t dim) {
  if (index.numel() == 0) return;
  const std::int64_t size = table.dim() == 0 ? 1 : table.size(dim);
  const Tensor distinct = without_repeats(index);
  if (all_in_range(distinct, size)) return;
  for (const std::int64_t value : distinct.to_vector<std::int64_t>()) {
    check(wrap_index(value, size) < static_cast<std::uint64_t>(size), "index must be in [", -size,
          ", ", size, ") for dimension ", dim, " of shape ", table.sizes(), ", got ", value);
  }
}

}  // namespace tessera::internal
