#include "tessera/cuda/kernels/attention/tasks.h"

#include <numeric>

namespace tessera::internal::cuda {
namespace {

// Runs are made until each multiprocessor has this many blocks.
constexpr std::int64_t kBlocksPerMultiprocessor = 2;

// A run of fewer tiles would not pay for its results. The sums of one with more would drift.
constexpr std::int64_t kFewestTiles = 4;
constexpr std::int64_t kMostTiles = 1024;

// The keys and values of so many heads mostly fit the L2 cache.
constexpr std::int64_t kMostHeadsTogether = 16;

}  // namespace

void for_each_batch(const Problem& problem, attention::Axes heads, std::int64_t in_turn,
                    absl::FunctionRef<void(const Batch&)> visit) {
  const attention::Axes turns = {heads.data, std::max(in_turn, heads.rank - kMaxAxes)};
  Batch batch = {.problem = problem};
  for (std::int64_t d = heads.rank - 1; d >= turns.rank; --d, ++batch.rank) {
    batch.axes[batch.rank] = heads.data[d];
    batch.sizes[batch.rank] = Divider(heads.data[d].size);
    batch.heads *= heads.data[d].size;
  }
  if (problem.is_causal) batch.together = Divider(std::gcd(batch.heads, kMostHeadsTogether));
  for (std::int64_t turn = 0; turn < turns.count(); ++turn) {
    batch.problem.first = turns.moved(problem.first, turn);
    visit(batch);
  }
}

Tasks::Tasks(const Problem& problem, std::int64_t heads, Shape shape, Device device)
    : shape_(shape),
      chunks_(std::max<std::int64_t>(blocks_for(shape.width, shape.side), 1)),
      tiles_(blocks_for(shape.owns_keys ? problem.keys : problem.queries, shape.own_rows)) {
  const std::int64_t other_tiles = std::max<std::int64_t>(
      blocks_for(shape.owns_keys ? problem.queries : problem.keys, shape.side), 1);
  const std::int64_t to_fill =
      limits_of(device).multiprocessors * kBlocksPerMultiprocessor / (heads * per_head());
  const std::int64_t wanted =
      std::max(std::min(to_fill, other_tiles / kFewestTiles), blocks_for(other_tiles, kMostTiles));
  const std::int64_t run_tiles = blocks_for(other_tiles, wanted);
  runs_ = Divider(blocks_for(other_tiles, run_tiles));
  run_length_ = run_tiles * shape.side;
}

}  // namespace tessera::internal::cuda
