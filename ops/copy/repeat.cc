// Repeating whole dimensions, or each position of one, a fixed number of times. Either is a copy
// from a view that has the repetitions as further dimensions, of stride zero.

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/shape.h"
#include "tessera/ops/copy/remap.h"
#include "tessera/ops/copy/repeat.gen.h"
#include "tessera/ops/sum.h"
#include "tessera/ops/view.h"

namespace tessera::internal {
namespace {

// The dimensions of such a view. Leaving out those of size 1 keeps them within a tensor's limit.
struct RepeatedLayout {
  void add(std::int64_t size, std::int64_t stride) {
    if (size == 1) return;
    sizes.push_back(size);
    strides.push_back(stride);
  }

  void copy(const Tensor& result, const Tensor& source) const {
    remap(make_alias(result, sizes, contiguous_strides(sizes), 0),
          make_alias(source, sizes, strides, source.storage_offset()), identity_maps(sizes));
  }

  DimVector sizes;
  DimVector strides;
};

std::int64_t repeated_size(std::int64_t size, std::int64_t repeats) {
  check(repeats >= 0, "repeats must not be negative, got ", repeats);
  std::int64_t product = 0;
  check(!__builtin_mul_overflow(size, repeats, &product), "a size of ", size, " with repeats of ",
        repeats, " is too large for a tensor");
  return product;
}

}  // namespace

Tensor repeat_kernel(const Tensor& input, IntList repeats) {
  const std::int64_t added = std::ssize(repeats) - input.dim();
  check(added >= 0, "repeats must have at least the ", input.dim(),
        " dimensions of input, of shape ", input.sizes(), ", got ", repeats);
  DimVector shape(repeats.size());
  for (std::int64_t d = 0; d < std::ssize(repeats); ++d) {
    shape[d] = repeated_size(d < added ? 1 : input.size(d - added), repeats[d]);
  }
  Tensor result = allocate(shape, input.options());
  if (result.numel() == 0) return result;

  const Tensor source = untransposed(input, result.strides().drop_first(added));
  RepeatedLayout layout;
  for (std::int64_t d = 0; d < result.dim(); ++d) {
    layout.add(repeats[d], 0);
    if (d >= added) layout.add(source.size(d - added), source.stride(d - added));
  }
  layout.copy(result, source);
  return result;
}

Tensor repeat_each_kernel(const Tensor& input, std::int64_t repeats, std::int64_t dim) {
  DimVector shape = to_dims(input.sizes());
  shape[dim] = repeated_size(shape[dim], repeats);
  Tensor result = allocate(shape, input.options());
  if (result.numel() == 0) return result;

  const Tensor source = untransposed(input, result.strides());
  RepeatedLayout layout;
  for (std::int64_t d = 0; d < result.dim(); ++d) {
    layout.add(source.size(d), source.stride(d));
    if (d == dim) layout.add(repeats, 0);
  }
  layout.copy(result, source);
  return result;
}

Tensor repeat_backward_composite(const Tensor& grad_output, IntList size, IntList repeats) {
  const std::size_t added = repeats.size() - size.size();
  DimVector shape;
  DimVector summed;
  for (std::size_t d = 0; d < repeats.size(); ++d) {
    if (repeats[d] != 1) {
      summed.push_back(std::ssize(shape));
      shape.push_back(repeats[d]);
    }
    if (d >= added && size[d - added] != 1) shape.push_back(size[d - added]);
  }
  return view(summed.empty() ? grad_output : sum(view(grad_output, shape), summed), size);
}

}  // namespace tessera::internal
