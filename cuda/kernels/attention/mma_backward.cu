// The backward pass on tensor cores, with the formulas of backward.cu. The first blocks of the
// launch own keys, and compute everything transposed. The others own queries.
//
// Each side has two operands: one for the scores (K or Q) and one for their slopes (V or dO). The
// passing side's arrive in turn, each while the other is in use.

#include <numbers>

#include "tessera/cuda/kernels/attention/pairing.h"
#include "tessera/cuda/kernels/begin.h"

namespace tessera::internal::cuda {
namespace {

using attention::Axis;
using enum attention::Operand;

// The rows of a passing panel. Their scores and slopes share the registers with two strips of sums.
constexpr int kOthers = 32;

// As many as the registers allow.
template <typename T, int kWidth>
constexpr int kBlocksAtOnce = kWidth == kMmaWidth ? 2 : 3;

struct Plan {
  Batch batch;
  Tasks by_key;
  Tasks by_query;
  int key_blocks;
  Axis runs;  // from the gradients of one run to those of the next
  Multipliers multipliers;
  const QueryTerms<float>* terms;
  const Doubt* key_doubts;
  const Doubt* query_doubts;
};

// The work of one block.
template <typename T, int kWidth, bool kOwnsKeys>
class Backward {
 public:
  TESSERA_INLINE Backward(const Plan& plan, const Task& task)
      : plan_(plan),
        task_(task),
        pairing_(plan.batch, task),
        own_scored_(plan.batch, kOwnsKeys ? kKey : kQuery, task.head, 0),
        own_sloped_(plan.batch, kOwnsKeys ? kValue : kGradOutput, task.head, kMmaRows),
        scored_(plan.batch, kOwnsKeys ? kQuery : kKey, task.head, 2 * kMmaRows),
        sloped_(plan.batch, kOwnsKeys ? kGradOutput : kValue, task.head, 2 * kMmaRows + kOthers) {}

  TESSERA_INLINE void run() {
    own_sloped_.start(pairing_.own());
    own_scored_.start(pairing_.own());
    if (!kOwnsKeys) start_terms(pairing_.own());
    // The gradient of the mask is added in memory, where a second sweep could not start over.
    sweep_until_right(wants_mask(), [&](bool is_careful) {
      own_sums_ = {};
      value_sums_ = {};
      Span others = pairing_.first_others();
      if (others.count > 0) sloped_.start(others);
      for (; others.count > 0; others = pairing_.after(others)) meet(others, is_careful);
      return own_sums_.is_finite() && (!kOwnsKeys || value_sums_.is_finite());
    });
    if (!pairing_.warp_has_rows()) return;
    if (wants(kOwnGradient))
      write(kOwnGradient, own_sums_, plan_.multipliers.scale, scored_.panel().width);
    if (wants_values())
      write(kGradValue, value_sums_, plan_.multipliers.kept, sloped_.panel().width);
  }

 private:
  static constexpr Operand kOwnGradient = kOwnsKeys ? kGradKey : kGradQuery;
  using Scores = Strip<kOthers>;
  using Terms = QueryTerms<float>;

  TESSERA_INLINE void meet(Span others, bool is_careful) {
    const Span next = pairing_.after(others);
    await_copies();
    __syncthreads();
    scored_.start(others);
    if (kOwnsKeys) start_terms(others);
    bool has_weights = is_careful || pairing_.warp_has_rows();
    Drops drops;
    Scores slopes = {};
    if (has_weights) {
      drops = pairing_.flip_coins(others);
      slopes = dot_products<kOthers, kOwnsKeys>(own_sloped_.panel(), sloped_.panel());
      if (is_careful) repair_dots(slopes, own_sloped_.panel(), sloped_.panel());
    }

    await_copies();
    __syncthreads();
    if (!kOwnsKeys && next.count > 0) sloped_.start(next);
    Scores weights = {};
    if (has_weights) {
      has_weights = pairing_.score(weights, own_scored_.panel(), scored_.panel(), others,
                                   plan_.multipliers.scale) ||
                    is_careful;
    }
    if (has_weights) {
      differentiate_softmax(weights, slopes, drops, is_careful);
      if (wants_mask()) add_to_mask(slopes, others);
      if (wants_values()) add(value_sums_, weights, sloped_.panel(), others, is_careful);
    }

    if (kOwnsKeys && next.count > 0) {
      __syncthreads();
      sloped_.start(next);
    }
    if (has_weights && wants(kOwnGradient))
      add(own_sums_, slopes, scored_.panel(), others, is_careful);
  }

  // Scores become the weights that dropout leaves, and the slopes of those become dS.
  TESSERA_INLINE void differentiate_softmax(Scores& weights, Scores& slopes, Drops drops,
                                            bool is_careful) const {
    constexpr float kLog2E = std::numbers::log2e_v<float>;
    if (pairing_.has_dropout()) drops.apply(slopes);
    weights.for_each([&](int r, int j) {
      const Terms terms = *terms_at(kOwnsKeys ? strip_column(j) : strip_row(r));
      // An infinite score is the largest. A query that has a NaN also has one for its factor.
      const float below = ::fmin(weights(r, j) - terms.largest, 0.0F);
      weights(r, j) = exp2_normal(below * kLog2E) * terms.factor;
      slopes(r, j) = ::fma(slopes(r, j), plan_.multipliers.kept, -terms.mean_slope) *
                     slope_share(weights(r, j));
    });
    if (is_careful) {
      slopes.for_each([&](int r, int j) { slopes(r, j) = weights(r, j) == 0 ? 0 : slopes(r, j); });
    }
    if (kOwnsKeys && pairing_.has_dropout()) drops.apply(weights);
  }

  TESSERA_INLINE static void add(Strip<kWidth>& sums, Scores& weights, Panel<T, kWidth> passing,
                                 Span others, bool is_careful) {
    if (is_careful) add_outliers(sums, weights, passing);
    add_weighted<false>(sums, weights, passing, others.count);
  }

  // The terms of a query lie beside its row.
  TESSERA_INLINE Terms* terms_at(int row) const {
    return (kOwnsKeys ? scored_.panel() : own_scored_.panel()).template margin<Terms>(row);
  }

  TESSERA_INLINE void start_terms(Span queries) const {
    const auto row = static_cast<int>(threadIdx.x);
    if (row >= (kOwnsKeys ? kOthers : kMmaRows)) return;
    const std::int64_t first = task_.head * plan_.batch.problem.queries + queries.first;
    start_copy(terms_at(row), plan_.terms + first + row, row < queries.count);
  }

  TESSERA_INLINE bool wants(Operand gradient) const {
    return plan_.batch[gradient].data != nullptr;
  }
  TESSERA_INLINE bool wants_values() const { return kOwnsKeys && wants(kGradValue); }

  // A mask that all queries share is left to the keys, which sum over them.
  TESSERA_INLINE bool wants_mask() const {
    return wants(kGradMask) && (plan_.batch[kGradMask].row_stride == 0) == kOwnsKeys;
  }

  TESSERA_INLINE void add_to_mask(const Scores& slopes, Span others) const {
    const StridedMatrix& mask = plan_.batch[kGradMask];
    float* const corner = static_cast<float*>(mask.data) +
                          plan_.batch.offset(kGradMask, anew(task_.head)) +
                          anew(task_.run) * plan_.runs.strides[kGradMask];
    const Span own = pairing_.own();
#pragma unroll
    for (int r = 0; r < 2; ++r) {
      const int row = anew(own.first) + strip_row(r);
      const bool is_there = strip_row(r) < own.count;
      if constexpr (kOwnsKeys) {
        float sum = 0;
        slopes.for_each_column([&](int j) { sum += slopes(r, j); });
        sum = sum_of_row(sum);
        if (is_there && place_in_row() == 0) corner[row] += sum;
      } else {
        float* const first = corner + row * mask.row_stride + others.first + strip_column(0);
        const int end = is_there ? others.count - strip_column(0) : 0;
        slopes.for_each_column([&](int j) {
          if (j < end) first[j] += slopes(r, j);
        });
      }
    }
  }

  TESSERA_INLINE void write(Operand gradient, const Strip<kWidth>& sums, float factor,
                            int width) const {
    Destination to = destination(plan_.batch, gradient, task_, width);
    to.offset += task_.run * plan_.runs.strides[gradient];
    store_sums<T>(sums, {factor, factor}, to);
  }

  const Plan& plan_;
  const Task& task_;
  Pairing<T, kOthers, kOwnsKeys> pairing_;
  Feed<T, kWidth, kMmaRows> own_scored_;
  Feed<T, kWidth, kMmaRows> own_sloped_;
  Feed<T, kWidth, kOthers> scored_;
  Feed<T, kWidth, kOthers> sloped_;
  Strip<kWidth> own_sums_ = {};
  Strip<kWidth> value_sums_ = {};
};

template <typename T, int kWidth>
__global__ void __launch_bounds__(kMmaThreads, (kBlocksAtOnce<T, kWidth>))
    differentiate_strips(const __grid_constant__ Plan plan) {
  begin_kernel();
  const auto block = static_cast<int>(blockIdx.x);
  if (block < plan.key_blocks) {
    const Task task = plan.by_key.at(block, plan.batch);
    if (is_settled(plan.key_doubts, task, plan.batch.problem.keys)) return;
    Backward<T, kWidth, true>(plan, task).run();
  } else {
    const Task task = plan.by_query.at(block - plan.key_blocks, plan.batch);
    if (is_settled(plan.query_doubts, task, plan.batch.problem.queries)) return;
    Backward<T, kWidth, false>(plan, task).run();
  }
}

}  // namespace

void differentiate_by_mma(const Batch& batch, const Sides& sides, const Axis& runs,
                          const QueryTerms<float>* terms, const Doubt* doubts, Device device) {
  const std::int64_t key_blocks = batch.heads * sides.key_blocks;
  const Plan plan = {.batch = batch,
                     .by_key = sides.by_key,
                     .by_query = sides.by_query,
                     .key_blocks = static_cast<int>(key_blocks),
                     .runs = runs,
                     .multipliers = Multipliers(batch.problem),
                     .terms = terms,
                     .key_doubts = doubts,
                     .query_doubts = doubts == nullptr ? nullptr : doubts + key_blocks};
  visit_mma_shape(batch.problem,
                  [&]<typename T, int kWidth>(T, std::integral_constant<int, kWidth>) {
                    launch(differentiate_strips<T, kWidth>,
                           {.device = device,
                            .blocks = key_blocks + batch.heads * sides.query_blocks,
                            .threads = kMmaThreads,
                            .shared_bytes = 2 * (kMmaRows + kOthers) * Panel<T, kWidth>::kRowBytes},
                           plan);
                  });
}

}  // namespace tessera::internal::cuda
