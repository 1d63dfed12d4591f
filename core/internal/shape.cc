#include "tessera/core/internal/shape.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "tessera/core/internal/check.h"
#include "tessera/core/limits.h"

namespace tessera::internal {

std::int64_t wrap_dim(std::int64_t dim, std::int64_t rank, std::string_view name) {
  const std::int64_t range = std::max<std::int64_t>(rank, 1);
  check(dim >= -range && dim < range, name, " must be in [", -range, ", ", range - 1, "], got ",
        dim);
  return dim < 0 ? dim + range : dim;
}

std::uint64_t dim_mask(IntList dims, std::int64_t rank, std::string_view name) {
  static_assert(kMaxDims <= 64);
  std::uint64_t mask = 0;
  for (const std::int64_t dim : dims) {
    const std::uint64_t bit = std::uint64_t{1} << wrap_dim(dim, rank, name);
    check((mask & bit) == 0, name, " must not repeat a dimension, got ", dims);
    mask |= bit;
  }
  return mask;
}

std::int64_t checked_numel(IntList sizes, std::int64_t element_size) {
  check(sizes.size() <= kMaxDims, "a tensor may have at most ", kMaxDims, " dimensions, got ",
        sizes.size());
  // The other sizes of an empty tensor are bounded too, since its strides are their products.
  std::int64_t bytes = element_size;
  std::int64_t numel = 1;
  for (const std::int64_t size : sizes) {
    check(size >= 0, "size must not be negative, got ", sizes);
    const bool overflow = __builtin_mul_overflow(bytes, std::max<std::int64_t>(size, 1), &bytes);
    check(!overflow && bytes <= kMaxTensorBytes, "size ", sizes, " is too large for a tensor");
    numel *= size;
  }
  return numel;
}

std::int64_t checked_extent(IntList sizes, IntList strides, std::int64_t element_size) {
  check(sizes.size() == strides.size(), "stride must have one entry per dimension of size ", sizes,
        ", got ", strides);
  const std::int64_t numel = checked_numel(sizes, element_size);
  const std::int64_t limit = kMaxTensorBytes / element_size;
  std::int64_t extent = 1;
  for (std::size_t d = 0; d < sizes.size(); ++d) {
    check(strides[d] >= 0, "stride must not be negative, got ", strides);
    std::int64_t span = 0;
    const bool overflow =
        __builtin_mul_overflow(std::max<std::int64_t>(sizes[d] - 1, 0), strides[d], &span);
    check(!overflow && strides[d] <= limit && span <= limit - extent, "size ", sizes,
          " with stride ", strides, " is too large for a tensor");
    extent += span;
  }
  return numel == 0 ? 0 : extent;
}

DimVector contiguous_strides(IntList sizes) {
  DimVector strides(sizes.size());
  std::int64_t stride = 1;
  for (std::size_t d = sizes.size(); d-- > 0;) {
    strides[d] = stride;
    stride *= std::max<std::int64_t>(sizes[d], 1);
  }
  return strides;
}

DimVector dense_strides(IntList sizes, IntList strides) {
  // Dimensions of one element and broadcast ones say nothing about order, and keep their places.
  const auto ordered = [&](std::int64_t d) { return sizes[d] > 1 && strides[d] > 0; };
  // Of two with the same stride the longer goes outside, and then the earlier, as in PyTorch.
  const auto rank = [&](std::int64_t d) { return std::tuple(strides[d], sizes[d], -d); };
  DimVector order(sizes.size());
  std::iota(order.begin(), order.end(), 0);
  for (std::size_t i = 0; i < order.size(); ++i) {
    for (std::size_t j = i + 1; j < order.size() && ordered(order[i]); ++j) {
      if (ordered(order[j]) && rank(order[j]) > rank(order[i])) std::swap(order[i], order[j]);
    }
  }
  DimVector dense(sizes.size());
  std::int64_t stride = 1;
  for (std::size_t i = order.size(); i-- > 0;) {
    dense[order[i]] = stride;
    stride *= std::max<std::int64_t>(sizes[order[i]], 1);
  }
  return dense;
}

bool is_dense(IntList sizes, IntList strides) {
  const DimVector dense = dense_strides(sizes, strides);
  for (std::size_t d = 0; d < sizes.size(); ++d) {
    if (sizes[d] > 1 && strides[d] != dense[d]) return false;
  }
  return true;
}

bool broadcast_into(DimVector& shape, IntList other) {
  if (other.size() > shape.size()) shape.insert(shape.begin(), other.size() - shape.size(), 1);
  std::int64_t* size = shape.data() + (shape.size() - other.size());
  for (const std::int64_t other_size : other) {
    if (*size == 1) *size = other_size;
    if (other_size != *size && other_size != 1) return false;
    ++size;
  }
  return true;
}

bool broadcasts_to(IntList from, IntList to) {
  return from.size() <= to.size() &&
         std::ranges::equal(from, to.last(from.size()),
                            [](std::int64_t a, std::int64_t b) { return a == b || a == 1; });
}

}  // namespace tessera::internal
