#include "tessera/ops/attention/problem.h"

#include <algorithm>

#include "tessera/core/threads.h"

namespace tessera::internal::attention {
namespace {

// What a span of queries may take of the second-level cache.
constexpr std::int64_t kSpanBytes = 256 << 10;

// This many multiply-adds, some microseconds, are worth another thread.
constexpr double kChunkCost = 2e5;

// Each chunk sets up buffers of its own, so there are only enough to even out the load.
constexpr std::int64_t kChunksPerThread = 32;

}  // namespace

std::int64_t Axes::count() const {
  std::int64_t product = 1;
  for (std::int64_t d = 0; d < rank; ++d) product *= data[d].size;
  return product;
}

Head Axes::moved(Head head, std::int64_t position) const {
  for (std::int64_t d = rank - 1; position > 0; --d) {
    const std::int64_t steps = position % data[d].size;
    position /= data[d].size;
    for (int operand = 0; operand < kOperands; ++operand) {
      StridedMatrix& matrix = head.matrices[operand];
      if (matrix.data != nullptr) matrix = matrix.moved(steps * data[d].strides[operand]);
    }
    head.first_weight += steps * data[d].weight_stride;
  }
  return head;
}

std::int64_t longest_span(const Problem& problem, std::int64_t copies) {
  const std::int64_t width = std::max<std::int64_t>(problem.key_width + problem.value_width, 1);
  const std::int64_t tiles = kSpanBytes / (kTileQueries * copies * size_of(problem.dtype)) / width;
  return std::max<std::int64_t>(tiles, 1) * kTileQueries;
}

std::int64_t task_grain(std::int64_t tasks, double cost) {
  const auto by_cost = static_cast<std::int64_t>(kChunkCost / std::max(cost, 1.0));
  return std::max({std::int64_t{1}, by_cost, tasks / (kChunksPerThread * get_num_threads())});
}

}  // namespace tessera::internal::attention
