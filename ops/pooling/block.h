// Block: the one form in which pooling sees tensors, their tiles and its scratch memory. It has the
// five dimensions of geometry.h, with any strides.

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/tensor.h"
#include "tessera/ops/pooling/geometry.h"

namespace tessera::internal::pooling {

using Extents = std::array<std::int64_t, kRank>;
using Box = std::array<Span, kRank>;

// What the kernels' vectors run along, and so how scratch memory is laid out.
enum class Order : std::uint8_t {
  kPlanar,       // [N, C, D, H, W]
  kInterleaved,  // [N, D, H, W, C]
};

// From the innermost dimension to the outermost.
constexpr std::array<int, kRank> dims_of(Order order) {
  if (order == Order::kPlanar) return {kWidth, kHeight, kDepth, kChannels, kBatch};
  return {kChannels, kWidth, kHeight, kDepth, kBatch};
}

struct Block {
  Block() = default;

  // `tensor` ends in `axes` spatial dimensions.
  Block(const Tensor& tensor, std::int64_t axes);

  std::byte* at(std::int64_t offset) const { return data + offset * size_of(dtype); }
  std::int64_t numel() const;
  Block part(const Box& box) const;

  // Whether its elements are `element`, with no gaps in the innermost `dims` dimensions of `order`.
  bool is_dense(DType element, Order order, int dims = kRank) const;

  std::byte* data = nullptr;
  DType dtype = DType::kFloat32;
  Extents sizes = {1, 1, 1, 1, 1};
  Extents strides = {};  // in elements
};

// Makes the batch part of the channels, if the strides of all the blocks allow it.
void merge_batch_into_channels(ListRef<Block*> blocks);

// A walk over two blocks at once, in as few loops as their strides allow.
class Loops {
 public:
  struct Loop {
    std::int64_t size = 1;
    std::int64_t from = 0;
    std::int64_t to = 0;
  };

  // The sizes are equal, except in `skipped`, which is not walked.
  Loops(const Block& from, const Block& to, Order order, int skipped = kRank);

  // The innermost loop is number 0. Those beyond the outermost have size 1.
  const Loop& operator[](int i) const { return loops_[i]; }

  // Removes a loop, for the caller to run.
  Loop take(int i = 0);

  // Calls `visit(from_offset, to_offset)` at each step of the remaining loops.
  template <typename Visit>
  void for_each(const Visit& visit) const {
    Extents index = {};
    std::int64_t from = 0;
    std::int64_t to = 0;
    for (int i = 0; i < kRank;) {
      visit(from, to);
      for (i = 0; i < kRank; ++i) {
        const Loop& loop = loops_[i];
        const std::int64_t move = index[i] + 1 < loop.size ? 1 : -index[i];
        index[i] += move;
        from += move * loop.from;
        to += move * loop.to;
        if (move == 1) break;
      }
    }
  }

 private:
  std::array<Loop, kRank> loops_;
};

// Copies and converts on the calling thread. One of the two blocks is dense in `order`.
void copy_block(const Block& to, const Block& from, Order order);

// Scratch memory for one dense block at a time.
class Stage {
 public:
  // A block with unspecified elements, in place of the one before.
  Block make(const Extents& sizes, DType dtype, Order order);

  // A copy of `block` as `dtype`.
  Block copy(const Block& block, DType dtype, Order order);

  // `block` itself if `is_dense` says so of it, and otherwise a copy.
  Block dense(const Block& block, DType dtype, Order order, int dims = kRank) {
    return block.is_dense(dtype, order, dims) ? block : copy(block, dtype, order);
  }

 private:
  std::optional<Scratch> memory_;
};

}  // namespace tessera::internal::pooling
