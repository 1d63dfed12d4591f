#include "tessera/core/internal/copy.h"

#include <cstddef>

#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/overlap.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/core/internal/strided_loop.h"
#include "tessera/core/internal/tile.h"

namespace tessera::internal {
namespace {

// Copies are the cheapest loops there are, so they need the most elements to be worth a thread.
constexpr std::int64_t kCopyGrain = 2 * kGrainElements;

// Where nothing is staged, tiles may be larger.
constexpr std::int64_t kUnstagedTileElements = 4 * kTileElements;

void copy_contiguous(const Tensor& to, const Tensor& from) {
  auto* const target = static_cast<std::byte*>(to.data_ptr());
  const auto* const source = static_cast<const std::byte*>(from.data_ptr());
  parallel_for(to.numel(), kCopyGrain, [&](std::int64_t begin, std::int64_t end) {
    convert_row(target + begin * to.element_size(), to.dtype(),
                source + begin * from.element_size(), from.dtype(), end - begin);
  });
}

void copy_strided(const Tensor& to, const Tensor& from) {
  const StridedLoop loop({&to, &from});
  const auto view = [&](const StridedLoop::Tile& tile, int operand, DType dtype) {
    return TileView{.data = tile.data[operand],
                    .dtype = dtype,
                    .row_stride = loop.row_stride(operand),
                    .col_stride = loop.col_stride(operand)};
  };
  const std::int64_t tile_elements =
      to.dtype() == from.dtype() ? kUnstagedTileElements : kTileElements;
  loop.for_each_tile(tile_elements, kCopyGrain, [&](const StridedLoop::Tile& tile) {
    copy_tile(view(tile, 0, to.dtype()), view(tile, 1, from.dtype()), tile.rows, tile.cols);
  });
}

}  // namespace

void copy_elements(const Tensor& to, const Tensor& from) {
  if (to.numel() == 0) return;
  if (may_overlap(to, from)) {
    if (write_may_clobber(to, from) || to.dtype() != from.dtype()) {
      copy_elements(to, dense_copy(from, from.dtype()));
    }
  } else if (to.is_contiguous() && from.is_contiguous() && to.numel() == from.numel()) {
    copy_contiguous(to, from);
  } else if (from.numel() == 1) {
    copy_strided(to, as_dtype(from, to.dtype()));  // converted once, not once per element
  } else {
    copy_strided(to, from);
  }
}

void fill_elements(const Tensor& to, Scalar value) {
  const Tensor element = to.numel() == 1 ? to : allocate({}, {.dtype = to.dtype()});
  visit_dtype(to.dtype(), [&]<typename T>(T) { *element.data<T>() = value.to<T>(); });
  if (to.numel() > 1) copy_strided(to, element);
}

Tensor allocate_zeros(IntList sizes, TensorOptions options) {
  Tensor zeros = allocate(sizes, options);
  fill_elements(zeros, 0);
  return zeros;
}

Tensor dense_copy(const Tensor& tensor, DType dtype) {
  Tensor copy = allocate_like(tensor, {.dtype = dtype, .device = tensor.device()});
  copy_elements(copy, tensor);
  return copy;
}

Tensor as_dtype(const Tensor& tensor, DType dtype) {
  return tensor.dtype() == dtype ? tensor : dense_copy(tensor, dtype);
}

Tensor as_contiguous(const Tensor& tensor, DType dtype) {
  if (tensor.is_contiguous() && tensor.dtype() == dtype) return tensor;
  Tensor copy = allocate(tensor.sizes(), {.dtype = dtype, .device = tensor.device()});
  copy_elements(copy, tensor);
  return copy;
}

}  // namespace tessera::internal
