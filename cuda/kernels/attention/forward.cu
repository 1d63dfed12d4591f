// The forward pass, and its kernel for what tensor cores do not take. A block owns a tile of
// queries, and tiles of keys and values pass by.
//
// Each query keeps its largest score so far, a sum of exponentials and a sum of weighted values,
// all in registers. The sums shrink when the maximum rises.

#include "tessera/cuda/kernels/attention/mma_kernels.h"
#include "tessera/cuda/kernels/attention/scores.h"
#include "tessera/cuda/kernels/attention/wgmma_kernels.h"
#include "tessera/cuda/kernels/begin.h"
#include "tessera/cuda/kernels/teams/handover.h"
#include "tessera/ops/attention/attention_gpu.h"

namespace tessera::internal::cuda {
namespace {

using enum attention::Operand;

// Queries; keys and then values; the mask and then the weights. Three blocks, which hide each
// other's loads, fit the registers and the shared memory of an A100's multiprocessor.
constexpr int kTiles = 3;
constexpr int kBlocksAtOnce = 3;

constexpr int kMergeThreads = 128;

// The running sums of a thread's rows.
template <typename C, int kRows>
class OnlineSoftmax {
 public:
  using Rows = Patch<C, kRows>;

  TESSERA_INLINE explicit OnlineSoftmax(C unit) : unit_(unit) {
#pragma unroll
    for (int r = 0; r < kRows; ++r) largest_[r] = kNoScore<C>;
  }

  // Turns scores into weights, and brings the sums to the same maximum.
  TESSERA_INLINE void weigh(Rows& scores) {
    const auto larger = [](C a, C b) { return ::fmax(a, b); };  // a NaN reaches the total anyway
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      C largest = largest_[r];
#pragma unroll
      for (int c = 0; c < Rows::kLanes; ++c) largest = larger(largest, scores.rows[r][c]);
      largest = Rows::reduce_row(largest, larger);
      const C shrink = exp_below(largest_[r], largest);
      C total = 0;
#pragma unroll
      for (int c = 0; c < Rows::kLanes; ++c) {
        scores.rows[r][c] = exp_below(scores.rows[r][c], largest) * unit_;
        total += scores.rows[r][c];
        values_.rows[r][c] = shrink == 0 ? 0 : values_.rows[r][c] * shrink;
      }
      totals_[r] = ::fma(totals_[r], shrink, total);
      largest_[r] = largest;
    }
  }

  TESSERA_INLINE void add(const Rows& more) {
    more.for_each([&](int r, int c) { values_.rows[r][c] += more.rows[r][c]; });
  }

  TESSERA_INLINE void write(const Batch& batch, const Task& task, int runs, RunSums<C> of_runs,
                            Stretch columns) {
    const std::int64_t first_of_run =
        (std::int64_t{task.head} * runs + task.run) * batch.problem.queries + task.own.first;
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      const C total = Rows::reduce_row(totals_[r]);
      const int row = Rows::row(r);
      const bool saves = row < task.own.count && columns.first == 0 && Rows::place_across() == 0;
      if (runs == 1) {
        const C normaliser =
            finish_query(batch, task.head, task.own.first + row, largest_[r], total, unit_, saves);
#pragma unroll
        for (int c = 0; c < Rows::kLanes; ++c) values_.rows[r][c] *= normaliser;
      } else if (saves) {
        of_runs.largest[first_of_run + row] = largest_[r];
        of_runs.totals[first_of_run + row] = total;
      }
    }
    const StridedMatrix& output = batch[kOutput];
    const AnyFloats to =
        runs == 1 ? AnyFloats{output.data, output.dtype} : AnyFloats{of_runs.values, dtype_of<C>()};
    const std::int64_t stride = runs == 1 ? output.row_stride : batch.problem.value_width;
    const std::int64_t offset = runs == 1
                                    ? batch.offset(kOutput, task.head) + task.own.first * stride
                                    : first_of_run * stride;
    values_.store(to, offset + columns.first, stride, task.own.count, columns.count);
    if (const StridedMatrix& rounded = batch[kRounded]; runs == 1 && rounded.data != nullptr) {
      values_.store({rounded.data, rounded.dtype}, offset + columns.first, stride, task.own.count,
                    columns.count);
    }
  }

 private:
  C unit_;
  C largest_[kRows];
  C totals_[kRows] = {};  // of this thread's columns
  Rows values_ = {};
};

template <typename C, int kRows>
__global__ void __launch_bounds__(kTileThreads, kBlocksAtOnce)
    attend_tiles(const __grid_constant__ Batch batch, const __grid_constant__ Tasks tasks, C unit,
                 RunSums<C> of_runs) {
  begin_kernel();
  constexpr int kSide = Tile<C>::kSide;
  const Tile<C> passing = {1};
  const Tile<C> weights = {kTiles - 1};
  const Task task = tasks.at(static_cast<int>(blockIdx.x), batch);
  const Stretch columns = Stretch::of(task.first_column, batch.problem.value_width, kSide);
  Factors<C> factors = {kQuery, kKey, {0}, passing, batch.problem.key_width};
  factors.start(batch, task);
  OnlineSoftmax<C, kRows> softmax(unit);
  for (std::int64_t first = task.first_other; first < task.end_of_others; first += kSide) {
    const Stretch keys = Stretch::of(first, task.end_of_others, kSide);
    const Meeting<C, kRows, false> meeting(batch, task, keys, weights);
    if (!meeting.stage_mask()) continue;
    meeting.flip_coins();
    auto scores = factors.template scores<kRows>(batch, task, keys);
    meeting.apply_masks(scores);
    softmax.weigh(scores);
    meeting.drop(scores);
    scores.publish(weights);
    const bool is_finite = stage(passing, batch, kValue, task.head, keys, columns);
    if (Patch<C, kRows>::sum_column() >= columns.count) continue;
    softmax.add(Patch<C, kRows>::weighted_sums(weights, passing, keys.count, is_finite));
  }
  softmax.write(batch, task, tasks.runs(), of_runs, columns);
}

// A thread for each element of the output merges the runs in order.
template <typename C>
__global__ void __launch_bounds__(kMergeThreads)
    merge_runs(const __grid_constant__ Batch batch, int runs, C unit, RunSums<C> of_runs) {
  begin_kernel();
  const std::int64_t queries = batch.problem.queries;
  const std::int64_t width = batch.problem.value_width;
  const std::int64_t element = std::int64_t{blockIdx.x} * kMergeThreads + threadIdx.x;
  if (element >= batch.heads * queries * width) return;
  const std::int64_t column = element % width;
  const std::int64_t query = element / width % queries;
  const auto head = static_cast<int>(element / width / queries);
  const std::int64_t first = std::int64_t{head} * runs * queries + query;

  C largest = kNoScore<C>;
  for (int run = 0; run < runs; ++run) {
    largest = ::fmax(largest, of_runs.largest[first + run * queries]);
  }
  double total = 0;
  double sum = 0;
#pragma unroll 4
  for (int run = 0; run < runs; ++run) {
    const std::int64_t at = first + run * queries;
    const double shrink = exp_below(of_runs.largest[at], largest);
    const double value = of_runs.values[at * width + column];
    total += shrink * of_runs.totals[at];
    sum += shrink == 0 ? 0 : shrink * value;
  }
  const C normaliser =
      finish_query(batch, head, query, largest, static_cast<C>(total), unit, column == 0);
  const std::int64_t offset =
      batch.offset(kOutput, head) + query * batch[kOutput].row_stride + column;
  for (const Operand result : {kOutput, kRounded}) {
    const StridedMatrix& to = batch[result];
    if (to.data != nullptr)
      AnyFloats{to.data, to.dtype}.set(offset, static_cast<C>(sum * normaliser));
  }
}

// Calls attend_runs(of_runs), and merges the runs if there are several.
template <typename C, typename AttendRuns>
void attend_and_merge(const Batch& batch, int runs, C unit, Device device,
                      const AttendRuns& attend_runs) {
  if (runs == 1) return attend_runs(RunSums<C>{});
  const Problem& problem = batch.problem;
  const std::int64_t rows = batch.heads * runs * problem.queries;
  const Handover<C> memory(rows * (problem.value_width + 2), device);
  C* const after_values = memory.data() + rows * problem.value_width;
  const RunSums<C> of_runs = {after_values, after_values + rows, memory.data()};
  attend_runs(of_runs);
  launch(merge_runs<C>,
         {.device = device,
          .blocks = blocks_for(batch.heads * problem.queries * problem.value_width, kMergeThreads),
          .threads = kMergeThreads},
         batch, runs, unit, of_runs);
}

template <typename C>
void attend_in_tiles(const Batch& batch, Device device) {
  const Problem& problem = batch.problem;
  const Tasks tasks(problem, batch.heads,
                    {.owns_keys = false,
                     .own_rows = Tile<C>::rows_for(problem.queries),
                     .side = Tile<C>::kSide,
                     .width = problem.value_width},
                    device);
  const C unit = weight_unit<C>(problem);
  attend_and_merge(batch, tasks.runs(), unit, device, [&](RunSums<C> of_runs) {
    launch(tasks.own_rows() == kThreadsDown ? attend_tiles<C, 1>
                                            : attend_tiles<C, Tile<C>::kRowsPerThread>,
           {.device = device,
            .blocks = batch.heads * tasks.per_head(),
            .threads = kTileThreads,
            .shared_bytes = shared_bytes_for<C>(kTiles)},
           batch, tasks, unit, of_runs);
  });
}

void attend_in_strips(const Batch& batch, Device device) {
  const Tasks tasks(batch.problem, batch.heads, mma_tasks(/*owns_keys=*/false), device);
  const auto doubts = tasks.runs() == 1 ? attend_by_wgmma(batch, device) : Handover<Doubt>();
  attend_and_merge(
      batch, tasks.runs(), Multipliers(batch.problem).unit, device,
      [&](RunSums<float> of_runs) { attend_by_mma(batch, tasks, of_runs, doubts.data(), device); });
}

}  // namespace

void attend(const Problem& problem, attention::Axes heads, Device device) {
  for_each_batch(problem, heads, 0, [&](const Batch& batch) {
    if (uses_tensor_cores(problem)) return attend_in_strips(batch, device);
    if (problem.dtype == DType::kFloat32) return attend_in_tiles<float>(batch, device);
    attend_in_tiles<double>(batch, device);
  });
}

}  // namespace tessera::internal::cuda
