#include <algorithm>

#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/overlap.h"
#include "tessera/core/internal/shape.h"
#include "tessera/core/internal/strided_loop.h"
#include "tessera/core/threads.h"
#include "tessera/ops/view/restride.gen.h"

namespace tessera::internal {
namespace {

// `to += from` in float64, where `to` overlaps itself. Each sum depends on the one before, so this
// takes one element at a time, on one thread.
void add_overlapping(const Tensor& to, const Tensor& from) {
  const ThreadLimitGuard one_thread(1);
  const StridedLoop loop({&to, &from});
  loop.for_each_tile(to.numel(), to.numel(), [&](const StridedLoop::Tile& tile) {
    const auto at = [&](int operand, std::int64_t row, std::int64_t col) {
      return reinterpret_cast<double*>(tile.data[operand] + row * loop.row_stride(operand) +
                                       col * loop.col_stride(operand));
    };
    for (std::int64_t row = 0; row < tile.rows; ++row) {
      for (std::int64_t col = 0; col < tile.cols; ++col) *at(0, row, col) += *at(1, row, col);
    }
  });
}

// Divides each address of `memory` by the number of elements that `view` of it has there.
void share_evenly(const Tensor& memory, const Tensor& view) {
  const Tensor counts = allocate_zeros(memory.sizes(), memory.options());
  add_overlapping(make_alias(counts, view.sizes(), view.strides(), view.storage_offset()),
                  tensor(1.0, {.dtype = DType::kFloat64}));
  std::transform(memory.data<double>(), memory.data<double>() + memory.numel(),
                 counts.data<double>(), memory.data<double>(),
                 [](double sum, double count) { return sum / std::max(count, 1.0); });
}

}  // namespace

Tensor restride_kernel(const Tensor& input, IntList input_stride, std::int64_t input_offset,
                       IntList size, IntList stride, std::int64_t offset, bool to_source) {
  if (input.numel() == 0 || checked_numel(size) == 0) return allocate_zeros(size, input.options());
  const bool writes_overlap = overlaps_itself(input.sizes(), input_stride);
  const bool reads_overlap = overlaps_itself(size, stride);
  const bool is_plain = !writes_overlap && !reads_overlap;

  const std::int64_t begin = std::min(input_offset, offset);
  const std::int64_t end = std::max(input_offset + checked_extent(input.sizes(), input_stride),
                                    offset + checked_extent(size, stride));
  const Tensor memory = allocate_zeros(
      end - begin, {.dtype = is_plain ? input.dtype() : DType::kFloat64, .device = input.device()});
  const Tensor written = make_alias(memory, input.sizes(), input_stride, input_offset - begin);
  const Tensor read = make_alias(memory, size, stride, offset - begin);
  if (writes_overlap) {
    add_overlapping(written, as_dtype(input, DType::kFloat64));
  } else {
    copy_elements(written, input);
  }
  if (to_source ? reads_overlap : writes_overlap) share_evenly(memory, to_source ? read : written);
  return is_plain ? read : dense_copy(read, input.dtype());
}

}  // namespace tessera::internal
