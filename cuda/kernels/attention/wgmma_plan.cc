#include "tessera/cuda/kernels/attention/wgmma_plan.h"

#include <algorithm>

namespace tessera::internal::cuda {
namespace {

using enum attention::Operand;

constexpr int kAxesOfMatrices = TileMap::kRank - 2;
constexpr std::int64_t kWidest = 2 * kBoxColumns;
constexpr std::int64_t kPackElements = 8;

// Tensor cores truncate a sum once for every 8 of its terms. Up to these lengths, that takes about
// an eighth of a unit from the last place of a 16-bit result.
constexpr std::int64_t kLongestFloat16 = 1 << 14;
constexpr std::int64_t kLongestBFloat16 = 1 << 17;

// With a scale in this range, a product that overflows belongs to a score that leaves a doubt, or
// to one that has no weight.
constexpr double kSmallestScale = 0x1p-32;
constexpr double kLargestScale = 0x1p32;

}  // namespace

bool suits_warpgroups(const Batch& batch, Device device) {
  const Problem& problem = batch.problem;
  const DType dtype = batch[kQuery].dtype;
  const Limits& limits = limits_of(device);
  const auto [shorter, longer] = std::minmax(problem.queries, problem.keys);
  const bool is_possible =
      limits.major == 9 && size_of(dtype) == 2 && !problem.first.has(kGradMask) &&
      batch.rank <= kAxesOfMatrices &&
      std::max(problem.key_width, problem.value_width) <= kWidest &&
      (problem.key_width | problem.value_width) % kPackElements == 0 &&
      problem.scale >= kSmallestScale && problem.scale <= kLargestScale &&
      longer <= (dtype == DType::kFloat16 ? kLongestFloat16 : kLongestBFloat16);
  // Each multiprocessor should get a tile that is mostly there.
  const bool pays = shorter > kGroupRows &&
                    batch.heads * blocks_for(shorter, kGroupRows) >= limits.multiprocessors;
  return is_possible && pays &&
         std::ranges::all_of(std::array{kQuery, kKey, kValue}, [&](Operand operand) {
           return layout_of(batch, operand).is_mappable();
         });
}

TileMap::Layout layout_of(const Batch& batch, Operand operand) {
  const Problem& problem = batch.problem;
  const StridedMatrix& matrix = batch[operand];
  TileMap::Layout layout = {
      .data = matrix.data,
      .dtype = matrix.dtype,
      .sizes = {operand == kQuery || operand == kKey ? problem.key_width : problem.value_width,
                operand == kKey || operand == kValue ? problem.keys : problem.queries, 1, 1, 1},
      .strides = {matrix.col_stride, matrix.row_stride}};
  for (int d = 0; d < batch.rank; ++d) {
    layout.strides[2 + d] = batch.axes[d].strides[operand];
    if (layout.strides[2 + d] != 0) layout.sizes[2 + d] = batch.axes[d].size;
  }
  return layout;
}

Turns::Turns(const Batch& batch, std::int64_t rows, Device device)
    : tiles_(static_cast<int>(blocks_for(rows, kOwnRows))),
      are_pairs_(batch.problem.is_causal &&
                 batch.heads * tiles_ > limits_of(device).multiprocessors),
      per_head_(are_pairs_ ? blocks_for(tiles_, 2) : tiles_),
      count_(static_cast<int>(batch.heads * per_head_.divisor())) {}

}  // namespace tessera::internal::cuda
