#include <algorithm>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/ops/view/reshaping.h"
#include "tessera/ops/view/view.gen.h"

namespace tessera::internal {

DimVector infer_shape(const Tensor& input, IntList shape, std::string_view name) {
  DimVector sizes = to_dims(shape);
  auto* const unknown = std::ranges::find(sizes, -1);
  if (unknown != sizes.end()) *unknown = 1;
  check(std::ranges::all_of(sizes, [](std::int64_t size) { return size >= 0; }), name,
        " may have one -1 and no other negative size, got ", shape);
  const std::int64_t known = checked_numel(sizes);
  if (unknown != sizes.end()) {
    check(known != 0, name, " must not have both 0 and -1, which could be any size, got ", shape);
    *unknown = input.numel() / known;
  }
  check(known * (unknown == sizes.end() ? 1 : *unknown) == input.numel(), name, " must hold the ",
        input.numel(), " elements of input, of shape ", input.sizes(), ", got ", shape);
  return sizes;
}

// From the last dimension on, the old ones form runs that are contiguous among themselves. Each new
// dimension must lie within one run.
std::optional<DimVector> strides_for_view(const Tensor& input, IntList shape) {
  if (shape == input.sizes()) return to_dims(input.strides());
  if (input.is_contiguous()) return contiguous_strides(shape);
  DimVector strides(shape.size());
  std::int64_t old = input.dim();
  std::int64_t left = 1;  // what the new dimensions have not yet taken of the run
  std::int64_t stride = 1;
  for (std::size_t d = shape.size(); d-- > 0;) {
    while (left % shape[d] != 0) {
      if (input.size(--old) == 1) continue;
      if (left == 1) stride = input.stride(old);
      if (input.stride(old) != stride * left) return std::nullopt;
      left *= input.size(old);
    }
    strides[d] = stride;
    stride *= shape[d];
    left /= shape[d];
  }
  return strides;
}

Tensor view_kernel(const Tensor& input, IntList size) {
  const DimVector shape = infer_shape(input, size, "size");
  const std::optional<DimVector> strides = strides_for_view(input, shape);
  if (!strides) {
    fail("input, of shape ", input.sizes(), " and strides ", input.strides(),
         ", has no view of size ", size, "; use reshape, which copies");
  }
  return make_alias(input, shape, *strides, input.storage_offset());
}

Tensor view_kernel(const Tensor& input, DType dtype) {
  DimVector sizes = to_dims(input.sizes());
  DimVector strides = to_dims(input.strides());
  if (size_of(dtype) != input.element_size()) {
    const auto rescale = [&](std::int64_t& count) {
      check(count * input.element_size() % size_of(dtype) == 0,
            "the last size, the other strides and "
            "the offset of input must make whole ",
            dtype, " elements, got shape ", input.sizes(), ", strides ", input.strides(),
            " and offset ", input.storage_offset(), " in ", input.dtype());
      count = count * input.element_size() / size_of(dtype);
    };
    check(input.dim() > 0 && strides.back() == 1,
          "the last dimension of input must be contiguous to view ", input.dtype(), " as ", dtype,
          ", got strides ", input.strides());
    std::int64_t offset = input.storage_offset();
    rescale(offset);
    rescale(sizes.back());
    std::for_each(strides.begin(), strides.end() - 1, rescale);
    check(reinterpret_cast<std::uintptr_t>(input.data_ptr()) % size_of(dtype) == 0,
          "the memory of input must be aligned to ", size_of(dtype), " bytes for ", dtype);
  }
  Tensor alias = make_alias(input, sizes, strides, 0);
  impl_of(alias).dtype = dtype;
  impl_of(alias).data = impl_of(input).data;
  return alias;
}

}  // namespace tessera::internal
