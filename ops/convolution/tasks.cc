#include "tessera/ops/convolution/tasks.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "tessera/core/internal/parallel.h"
#include "tessera/core/internal/shape.h"
#include "tessera/core/threads.h"

namespace tessera::internal::conv {
namespace {

// The multiplications that are worth handing to another thread.
constexpr double kTaskWork = 1e5;

// With this many tasks to a thread, an uneven share costs little.
constexpr std::int64_t kAmpleTasks = 8;

// Each split stages the same input again, which takes this many rows to repay.
constexpr std::int64_t kSplitRows = 16;

// A box of its own for a thread has a halo to stage, which takes the work of this many tasks to
// repay, and should fill a tile.
constexpr double kBoxTasks = 2.5;
constexpr std::int64_t kFewestPositions = 16;

// A task should stage this many elements, and a whole cache line of a channels-last pixel.
constexpr std::int64_t kTaskElements = 8192;
constexpr std::int64_t kPixelChannels = 16;

// A sum is cut until there are kSumTasks tasks, or up to kMaxSumPieces if the partial results then
// still fit kPartialBytes.
constexpr std::int64_t kSumTasks = 8;
constexpr std::int64_t kMaxSumPieces = 64;
constexpr std::int64_t kPartialBytes = 2 << 20;

std::int64_t worthwhile_tasks(double work, std::int64_t most) {
  return static_cast<std::int64_t>(std::clamp(work / kTaskWork, 1.0, static_cast<double>(most)));
}

}  // namespace

std::int64_t groups_per_task(const Correlation& problem) {
  const std::int64_t positions = std::min(problem.positions(), kMaxBoxPositions);
  std::int64_t channels = kTaskElements / positions;
  if (problem.input.channel_stride == 1 || problem.output.channel_stride == 1) {
    channels = ceil_div(channels, kPixelChannels) * kPixelChannels;
  }
  return std::clamp<std::int64_t>(channels / std::max(problem.channels, problem.rows), 1,
                                  problem.groups);
}

std::int64_t box_positions(const Correlation& problem) {
  if (problem.rows >= 2 * kSplitRows || problem.groups > groups_per_task(problem)) {
    return kMaxBoxPositions;
  }
  const std::int64_t threads =
      worthwhile_tasks(problem.multiplications() / kBoxTasks, get_num_threads());
  if (threads == 1) return kMaxBoxPositions;
  const auto& [z, y, x] = problem.axes;
  const std::int64_t lines = problem.batch * z.count * y.count;
  const std::int64_t share =
      lines >= threads ? ceil_div(lines, threads) * x.count : ceil_div(lines * x.count, threads);
  return std::clamp(share, kFewestPositions, kMaxBoxPositions);
}

std::int64_t row_splits(double work, std::int64_t units, std::int64_t rows) {
  const std::int64_t threads = worthwhile_tasks(work, get_num_threads());
  if (units >= kAmpleTasks * threads) return 1;
  const std::int64_t even = threads / std::gcd(threads, units);
  return std::clamp<std::int64_t>(rows / kSplitRows, 1,
                                  std::min(even, ceil_div(kAmpleTasks * threads, units)));
}

void for_each_run(double work, std::int64_t tasks,
                  absl::FunctionRef<void(Interval<std::int64_t> tasks)> run) {
  const std::int64_t runs = worthwhile_tasks(work, 2 * kAmpleTasks * get_num_threads());
  parallel_for(tasks, std::max<std::int64_t>(tasks / runs, 1),
               [&](std::int64_t begin, std::int64_t end) { run({begin, end}); });
}

std::int64_t sum_pieces(double work, std::int64_t terms, std::int64_t blocks, std::int64_t bytes) {
  const std::int64_t tasks = std::clamp(kPartialBytes / bytes * blocks, kSumTasks, kMaxSumPieces);
  const std::int64_t pieces = std::min(ceil_div(worthwhile_tasks(work, tasks), blocks), terms);
  return static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(pieces)));
}

}  // namespace tessera::internal::conv
