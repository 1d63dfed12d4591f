#include "tessera/autograd/internal/geometry.h"

#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/shape.h"

namespace tessera::internal {

Geometry::Geometry(const Tensor& tensor) {
  if (!tensor.defined()) return;
  TensorImpl& impl = impl_of(tensor);
  dim_ = impl.dim;
  options_ = tensor.options();
  contiguous_ = impl.contiguous;
  offset_ = impl.data == impl.storage->data ? 0 : tensor.storage_offset();
  const std::int64_t count = 2 * dim();
  if (dim_ <= kInlineDims) {
    for (std::int64_t i = 0; i < count; ++i) few_[i] = impl.sizes()[i];
  } else {
    many_.assign(impl.sizes(), impl.sizes() + count);
  }
}

std::int64_t Geometry::numel() const { return checked_numel(sizes()); }

Tensor allocate_like(const Geometry& like) {
  if (like.is_contiguous()) return allocate(like.sizes(), like.options());
  return allocate_strided(like.sizes(), dense_strides(like.sizes(), like.strides()),
                          like.options());
}

Tensor allocate_zeros_like(const Geometry& like) {
  Tensor zeros = allocate_like(like);
  fill_elements(zeros, 0);
  return zeros;
}

}  // namespace tessera::internal
