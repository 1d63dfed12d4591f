#include "tessera/ops/solve/stack.h"

#include <utility>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/shape.h"

namespace tessera::internal::lu {
namespace {

bool has_contiguous_transpose(const Tensor& square) {
  DimVector strides = to_dims(square.strides());
  std::swap(strides[strides.size() - 2], strides.back());
  return make_alias(square, square.sizes(), strides, square.storage_offset()).is_contiguous();
}

}  // namespace

void check_square(const Tensor& a) {
  check(a.dim() >= 2 && a.size(-1) == a.size(-2), "A must have shape [..., n, n], got ", a.sizes());
  check(a.dtype() == DType::kFloat32 || a.dtype() == DType::kFloat64,
        "A must be float32 or float64, got ", a.dtype());
}

Tensor broadcast_alias(const Tensor& tensor, IntList sizes) {
  DimVector strides(sizes.size(), 0);
  for (std::int64_t back = 1; back <= tensor.dim(); ++back) {
    if (tensor.size(-back) != 1) strides[sizes.size() - back] = tensor.stride(-back);
  }
  return make_alias(tensor, sizes, strides, tensor.storage_offset());
}

Stack::Stack(const Tensor& matrices, IntList batch, Rows rows) : memory_(matrices) {
  const std::int64_t columns = matrices.size(-1);
  const std::int64_t elements = matrices.size(-2) * columns;
  stride_ = matrices.numel() == elements ? 0 : elements;
  if (stride_ != 0 && batch_of(matrices) != batch) {
    DimVector sizes = to_dims(batch);
    sizes.insert(sizes.end(), {matrices.size(-2), columns});
    checked_numel(sizes, matrices.element_size());
    memory_ = broadcast_alias(matrices, sizes);
  }
  is_transposed_ =
      rows == Rows::kOrTransposed && !memory_.is_contiguous() && has_contiguous_transpose(memory_);
  if (!is_transposed_) memory_ = as_contiguous(memory_, memory_.dtype());
  first_ = row_major(memory_.data_ptr(), memory_.dtype(), columns);
  if (is_transposed_) first_ = first_.transposed();
}

}  // namespace tessera::internal::lu
