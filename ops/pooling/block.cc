#include "tessera/ops/pooling/block.h"

#include <algorithm>

#include "tessera/core/internal/strided_matrix.h"

namespace tessera::internal::pooling {

Block::Block(const Tensor& tensor, std::int64_t axes)
    : data(static_cast<std::byte*>(tensor.data_ptr())), dtype(tensor.dtype()) {
  for (std::int64_t back = 1; back <= tensor.dim(); ++back) {
    const std::int64_t dim = back <= axes ? kRank - back : kDepth - (back - axes);
    sizes[dim] = tensor.size(-back);
    strides[dim] = tensor.stride(-back);
  }
}

std::int64_t Block::numel() const {
  std::int64_t count = 1;
  for (const std::int64_t size : sizes) count *= size;
  return count;
}

Block Block::part(const Box& box) const {
  Block result = *this;
  for (int dim = 0; dim < kRank; ++dim) {
    result.data = result.at(box[dim].first * strides[dim]);
    result.sizes[dim] = box[dim].count;
  }
  return result;
}

bool Block::is_dense(DType element, Order order, int dims) const {
  std::int64_t run = 1;
  for (int i = 0; i < dims; ++i) {
    const int dim = dims_of(order)[i];
    if (sizes[dim] != 1 && strides[dim] != run) return false;
    run *= sizes[dim];
  }
  return dtype == element;
}

void merge_batch_into_channels(ListRef<Block*> blocks) {
  const auto merges = [](const Block* block) {
    return block->sizes[kChannels] == 1 ||
           block->strides[kBatch] == block->sizes[kChannels] * block->strides[kChannels];
  };
  if (!std::ranges::all_of(blocks, merges)) return;
  for (Block* const block : blocks) {
    if (block->sizes[kChannels] == 1) block->strides[kChannels] = block->strides[kBatch];
    block->sizes[kChannels] *= block->sizes[kBatch];
    block->sizes[kBatch] = 1;
  }
}

Loops::Loops(const Block& from, const Block& to, Order order, int skipped) {
  int count = 0;
  for (const int dim : dims_of(order)) {
    if (dim == skipped || to.sizes[dim] == 1) continue;
    const Loop next = {.size = to.sizes[dim], .from = from.strides[dim], .to = to.strides[dim]};
    Loop& last = loops_[std::max(count - 1, 0)];
    if (count > 0 && next.from == last.size * last.from && next.to == last.size * last.to) {
      last.size *= next.size;
    } else {
      loops_[count++] = next;
    }
  }
}

Loops::Loop Loops::take(int i) {
  const Loop taken = loops_[i];
  std::shift_left(loops_.begin() + i, loops_.end(), 1);
  loops_.back() = {};
  return taken;
}

void copy_block(const Block& to, const Block& from, Order order) {
  Loops loops(from, to, order);
  const Loops::Loop cols = loops.take();
  // Where the other block is contiguous along another loop, the two make a transposition.
  int across = kRank - 1;
  while (across > 0 && loops[across].from != 1 && loops[across].to != 1) --across;
  const Loops::Loop rows = loops.take(across);
  loops.for_each([&](std::int64_t from_offset, std::int64_t to_offset) {
    copy_matrix({to.at(to_offset), to.dtype, rows.to, cols.to},
                {from.at(from_offset), from.dtype, rows.from, cols.from}, rows.size, cols.size);
  });
}

Block Stage::make(const Extents& sizes, DType dtype, Order order) {
  Block block;
  block.dtype = dtype;
  block.sizes = sizes;
  std::int64_t run = 1;
  for (const int dim : dims_of(order)) {
    block.strides[dim] = run;
    run *= sizes[dim];
  }
  block.data = memory_.emplace(run * size_of(dtype)).as<std::byte>();
  return block;
}

Block Stage::copy(const Block& block, DType dtype, Order order) {
  const Block result = make(block.sizes, dtype, order);
  copy_block(result, block, order);
  return result;
}

}  // namespace tessera::internal::pooling
