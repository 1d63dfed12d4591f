// The forward pass on tensor cores. A block owns 64 queries, 16 for each warp, and panels of keys
// and values pass by. The values arrive during the product with the keys, and the next keys during
// the product with the values. Scores become weights without leaving the registers.

#include <numbers>

#include "tessera/cuda/kernels/attention/pairing.h"
#include "tessera/cuda/kernels/begin.h"

namespace tessera::internal::cuda {
namespace {

using enum attention::Operand;

constexpr int kKeys = 64;

// As many as the registers allow.
template <typename T, int kWidth>
constexpr int kBlocksAtOnce = kWidth == kMmaWidth ? 2 : 3;

// The running sums of a thread's two queries.
template <typename T, int kWidth>
struct RunningSums {
  // Turns scores into weights, and brings the sums to the same maximum.
  TESSERA_INLINE void weigh(Strip<kKeys>& scores, float unit, bool is_careful) {
    constexpr float kLog2E = std::numbers::log2e_v<float>;
    float before[2];
    float bases[2];
#pragma unroll
    for (int r = 0; r < 2; ++r) {
      before[r] = largest[r];
      // This drops a NaN, which reaches the total anyway.
      scores.for_each_column([&](int j) { largest[r] = ::fmax(largest[r], scores(r, j)); });
      bases[r] = largest[r] = largest_in_row(largest[r]);
    }
    const float shrinks[] = {exp_below(before[0], largest[0]), exp_below(before[1], largest[1])};
    if (is_careful) {
      scores.for_each([&](int r, int j) {
        scores(r, j) = scores(r, j) == largest[r] ? 0 : scores(r, j) - largest[r];
      });
      bases[0] = bases[1] = 0;
      values.for_each([&](int r, int j) { values(r, j) = shrinks[r] == 0 ? 0 : values(r, j); });
    }
    float more[2] = {};
    scores.for_each([&](int r, int j) {
      scores(r, j) = exp2_normal((scores(r, j) - bases[r]) * kLog2E) * unit;
      more[r] += scores(r, j);
    });
    values.for_each([&](int r, int j) { values(r, j) *= shrinks[r]; });
#pragma unroll
    for (int r = 0; r < 2; ++r) totals[r] = ::fma(totals[r], shrinks[r], more[r]);
  }

  // A bit for each query with an infinite score. That gives a value as it is, to the last bit.
  TESSERA_INLINE unsigned infinite_rows() const {
    return (is_finite_float(largest[0]) ? 0U : 1U) | (is_finite_float(largest[1]) ? 0U : 2U);
  }

  TESSERA_INLINE void write(const Batch& batch, const Task& task, int runs, RunSums<float> of_runs,
                            const Multipliers& multipliers) const {
    const std::int64_t first_of_run =
        (std::int64_t{task.head} * runs + task.run) * batch.problem.queries + task.own.first;
    float scales[] = {multipliers.kept, multipliers.kept};
#pragma unroll
    for (int r = 0; r < 2; ++r) {
      const float total = sum_of_row(totals[r]);
      const int row = strip_row(r);
      const bool saves = row < task.own.count && place_in_row() == 0;
      if (runs == 1) {
        scales[r] *= finish_query(batch, task.head, task.own.first + row, largest[r], total,
                                  multipliers.unit, saves);
      } else if (saves) {
        of_runs.largest[first_of_run + row] = largest[r];
        of_runs.totals[first_of_run + row] = total;
      }
    }
    const auto width = static_cast<int>(batch.problem.value_width);
    Destination to = {of_runs.values, first_of_run * width, width, task.own.count, width, true};
    if (runs == 1) to = destination(batch, kOutput, task, width);
    store_sums<T>(values, scales, to);
    if (kIs16BitFloat<T> && runs == 1 && batch[kRounded].data != nullptr) {
      drain<T>(Panel<float, kWidth>{0, width}, destination(batch, kRounded, task, width));
    }
  }

  float largest[2] = {kNoScore<float>, kNoScore<float>};
  float totals[2] = {};  // of this thread's columns
  Strip<kWidth> values = {};
};

template <typename T, int kWidth>
__global__ void __launch_bounds__(kMmaThreads, (kBlocksAtOnce<T, kWidth>))
    attend_strips(const __grid_constant__ Batch batch, const __grid_constant__ Tasks tasks,
                  Multipliers multipliers, RunSums<float> of_runs, const Doubt* doubts) {
  begin_kernel();
  const Task task = tasks.at(static_cast<int>(blockIdx.x), batch);
  if (is_settled(doubts, task, batch.problem.queries)) return;
  const Pairing<T, kKeys, false> pairing(batch, task);
  const Feed<T, kWidth, kMmaRows> queries(batch, kQuery, task.head, 0);
  queries.start(pairing.own());
  const Feed<T, kWidth, kKeys> keys(batch, kKey, task.head, kMmaRows);
  const Feed<T, kWidth, kKeys> values(batch, kValue, task.head, kMmaRows + kKeys);
  RunningSums<T, kWidth> sums;
  sweep_until_right(false, [&](bool is_careful) {
    sums = {};
    Span span = pairing.first_others();
    if (span.count > 0) keys.start(span);
    while (span.count > 0) {
      await_copies();
      __syncthreads();
      values.start(span);
      Strip<kKeys> weights = {};
      bool has_weights = is_careful || pairing.warp_has_rows();
      if (has_weights) {
        const Drops drops = pairing.flip_coins(span);
        has_weights =
            pairing.score(weights, queries.panel(), keys.panel(), span, multipliers.scale) ||
            is_careful;
        if (has_weights) sums.weigh(weights, multipliers.unit, is_careful);
        if (pairing.has_dropout()) drops.apply(weights);
      }
      await_copies();
      __syncthreads();
      const Span next = pairing.after(span);
      if (next.count > 0) keys.start(next);
      if (is_careful) add_outliers(sums.values, weights, values.panel(), sums.infinite_rows());
      if (has_weights) add_weighted<true>(sums.values, weights, values.panel(), span.count);
      span = next;
    }
    return sums.values.is_finite() && is_finite_float(sums.totals[0] + sums.totals[1]);
  });
  if (!pairing.warp_has_rows()) return;
  // The sweep has no registers to keep the task in.
  sums.write(batch, tasks.at(anew(static_cast<int>(blockIdx.x)), batch), tasks.runs(), of_runs,
             multipliers);
}

}  // namespace

void attend_by_mma(const Batch& batch, const Tasks& tasks, RunSums<float> of_runs,
                   const Doubt* doubts, Device device) {
  visit_mma_shape(batch.problem,
                  [&]<typename T, int kWidth>(T, std::integral_constant<int, kWidth>) {
                    launch(attend_strips<T, kWidth>,
                           {.device = device,
                            .blocks = batch.heads * tasks.per_head(),
                            .threads = kMmaThreads,
                            .shared_bytes = (kMmaRows + 2 * kKeys) * Panel<T, kWidth>::kRowBytes},
                           batch, tasks, Multipliers(batch.problem), of_runs, doubts);
                  });
}

}  // namespace tessera::internal::cuda
