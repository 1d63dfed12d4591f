#include "tessera/ops/resize/block.h"

#include <utility>

#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/shape.h"
#include "tessera/core/internal/tile.h"
#include "tessera/ops/copy/memory_format.h"

namespace tessera::internal::resize {

int Block::dense_from() const {
  int dim = kWidth;
  for (std::int64_t run = bytes(kWidth); dim > 0; run *= sizes[--dim]) {
    if (sizes[dim - 1] != 1 && strides[dim - 1] != run) break;
  }
  return dim;
}

ScratchBlock::ScratchBlock(const Extents& sizes, std::int64_t channels, DType dtype)
    : memory_(product(sizes) * channels * size_of(dtype)),
      block_{memory_.as<std::byte>(), dtype, channels, sizes, {}} {
  std::int64_t stride = channels * size_of(dtype);
  for (int dim = kWidth; dim >= 0; --dim) {
    block_.strides[dim] = stride;
    stride *= sizes[dim];
  }
}

bool should_stream(const Block& target) {
  return is_streamed(target.bytes()) && target.bytes(kWidth) % kCacheLineBytes == 0;
}

Tensor with_dense_rows(const Tensor& tensor, MemoryFormat format) {
  const std::int64_t channels = format != MemoryFormat::kContiguousFormat ? tensor.size(1) : 1;
  if ((channels == 1 || tensor.stride(1) == 1) &&
      (tensor.size(-1) == 1 || tensor.stride(-1) == channels)) {
    return tensor;
  }
  // Repeated rows, as in the gradient of a sum, are copied once.
  DimVector distinct = to_dims(tensor.sizes());
  for (std::int64_t dim = 0; dim < tensor.dim() - 1; ++dim) {
    if (tensor.stride(dim) == 0) distinct[dim] = 1;
  }
  const Tensor copy = allocate_in_format(distinct, format, tensor.options());
  copy_elements(copy, make_alias(tensor, distinct, tensor.strides(), tensor.storage_offset()));
  DimVector strides = to_dims(copy.strides());
  for (std::int64_t dim = 0; dim < tensor.dim() - 1; ++dim) {
    if (tensor.stride(dim) == 0) strides[dim] = 0;
  }
  return make_alias(copy, tensor.sizes(), strides, 0);
}

Block block_of(const Tensor& tensor, MemoryFormat format) {
  Block block = {.data = static_cast<std::byte*>(tensor.data_ptr()),
                 .dtype = tensor.dtype(),
                 .channels = 1,
                 .sizes = {1, 1, 1, 1, 1},
                 .strides = {}};
  for (std::int64_t dim = 0; dim < tensor.dim(); ++dim) {
    const std::int64_t place = dim < 2 ? dim : dim + kRank - tensor.dim();
    block.sizes[place] = tensor.size(dim);
    block.strides[place] = tensor.stride(dim) * tensor.element_size();
  }
  if (format != MemoryFormat::kContiguousFormat) std::swap(block.channels, block.sizes[kPlanes]);
  block.strides[kWidth] = block.bytes(kRank);
  return block;
}

}  // namespace tessera::internal::resize
