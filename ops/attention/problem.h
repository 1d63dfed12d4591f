// Attention as the kernels take it: matrices, and the batch axes along which they repeat. Kernels
// of every instruction set may use this.

#pragma once

#include <cstdint>

#include "tessera/core/dtype.h"
#include "tessera/core/generator.h"
#include "tessera/core/internal/strided_matrix.h"

namespace tessera::internal::attention {

// The matrices of one head, for L queries and S keys.
enum Operand : std::uint8_t {
  kQuery,       // [L, E]
  kKey,         // [S, E]
  kValue,       // [S, Ev]
  kMask,        // [L, S], true or added where a key takes part
  kOutput,      // [L, Ev]
  kStatistics,  // [L, 2]: each query's largest score, and what normalises its exponentials
  kGradOutput,
  kGradQuery,
  kGradKey,
  kGradValue,
  kGradMask,
  kRounded,  // the output in 16 bits, with its strides, for a GPU to write
  kOperands,
};

struct Head {
  [[gnu::always_inline]] const StridedMatrix& operator[](Operand operand) const {
    return matrices[operand];
  }
  [[gnu::always_inline]] bool has(Operand operand) const {
    return matrices[operand].data != nullptr;
  }

  StridedMatrix matrices[kOperands] = {};  // without data where absent
  std::int64_t first_weight = 0;           // among all weights, in row-major order
};

struct Axis {
  std::int64_t size = 1;
  std::int64_t strides[kOperands] = {};
  std::int64_t weight_stride = 0;
};

// Some of the batch axes.
struct Axes {
  // The product of their sizes.
  std::int64_t count() const;

  // `head`, moved to a position in [0, count()).
  Head moved(Head head, std::int64_t position) const;

  const Axis* data = nullptr;
  std::int64_t rank = 0;
};

struct Problem {
  DType dtype = DType::kFloat32;  // of the arithmetic, the statistics and the gradients
  std::int64_t queries = 0;
  std::int64_t keys = 0;
  std::int64_t key_width = 0;
  std::int64_t value_width = 0;
  double scale = 1;
  bool is_causal = false;
  double dropout_p = 0;
  GeneratorState dropout_start = {};
  Head first = {};
};

// Consecutive queries or keys.
struct Range {
  [[gnu::always_inline]] std::int64_t end() const { return first + count; }

  // What lies inside of `limit` items that start `offset` after the first.
  [[gnu::always_inline]] Range part(std::int64_t offset, std::int64_t limit) const {
    return {.first = first + offset, .count = count - offset < limit ? count - offset : limit};
  }

  std::int64_t first;
  std::int64_t count;
};

// The scores of this many queries and keys are all that exist at a time on a thread. With the rows
// that they come from, they about fill the first-level cache.
inline constexpr std::int64_t kTileQueries = 64;
inline constexpr std::int64_t kTileKeys = 96;

// The keys that one running sum takes in. Longer sums are sums of such stretches, which keeps them
// accurate and lets threads share them.
inline constexpr std::int64_t kStretchKeys = 32 * kTileKeys;

// What a pair of a query and a key costs in the forward pass, in multiply-adds.
[[gnu::always_inline]] inline std::int64_t pair_cost(const Problem& problem) {
  constexpr std::int64_t kSoftmaxCost = 16;
  return problem.key_width + problem.value_width + kSoftmaxCost;
}

// The queries, in whole tiles, that stay in the second-level cache with `copies` rows each of both
// widths, while the keys pass by.
std::int64_t longest_span(const Problem& problem, std::int64_t copies);

// The grain for `tasks` tasks of so many multiply-adds. It follows the number of threads, so a
// task's arithmetic must not depend on its chunk.
std::int64_t task_grain(std::int64_t tasks, double cost);

}  // namespace tessera::internal::attention
