// How a normalisation is cut into blocks.
//
// Its memory is seen as [slabs, repeats, lines, length], without gaps. A line is a row of `length`
// in every repeat, or a column if the length is 1. A set is neighbouring lines of one slab, and a
// block is neighbouring sets, so a block needs nothing from any other. Where it fits the cache, its
// second pass does not go to memory.

#pragma once

#include <cstdint>

#include "absl/functional/function_ref.h"

#include "tessera/core/tensor.h"
#include "tessera/ops/enums/memory_format.h"
#include "tessera/ops/normalization/grouping.h"
#include "tessera/ops/normalization/tile_cpu.h"

namespace tessera::internal::normalization {

struct Block {
  std::int64_t slab;
  std::int64_t first_set;  // in its slab
  std::int64_t sets;
  std::int64_t lines;
  std::int64_t length;  // of a line
  std::int64_t offset;  // of the first element
  std::int64_t repeats;
  std::int64_t repeat_stride;
  std::int64_t ahead;  // from here to the next block, or 0 if that is not worth prefetching
};

// The layout of the results for this input.
MemoryFormat format_for(const Grouping& grouping, const Tensor& input);

// The layout that the CPU's kernels read and write, for results in `format`.
MemoryFormat working_format(const Grouping& grouping, MemoryFormat format);

// What a pass does with the weight and the bias.
enum class Parameters : std::uint8_t { kNone, kRead, kDifferentiated };

struct Plan {
  // For a tensor that has elements.
  Plan(const Grouping& grouping, MemoryFormat format, Parameters parameters);

  std::int64_t lines_per_set() const { return channels_per_set * lines_per_channel; }
  std::int64_t lines_per_block() const { return copies * sets_per_block * lines_per_set(); }
  std::int64_t block_elements() const { return repeats * lines_per_block() * length; }
  std::int64_t blocks() const { return slabs * blocks_per_slab; }
  Block block(std::int64_t index) const;

  // Calls `run(begin, end)` for ranges of blocks that start at multiples of `unit`, in parallel
  // unless `shares_blocks`.
  void for_each_task(absl::FunctionRef<void(std::int64_t begin, std::int64_t end)> run) const;

  Lines kind = Lines::kRows;
  std::int64_t slabs = 1;
  std::int64_t repeats = 1;
  std::int64_t length = 1;

  // The lines are [copies, sets, channels_per_set, lines_per_channel]. A weighted row counts as one
  // channel. Narrow columns have copies, which were repeats, so that they fill the vectors.
  std::int64_t copies = 1;
  std::int64_t sets = 1;
  std::int64_t channels_per_set = 1;
  std::int64_t lines_per_channel = 1;

  // The kernels take each weight and bias this many times in a row.
  std::int64_t parameter_spread = 1;
  // Weighted rows: after this many, the weights start again.
  std::int64_t period = 1;
  // Weighted rows: the blocks that add to one partial gradient of the parameters.
  std::int64_t unit = 1;

  std::int64_t sets_per_block = 1;
  std::int64_t blocks_per_slab = 1;
  // There are too few blocks to go round, so the threads work on each together.
  bool shares_blocks = false;

 private:
  void arrange_pooled(const Grouping& grouping, bool channels_last, Parameters parameters);
  void arrange_per_sample(const Grouping& grouping, bool channels_last, bool has_parameters);
  void widen_columns();
  void cut_blocks();
  void choose_unit();
};

}  // namespace tessera::internal::normalization
