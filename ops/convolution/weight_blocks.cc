#include "tessera/ops/convolution/weight_blocks.h"

#include <algorithm>
#include <atomic>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/shape.h"
#include "tessera/core/internal/strided_matrix.h"
#include "tessera/ops/convolution/long_sum.h"
#include "tessera/ops/convolution/products_cpu.h"
#include "tessera/ops/convolution/tasks.h"

namespace tessera::internal::conv {

std::int64_t even_size(std::int64_t size, std::int64_t limit) {
  return ceil_div(size, ceil_div(size, std::max<std::int64_t>(limit, 1)));
}

bool sum_blocks(const Correlation& problem, const BlockedSum& sum) {
  const Blocking& blocking = sum.blocking;
  const std::int64_t row_blocks = ceil_div(problem.rows, blocking.width);
  const std::int64_t channel_blocks = ceil_div(problem.channels, blocking.channels);
  const std::int64_t blocks =
      ceil_div(problem.groups, blocking.groups) * channel_blocks * row_blocks;
  const auto block = [&](std::int64_t index) {
    const auto piece = [](std::int64_t i, std::int64_t size, std::int64_t total) {
      return Interval{i * size, std::min((i + 1) * size, total)};
    };
    return Block{
        .groups = piece(index / row_blocks / channel_blocks, blocking.groups, problem.groups),
        .channels = piece(index / row_blocks % channel_blocks, blocking.channels, problem.channels),
        .rows = piece(index % row_blocks, blocking.width, problem.rows)};
  };
  const double work = problem.multiplications();
  const std::int64_t bytes = sum.elements * size_of(problem.dtype);
  const std::int64_t pieces = sum_pieces(work, sum.boxes, blocks, blocks * bytes);
  const Scratch partial(pieces > 1 ? pieces * blocks * bytes : 0);
  const auto partial_sums = [&](std::int64_t piece, std::int64_t index) {
    return partial.as<std::byte>() + (piece * blocks + index) * bytes;
  };
  std::atomic<bool> succeeded = true;

  for_each_run(work, pieces * blocks, [&](Interval<std::int64_t> tasks) {
    const Scratch workspace(sum.workspace_bytes);
    const Scratch own(pieces > 1 ? 0 : bytes);
    for (std::int64_t task = tasks.begin; task < tasks.end; ++task) {
      const std::int64_t piece = task / blocks;
      const Block part = block(task % blocks);
      void* const total = pieces > 1 ? partial_sums(piece, task % blocks) : own.as<void>();
      sum_arrays(problem.dtype, total, sum.elements, cut(sum.boxes, pieces, piece),
                 cut(sum.boxes, pieces, piece + 1), [&](std::int64_t box, void* sums) {
                   sum.add_box(part, box, workspace.as<void>(), sums);
                 });
      if (pieces == 1 && !sum.finish(part, total)) succeeded = false;
    }
  });
  if (pieces == 1) return succeeded;

  const auto additions = static_cast<double>(pieces * blocks * bytes);
  for_each_run(additions, blocks, [&](Interval<std::int64_t> indices) {
    for (std::int64_t i = indices.begin; i < indices.end; ++i) {
      for (std::int64_t piece = 1; piece < pieces; ++piece) {
        add_array(problem.dtype, partial_sums(0, i), partial_sums(piece, i), sum.elements);
      }
      if (!sum.finish(block(i), partial_sums(0, i))) succeeded = false;
    }
  });
  return succeeded;
}

bool write_block(const Correlation& problem, const Block& block, void* lines, std::int64_t width) {
  const Weights& weights = problem.weights;
  const std::int64_t taps = problem.taps();
  const std::int64_t group_lines = block.channels.size() * taps;
  DimVector tap_weights;
  bool in_order = weights.channel_stride == taps || problem.channels == 1;
  problem.for_each_tap([&](const TapIndex& tap) {
    in_order &= problem.weight_of(tap) == std::ssize(tap_weights);
    tap_weights.push_back(problem.weight_of(tap));
  });

  for (std::int64_t group = 0; group < block.groups.size(); ++group) {
    const StridedMatrix from = row_major(lines, problem.dtype, width).from(group * group_lines, 0);
    StridedMatrix to = {.data = weights.data,
                        .dtype = weights.dtype,
                        .row_stride = weights.channel_stride,
                        .col_stride = weights.row_stride};
    to = to.from(block.channels.begin, block.rows.begin)
             .moved((block.groups.begin + group) * weights.group_stride);
    if (in_order) {
      to.row_stride = 1;
      copy_matrix(to, from, group_lines, block.rows.size());
      continue;
    }
    for (std::int64_t t = 0; t < taps; ++t) {
      copy_matrix(to.moved(tap_weights[t]),
                  row_major(from.from(t, 0).data, from.dtype, taps * width), block.channels.size(),
                  block.rows.size());
    }
  }
  const std::int64_t count = block.groups.size() * group_lines;
  return with_isa([&](auto isa) {
    return block.rows.size() == width
               ? all_finite_cpu(isa, problem.dtype, lines, 1, 0, count * width)
               : all_finite_cpu(isa, problem.dtype, lines, count, width, block.rows.size());
  });
}

}  // namespace tessera::internal::conv
