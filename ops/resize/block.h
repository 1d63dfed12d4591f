// Block: the one form in which the resize kernels see signals, images and volumes of either layout.
//
// It has five dimensions of pixels, and a pixel is `channels` adjacent elements:
//
//   channels first   [N, C, D, H, W], one element per pixel
//   channels last    [N, 1, D, H, W], C elements per pixel
//
// Spatial dimensions that a tensor lacks have size 1. A row, which is a run along W, has no gaps.

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/tensor.h"
#include "tessera/ops/enums/memory_format.h"
#include "tessera/ops/resize/axis_map.h"

namespace tessera::internal::resize {

inline constexpr int kBatch = 0;
inline constexpr int kPlanes = 1;
inline constexpr int kDepth = 2;
inline constexpr int kHeight = 3;
inline constexpr int kWidth = 4;
inline constexpr int kRank = 5;

using Extents = std::array<std::int64_t, kRank>;

// The product of the dimensions [begin, end).
inline std::int64_t product(const Extents& sizes, int begin = 0, int end = kRank) {
  std::int64_t count = 1;
  for (int dim = begin; dim < end; ++dim) count *= sizes[dim];
  return count;
}

struct Block {
  // The elements in the dimensions from `dim` inwards.
  std::int64_t elements(int dim = 0) const { return channels * product(sizes, dim); }
  std::int64_t bytes(int dim = 0) const { return elements(dim) * size_of(dtype); }

  void narrow(int dim, Span span) {
    data += span.first * strides[dim];
    sizes[dim] = span.count;
  }

  // The outermost dimension from which inwards there are no gaps.
  int dense_from() const;

  std::byte* data;
  DType dtype;
  std::int64_t channels;
  Extents sizes;
  Extents strides;  // in bytes
};

// A block without gaps, for the length of a scope.
class ScratchBlock {
 public:
  ScratchBlock(const Extents& sizes, std::int64_t channels, DType dtype);

  const Block& block() const { return block_; }

 private:
  Scratch memory_;
  Block block_;
};

// Whether to write `target` around the cache: it is large, and its rows are whole cache lines.
bool should_stream(const Block& target);

// `tensor` itself if its rows have no gaps in that format, and otherwise a copy whose rows do not.
Tensor with_dense_rows(const Tensor& tensor, MemoryFormat format);

// The rows of `tensor` have no gaps.
Block block_of(const Tensor& tensor, MemoryFormat format);

}  // namespace tessera::internal::resize
