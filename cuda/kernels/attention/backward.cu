// The backward pass. Each tile recomputes its weights P from the statistics, and then
//
//   dV += P^T dO      dS = P * (dO V^T - sum(dO * O))      dQ += scale dS K      dK += scale dS^T Q
//
// Some blocks own keys and sum dK and dV in registers, and others own queries and sum dQ. That
// takes seven products for five, but no two blocks add to one element, so there are no atomics and
// the bits are the same every time. The kernel here is for what tensor cores do not take.

#include <algorithm>
#include <limits>
#include <numbers>

#include "tessera/core/internal/copy.h"
#include "tessera/cuda/kernels/attention/mma_kernels.h"
#include "tessera/cuda/kernels/attention/scores.h"
#include "tessera/cuda/kernels/attention/wgmma_kernels.h"
#include "tessera/cuda/kernels/begin.h"
#include "tessera/cuda/kernels/teams/handover.h"
#include "tessera/ops/attention/attention_gpu.h"

namespace tessera::internal::cuda {
namespace {

using attention::Axis;
using enum attention::Operand;

// The two operands of either side, and the weights.
constexpr int kTiles = 5;
constexpr int kBlocksAtOnce = 2;

// Heads that share the gradient of a mask with a row per query get copies of it up to this many
// elements in all. Beyond that they take turns.
constexpr std::int64_t kMostMaskCopies = 1 << 26;

// The lanes of a query read whole lines of the cache together.
constexpr int kTermLanes = 8;
constexpr int kTermThreads = 256;
constexpr int kTermBlocksAtOnce = 4;  // aiming at more, the compiler spills

// Fills `terms`, which is [heads, queries]. `dense`, unless it is null, gets dO in rows like that.
template <typename C>
__global__ void __launch_bounds__(kTermThreads, kTermBlocksAtOnce)
    gather_terms(const __grid_constant__ Batch batch, Divider blocks_per_head, C unit,
                 QueryTerms<C>* terms, AnyFloats dense) {
  begin_kernel();
  constexpr int kLanes = kPackLanes<C>;
  const Problem& problem = batch.problem;
  const auto [head, block] = blocks_per_head.divide(static_cast<int>(blockIdx.x));
  const std::int64_t query = (std::int64_t{block} * kTermThreads + threadIdx.x) / kTermLanes;
  const std::int64_t number = head * problem.queries + query;
  const std::int64_t width = query < problem.queries ? problem.value_width : 0;
  const auto lane = static_cast<int>(threadIdx.x % kTermLanes);
  const StridedMatrix& grads = batch[kGradOutput];
  const StridedMatrix& outputs = batch[kOutput];
  const std::int64_t first_grad = batch.offset(kGradOutput, head) + query * grads.row_stride;
  const std::int64_t first_output = batch.offset(kOutput, head) + query * outputs.row_stride;
  const C* const output_row = static_cast<const C*>(outputs.data) + first_output;
  C sum = 0;
  // Returns false, having added nothing, unless dO has whole packs of G.
  const auto add_packs = [&]<typename G>(G) {
    const G* const grad_row = static_cast<const G*>(grads.data) + first_grad;
    if (grads.dtype != dtype_of<G>() || grads.col_stride != 1 || !is_pack_aligned<kLanes>(grad_row))
      return false;
#pragma unroll 2
    for (std::int64_t e = lane * kLanes; e < width; e += kTermLanes * kLanes) {
      const auto grad = cast_pack<C>(load_pack<kLanes>(grad_row + e));
      const auto output = load_pack<kLanes>(output_row + e);
#pragma unroll
      for (int i = 0; i < kLanes; ++i) sum = ::fma(grad[i], output[i], sum);
    }
    return true;
  };
  const bool has_packs = outputs.dtype == dtype_of<C>() && width % kLanes == 0 &&
                         is_pack_aligned<kLanes>(output_row) && dense.data == nullptr;
  if (!has_packs || !(add_packs(C()) || add_packs(BFloat16()) || add_packs(Float16()))) {
#pragma unroll 1
    for (std::int64_t e = lane; e < width; e += kTermLanes) {
      const auto grad =
          static_cast<C>(AnyFloats{grads.data, grads.dtype}.get(first_grad + e * grads.col_stride));
      const double output = AnyFloats{outputs.data, outputs.dtype}.get(first_output + e);
      sum = ::fma(grad, static_cast<C>(output), sum);
      if (dense.data != nullptr) dense.set(number * width + e, grad);
    }
  }
  sum = warp_reduce(sum, Plus{}, kTermLanes);
  if (query >= problem.queries || lane != 0) return;
  const C* const saved = statistics_of<C>(batch, head, query);
  const C factor = saved[1] * unit;
  const C base = ::fma(saved[0], std::numbers::log2e_v<C>, -::log2(factor));
  terms[number] = {saved[0], factor, sum,
                   is_moderate(saved[0]) ? base : static_cast<C>(math::kNan)};
}

template <typename C>
Handover<QueryTerms<C>> gathered_terms(const Batch& batch, C unit, AnyFloats dense, Device device) {
  Handover<QueryTerms<C>> terms(batch.heads * batch.problem.queries, device);
  const std::int64_t blocks = blocks_for(batch.problem.queries, kTermThreads / kTermLanes);
  launch(gather_terms<C>,
         {.device = device, .blocks = batch.heads * blocks, .threads = kTermThreads}, batch,
         Divider(blocks), unit, terms.data(), dense);
  return terms;
}

// The work of one block.
template <typename C, bool kOwnsKeys>
class Backward {
 public:
  // `runs` has the strides from the gradients of one run to those of the next.
  TESSERA_INLINE Backward(const Batch& batch, const Task& task, const Axis& runs,
                          const QueryTerms<C>* terms)
      : batch_(batch),
        task_(task),
        runs_(runs),
        terms_(terms + task.head * batch.problem.queries),
        of_scores_{kOwnsKeys ? kKey : kQuery,
                   kOwnsKeys ? kQuery : kKey,
                   {0},
                   {1},
                   batch.problem.key_width},
        of_slopes_{kOwnsKeys ? kValue : kGradOutput,
                   kOwnsKeys ? kGradOutput : kValue,
                   {2},
                   {3},
                   batch.problem.value_width} {
    of_scores_.start(batch, task);
    of_slopes_.start(batch, task);
  }

  TESSERA_INLINE void add_tile(Stretch others) {
    const Tile<C> shared = {kTiles - 1};
    const Pair meeting(batch_, task_, others, shared);
    if (!meeting.stage_mask()) return;
    const Stretch queries = kOwnsKeys ? others : task_.own;
    Rows weights = of_scores_.template scores<kRows>(batch_, task_, others);
    meeting.apply_masks(weights);
    weights.for_each([&](int r, int c) {
      const QueryTerms<C> terms = terms_of(queries, r, c);
      weights.rows[r][c] = exp_below(weights.rows[r][c], terms.largest) * terms.factor;
    });
    // The weights wait in shared memory, since the registers are full during the next product. A
    // warp that owns keys has read the mask from the rows of the others.
    if (kOwnsKeys && meeting.has_mask()) __syncthreads();
    weights.publish(shared);
    meeting.flip_coins();

    Rows slopes = of_slopes_.template scores<kRows>(batch_, task_, others);
    meeting.drop(slopes);
    weights = Rows::published(shared);
    slopes.for_each([&](int r, int c) {
      const C weight = weights.rows[r][c];
      const C excess = slopes.rows[r][c] - terms_of(queries, r, c).mean_slope;
      slopes.rows[r][c] = weight == 0 ? 0 : slope_share(weight) * excess;
    });

    if (wants_values()) {
      if (batch_.problem.dropout_p > 0) {
        meeting.drop(weights);
        weights.publish(shared);
      }
      of_slopes_.add_weighted(value_sums_, shared, batch_, task_, others);
    }
    if (wants_mask()) add_to_mask(slopes, others);
    if (wants_own()) {
      slopes.publish(shared);
      of_scores_.add_weighted(own_sums_, shared, batch_, task_, others);
    }
  }

  TESSERA_INLINE void write() {
    // The queries that the keys have summed were scaled already.
    const C scale = kOwnsKeys ? 1 : static_cast<C>(batch_.problem.scale);
    own_sums_.for_each([&](int r, int c) { own_sums_.rows[r][c] *= scale; });
    if (wants_own()) write(kOwnGradient, own_sums_, of_scores_);
    if (wants_values()) write(kGradValue, value_sums_, of_slopes_);
  }

 private:
  static constexpr Operand kOwnGradient = kOwnsKeys ? kGradKey : kGradQuery;
  static constexpr int kRows = Tile<C>::kRowsPerThread;
  using Rows = Patch<C, kRows>;
  using Pair = Meeting<C, kRows, kOwnsKeys>;

  TESSERA_INLINE bool wants(Operand gradient, std::int64_t width) const {
    return batch_[gradient].data != nullptr && task_.first_column < width;
  }
  TESSERA_INLINE bool wants_own() const { return wants(kOwnGradient, of_scores_.width); }
  TESSERA_INLINE bool wants_values() const {
    return kOwnsKeys && wants(kGradValue, of_slopes_.width);
  }

  // A mask that all queries share is left to the keys, which sum over them.
  TESSERA_INLINE bool wants_mask() const {
    return wants(kGradMask, 1) && (batch_[kGradMask].row_stride == 0) == kOwnsKeys;
  }

  TESSERA_INLINE std::int64_t offset(Operand gradient) const {
    return batch_.offset(gradient, task_.head) + task_.run * runs_.strides[gradient];
  }

  TESSERA_INLINE C* mask_gradient(std::int64_t query, std::int64_t key) const {
    const StridedMatrix& mask = batch_[kGradMask];
    return static_cast<C*>(mask.data) + offset(kGradMask) + query * mask.row_stride + key;
  }

  TESSERA_INLINE QueryTerms<C> terms_of(Stretch queries, int r, int c) const {
    const int query = Pair::query(r, c);
    return query < queries.count ? terms_[queries.first + query] : QueryTerms<C>{};
  }

  TESSERA_INLINE void add_to_mask(const Rows& slopes, Stretch others) const {
    if constexpr (kOwnsKeys) {
      C* const first = mask_gradient(0, task_.own.first);
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        C sum = 0;
#pragma unroll
        for (int c = 0; c < Rows::kLanes; ++c) sum += slopes.rows[r][c];
        sum = Rows::reduce_row(sum);
        if (Rows::row(r) < task_.own.count && Rows::place_across() == 0) first[Rows::row(r)] += sum;
      }
    } else {
      C* const corner = mask_gradient(task_.own.first, others.first);
      slopes.for_each([&](int r, int c) {
        if (Pair::query(r, c) >= task_.own.count || Pair::key(r, c) >= others.count) return;
        corner[Pair::query(r, c) * batch_[kGradMask].row_stride + Pair::key(r, c)] +=
            slopes.rows[r][c];
      });
    }
  }

  TESSERA_INLINE void write(Operand gradient, const Rows& sums, const Factors<C>& factors) const {
    const std::int64_t stride = batch_[gradient].row_stride;
    sums.store({batch_[gradient].data, batch_[gradient].dtype},
               offset(gradient) + task_.own.first * stride + task_.first_column, stride,
               task_.own.count, factors.chunk(task_.first_column).count);
  }

  const Batch& batch_;
  const Task& task_;
  const Axis& runs_;
  const QueryTerms<C>* terms_;
  Factors<C> of_scores_;
  Factors<C> of_slopes_;
  Rows own_sums_ = {};
  Rows value_sums_ = {};
};

template <typename C, bool kOwnsKeys>
__global__ void __launch_bounds__(kTileThreads, kBlocksAtOnce)
    differentiate_tiles(const __grid_constant__ Batch batch, const __grid_constant__ Tasks tasks,
                        const __grid_constant__ Axis runs, const QueryTerms<C>* terms) {
  begin_kernel();
  const Task task = tasks.at(static_cast<int>(blockIdx.x), batch);
  Backward<C, kOwnsKeys> backward(batch, task, runs, terms);
  for (std::int64_t first = task.first_other; first < task.end_of_others; first += Tile<C>::kSide) {
    backward.add_tile(Stretch::of(first, task.end_of_others, Tile<C>::kSide));
  }
  backward.write();
}

template <typename C>
void differentiate_in_tiles(const Batch& batch, const Sides& sides, const Axis& runs,
                            Device device) {
  const auto terms = gathered_terms(batch, weight_unit<C>(batch.problem), {}, device);
  const auto config = [&](std::int64_t per_head) {
    return LaunchConfig{.device = device,
                        .blocks = batch.heads * per_head,
                        .threads = kTileThreads,
                        .shared_bytes = shared_bytes_for<C>(kTiles)};
  };
  launch(differentiate_tiles<C, true>, config(sides.key_blocks), batch, sides.by_key, runs,
         terms.data());
  launch(differentiate_tiles<C, false>, config(sides.query_blocks), batch, sides.by_query, runs,
         terms.data());
}

// Tensor cores take dO in rows, so any other is copied.
void differentiate_in_strips(const Batch& given, const Sides& sides, const Axis& runs,
                             Device device) {
  Batch batch = given;
  const DType dtype = batch[kQuery].dtype;
  const std::int64_t width = batch.problem.value_width;
  std::int64_t elements = batch.problem.queries * width;
  Tensor dense;
  if (!batch[kGradOutput].has_rows_of(dtype)) {
    dense = allocate(batch.heads * elements, {dtype, device});
  }
  const auto terms =
      gathered_terms(batch, Multipliers(batch.problem).unit, AnyFloats::of(dense), device);
  if (dense.defined()) {
    batch.problem.first.matrices[kGradOutput] = row_major(dense.data_ptr(), dtype, width);
    for (int d = 0; d < batch.rank; elements *= batch.axes[d++].size) {
      batch.axes[d].strides[kGradOutput] = elements;
    }
  }
  const Handover<Doubt> doubts = sides.by_key.runs() == 1 && sides.by_query.runs() == 1
                                     ? differentiate_by_wgmma(batch, sides, terms.data(), device)
                                     : Handover<Doubt>();
  differentiate_by_mma(batch, sides, runs, terms.data(), doubts.data(), device);
}

// Heads and runs that would add to the same gradient get a copy each.
struct Copies {
  Copies(const Problem& given, attention::Axes heads)
      : problem(given), axes(heads.data, heads.data + heads.rank) {}

  // The heads of axes that would take the copies beyond `most` elements take turns instead.
  void make(attention::Tensors& tensors, Operand gradient, std::int64_t run_count,
            std::int64_t most = std::numeric_limits<std::int64_t>::max()) {
    Tensor& tensor = tensors[gradient];
    if (!tensor.defined()) return;
    if (run_count > 1) runs.strides[gradient] = tensor.numel();
    std::int64_t count = run_count;
    for (Axis* axis = axes.data(); axis != axes.data() + axes.size(); ++axis) {
      if (axis->strides[gradient] != 0) continue;
      if (count * axis->size > most / tensor.numel()) {
        std::rotate(axes.data() + in_turn++, axis, axis + 1);
      } else {
        axis->strides[gradient] = count * tensor.numel();
        count *= axis->size;
      }
    }
    if (count > 1) {
      tensor = attention::allocate_copies(tensor, count);
    } else if (gradient != kGradMask && tensor.dtype() != tensors[kQuery].dtype()) {
      // Nothing is left to be summed, so the kernel may round.
      tensor = allocate_strided(tensor.sizes(), tensor.strides(), tensors[kQuery].options());
    }
    problem.first.matrices[gradient].data = tensor.data_ptr();
    problem.first.matrices[gradient].dtype = tensor.dtype();
  }

  Problem problem;
  attention::AxisVector axes;
  std::int64_t in_turn = 0;
  Axis runs;
};

Tasks::Shape shape_of(const Problem& problem, bool owns_keys) {
  if (uses_tensor_cores(problem)) return mma_tasks(owns_keys);
  const auto width_of = [&](Operand gradient, std::int64_t width) {
    return problem.first.has(gradient) ? width : 0;
  };
  const int side = problem.dtype == DType::kFloat32 ? Tile<float>::kSide : Tile<double>::kSide;
  return {.owns_keys = owns_keys,
          .own_rows = side,
          .side = side,
          .width = owns_keys ? std::max(width_of(kGradKey, problem.key_width),
                                        width_of(kGradValue, problem.value_width))
                             : width_of(kGradQuery, problem.key_width)};
}

}  // namespace

void differentiate_attention(const Problem& problem, attention::Axes heads,
                             attention::Tensors& tensors) {
  const Device device = tensors[kOutput].device();
  const attention::Head& first = problem.first;
  const bool mask_by_key = first.has(kGradMask) && first[kGradMask].row_stride == 0;
  const bool mask_by_query = first.has(kGradMask) && !mask_by_key;
  Sides sides = {.by_key = Tasks(problem, heads.count(), shape_of(problem, true), device),
                 .by_query = Tasks(problem, heads.count(), shape_of(problem, false), device)};
  if (first.has(kGradKey) || first.has(kGradValue) || mask_by_key) {
    sides.key_blocks = sides.by_key.per_head();
  }
  if (first.has(kGradQuery) || mask_by_query) sides.query_blocks = sides.by_query.per_head();

  Copies copies(problem, heads);
  copies.make(tensors, kGradQuery, sides.by_query.runs());
  copies.make(tensors, kGradKey, sides.by_key.runs());
  copies.make(tensors, kGradValue, sides.by_key.runs());
  if (mask_by_key) copies.make(tensors, kGradMask, sides.by_key.runs());
  if (mask_by_query) copies.make(tensors, kGradMask, 1, kMostMaskCopies);
  if (first.has(kGradMask)) fill_elements(tensors[kGradMask], 0);

  const auto differentiate = uses_tensor_cores(problem)         ? differentiate_in_strips
                             : problem.dtype == DType::kFloat32 ? differentiate_in_tiles<float>
                                                                : differentiate_in_tiles<double>;
  for_each_batch(copies.problem, attention::view_of(copies.axes), copies.in_turn,
                 [&](const Batch& batch) { differentiate(batch, sides, copies.runs, device); });
}

}  // namespace tessera::internal::cuda
