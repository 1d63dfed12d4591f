// How attention is shared out among blocks. A block owns a tile of the queries or of the keys of
// one head, and the tiles of the other kind pass by.

#pragma once

#include <algorithm>
#include <cstdint>

#include "absl/functional/function_ref.h"

#include "tessera/cuda/kernels/launch.h"
#include "tessera/cuda/kernels/offsets.h"
#include "tessera/ops/attention/problem.h"

namespace tessera::internal::cuda {

using attention::Operand;
using attention::Problem;

// The heads that one launch takes.
struct Batch {
  // From `problem.first` to a head, in elements.
  constexpr std::int64_t offset(Operand operand, int head) const {
    return dot(head, [=](const attention::Axis& axis) { return axis.strides[operand]; });
  }

  constexpr std::int64_t first_weight(int head) const {
    return problem.first.first_weight +
           dot(head, [](const attention::Axis& axis) { return axis.weight_stride; });
  }

  template <typename Stride>
  constexpr std::int64_t dot(int head, Stride stride_of) const {
    std::int64_t sum = 0;
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
    for (int d = 0; d < rank; ++d) {
      const auto [rest, index] = sizes[d].divide(head);
      sum += index * stride_of(axes[d]);
      head = rest;
    }
    return sum;
  }

  constexpr const StridedMatrix& operator[](Operand operand) const {
    return problem.first.matrices[operand];
  }

  Problem problem;
  std::int64_t heads = 1;
  Divider together = {};  // the heads whose blocks take turns
  int rank = 0;
  Divider sizes[kMaxAxes] = {};  // fastest first
  attention::Axis axes[kMaxAxes] = {};
};

// Nearly always there is one batch. The first `in_turn` axes are kept out of it, and so are any
// that do not fit.
void for_each_batch(const Problem& problem, attention::Axes heads, std::int64_t in_turn,
                    absl::FunctionRef<void(const Batch&)> visit);

// Up to a tile of consecutive queries, keys or columns.
struct Stretch {
  static constexpr Stretch of(std::int64_t first, std::int64_t end, int most) {
    return {first, static_cast<int>(std::clamp<std::int64_t>(end - first, 0, most)), most};
  }

  std::int64_t first;
  int count;
  int room;  // the places that a patch covers, however many of them are taken
};

struct Task {
  int head;
  int run;
  Stretch own;
  std::int64_t first_column;  // of the results
  std::int64_t first_other;
  std::int64_t end_of_others;
};

// Blocks are counted as [heads, runs, tiles, chunks]. Results that are wider than a tile have a
// block for each chunk of their columns. Where blocks would be too few, or their sums too long, the
// other side is cut into runs, each with results of its own.
class Tasks {
 public:
  struct Shape {
    bool owns_keys;
    int own_rows;  // in a tile
    int side;      // the other rows in a tile, and its columns
    std::int64_t width;
  };

  Tasks(const Problem& problem, std::int64_t heads, Shape shape, Device device);

  int own_rows() const { return shape_.own_rows; }
  constexpr int runs() const { return runs_.divisor(); }
  std::int64_t per_head() const {
    return std::int64_t{runs()} * tiles_.divisor() * chunks_.divisor();
  }

  constexpr Task at(int block, const Batch& batch) const {
    const Problem& problem = batch.problem;
    // Under a causal mask the last queries take longest, so they start first, in several heads
    // together. The launch then ends with short tasks.
    const auto [in_group, seat] = batch.together.divide(block);
    const auto [tile_number, chunk] = chunks_.divide(in_group);
    const auto [run_number, turn] = tiles_.divide(tile_number);
    const auto [head, run] = runs_.divide(run_number);
    const std::int64_t tile = shape_.owns_keys ? turn : tiles_.divisor() - 1 - turn;
    const std::int64_t own = shape_.owns_keys ? problem.keys : problem.queries;
    const std::int64_t others = shape_.owns_keys ? problem.queries : problem.keys;
    Task task = {.head = head * batch.together.divisor() + seat,
                 .run = run,
                 .own = Stretch::of(tile * shape_.own_rows, own, shape_.own_rows),
                 .first_column = std::int64_t{chunk} * shape_.side,
                 .first_other = run * run_length_,
                 .end_of_others = std::min((run + 1) * run_length_, others)};
    if (problem.is_causal && shape_.owns_keys) {
      task.first_other = std::max(task.first_other, task.own.first);
    } else if (problem.is_causal) {
      task.end_of_others = std::min(task.end_of_others, task.own.first + task.own.count);
    }
    return task;
  }

 private:
  Shape shape_;
  Divider chunks_;
  Divider tiles_;
  Divider runs_;
  std::int64_t run_length_;
};

// The tasks of the backward pass, and the blocks for each head. A side that is not wanted has none.
struct Sides {
  Tasks by_key;
  Tasks by_query;
  std::int64_t key_blocks = 0;
  std::int64_t query_blocks = 0;
};

}  // namespace tessera::internal::cuda
