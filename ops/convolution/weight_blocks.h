// Summing the gradient of the weights block by block.
//
// A task sums one block over some boxes. The block stays in the second-level cache, transposed:
// one line per channel and tap, with the rows side by side. A small gradient has few blocks, so
// its sum is cut into pieces as well, by the shape alone.

#pragma once

#include <cstdint>

#include "absl/functional/function_ref.h"

#include "tessera/ops/convolution/correlation.h"

namespace tessera::internal::conv {

struct Block {
  // Its channels of the input, and of the output.
  Interval<std::int64_t> inputs(const Correlation& problem) const {
    return across(problem.channels, channels);
  }
  Interval<std::int64_t> outputs(const Correlation& problem) const {
    return across(problem.rows, rows);
  }
  Interval<std::int64_t> across(std::int64_t per_group, Interval<std::int64_t> within) const {
    return {groups.begin * per_group + within.begin, (groups.end - 1) * per_group + within.end};
  }

  Interval<std::int64_t> groups;  // more than one only with all their channels and rows
  Interval<std::int64_t> channels;
  Interval<std::int64_t> rows;
};

// The size of the largest block.
struct Blocking {
  std::int64_t groups = 1;
  std::int64_t channels;
  std::int64_t width;  // its rows, and any room after them in a line
};

// The size of the fewest equal pieces of `size` items with at most `limit` each, or one.
std::int64_t even_size(std::int64_t size, std::int64_t limit);

struct BlockedSum {
  Blocking blocking;
  std::int64_t elements;  // of the sums of a block
  std::int64_t boxes;
  std::int64_t workspace_bytes;
  absl::FunctionRef<void(const Block& block, std::int64_t box, void* workspace, void* sums)>
      add_box;
  absl::FunctionRef<bool(const Block& block, void* sums)> finish;
};

// Returns whether every `finish` returned true.
bool sum_blocks(const Correlation& problem, const BlockedSum& sum);

// Copies the lines of a block to the weights. Returns whether they are finite.
bool write_block(const Correlation& problem, const Block& block, void* lines, std::int64_t width);

}  // namespace tessera::internal::conv
