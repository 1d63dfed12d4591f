// A copy of a tensor's sizes, strides and offset, to edit and then make a view from.

#pragma once

#include <cstdint>

#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/shape.h"
#include "tessera/core/tensor.h"
#include "tessera/ops/view/stepping.h"

namespace tessera::internal {

struct ViewLayout {
  explicit ViewLayout(const Tensor& tensor)
      : sizes(to_dims(tensor.sizes())),
        strides(to_dims(tensor.strides())),
        offset(tensor.storage_offset()),
        element_size(tensor.element_size()) {}

  // Starts `count` positions further along `dim`.
  void skip(std::int64_t dim, std::int64_t count) {
    offset = offset_after(offset, count, strides[dim], element_size);
  }

  // Gives `dim` the stride of every `step`-th position.
  void spread(std::int64_t dim, std::int64_t step) {
    strides[dim] = stride_over(step, strides[dim], element_size);
  }

  void erase(std::int64_t dim) {
    sizes.erase(sizes.begin() + dim);
    strides.erase(strides.begin() + dim);
  }

  // Size 1, with the stride that a contiguous tensor would have there.
  void insert(std::int64_t dim) {
    const std::int64_t stride =
        dim < std::ssize(sizes) ? stride_over(sizes[dim], strides[dim], element_size) : 1;
    sizes.insert(sizes.begin() + dim, 1);
    strides.insert(strides.begin() + dim, stride);
  }

  Tensor view_of(const Tensor& tensor) const { return make_alias(tensor, sizes, strides, offset); }

  DimVector sizes;
  DimVector strides;
  std::int64_t offset;
  std::int64_t element_size;
};

}  // namespace tessera::internal
