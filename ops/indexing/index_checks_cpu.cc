#include "tessera/ops/indexing/index_checks_cpu.h"

#include "tessera/core/internal/isa.h"
#include "tessera/core/math/vec.h"

namespace tessera::internal {
namespace {

template <typename Index>
bool in_range(const Index* index, std::int64_t stride, std::int64_t count, std::int64_t size) {
  using V = math::Vec<std::int64_t>;
  V::Mask outside = {};
  std::int64_t i = 0;
  for (; stride == 1 && i + V::kLanes <= count; i += V::kLanes) {
    const V value = math::convert<std::int64_t>(math::Vec<Index, V::kLanes>::load(index + i));
    outside = outside | (value < -size) | (value >= size);
  }
  bool inside = !any(outside);
  for (; i < count; ++i) inside &= index[i * stride] >= -size && index[i * stride] < size;
  return inside;
}

}  // namespace

template <typename Isa>
bool indices_in_range_cpu(Isa, const StridedMatrix& index, std::int64_t rows, std::int64_t cols,
                          std::int64_t size) {
  bool inside = true;
  for (std::int64_t row = 0; row < rows && inside; ++row) {
    const void* const first = index.from(row, 0).data;
    inside = index.dtype == DType::kInt64
                 ? in_range(static_cast<const std::int64_t*>(first), index.col_stride, cols, size)
                 : in_range(static_cast<const std::int32_t*>(first), index.col_stride, cols, size);
  }
  return inside;
}

template bool indices_in_range_cpu(ThisIsa, const StridedMatrix&, std::int64_t, std::int64_t,
                                   std::int64_t);

}  // namespace tessera::internal
