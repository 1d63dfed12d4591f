// The forward pass for sm_90. While the tensor cores add the values of one tile of keys, the scores
// of the next become weights. The last tile comes first, as the only one of a plain call that can
// have an edge.

#include <algorithm>
#include <numbers>

#include "tessera/cuda/kernels/attention/wgmma_tiles.h"
#include "tessera/cuda/kernels/begin.h"

namespace tessera::internal::cuda {
namespace {

using enum attention::Operand;

struct Plan {
  TileMap queries;
  TileMap keys;
  TileMap values;
  Batch batch;
  Turns turns;
  Multipliers multipliers;
  Doubt* doubts;
};

template <typename V>
constexpr int kKeys = V::kIsPlain ? kOwnRows : kGroupRows;

template <typename V>
struct Rings {
  static constexpr unsigned kPassingBytes = 64 << 10;
  using Own = SwizzledTile<kOwnRows, V::kWidth>;
  using Passing = SwizzledTile<kKeys<V>, V::kWidth>;
  using OwnRing = Ring<2, Own::kBytes>;
  using PassingRing = Ring<kPassingBytes / Passing::kBytes, Passing::kBytes>;

  static constexpr unsigned kDataBytes = OwnRing::kDataBytes + 2 * PassingRing::kDataBytes;
  static constexpr unsigned kSharedBytes = kDataBytes + 2 * kSwizzleBytes;

  TESSERA_INLINE explicit Rings(SharedAddress start)
      : keys(start, start + kDataBytes),
        values(start + PassingRing::kDataBytes, start + kDataBytes + PassingRing::kBarrierBytes),
        queries(start + 2 * PassingRing::kDataBytes,
                start + kDataBytes + 2 * PassingRing::kBarrierBytes) {}

  PassingRing keys;
  PassingRing values;
  OwnRing queries;
};

// The softmax of a thread's two queries, so far.
template <typename T>
struct RunningSoftmax {
  static constexpr float kLog2E = std::numbers::log2e_v<float>;

  // The largest weight is 2 to this power.
  static constexpr float kTop = std::is_same_v<T, Float16> ? 15 : 0;
  static constexpr float kUnit = std::is_same_v<T, Float16> ? kFloat16Unit : 1;

  // Turns dot products into weights, and sets what brings earlier sums to the same maximum.
  template <int kCount>
  TESSERA_INLINE void weigh(Strip<kCount>& dots, float scale) {
#pragma unroll
    for (int r = 0; r < 2; ++r) {
      // Several chains, since few warps share a scheduler. A NaN reaches the total anyway.
      float peaks[] = {dots(r, 0), dots(r, 1)};
      dots.for_each_column([&](int j) { peaks[j % 2] = ::fmax(peaks[j % 2], dots(r, j)); });
      const float before = base(r);
      largest[r] = ::fmax(largest[r], largest_in_row(::fmax(peaks[0], peaks[1])) * scale);
      shrinks[r] = exp2_normal(before - base(r));
    }
    float more[2][2] = {};
    dots.for_each([&](int r, int j) {
      dots(r, j) = exp2_normal(::fma(dots(r, j), scale * kLog2E, -base(r)));
      more[r][j % 2] += dots(r, j);
    });
#pragma unroll
    for (int r = 0; r < 2; ++r) totals[r] = ::fma(totals[r], shrinks[r], more[r][0] + more[r][1]);
  }

  TESSERA_INLINE float base(int r) const { return ::fma(largest[r], kLog2E, -kTop); }

  // From so low a start, what a mask has all but hidden gets no weight, and cannot overflow.
  float largest[2] = {-kImmoderateScore, -kImmoderateScore};
  float totals[2] = {};  // of this thread's columns
  float shrinks[2] = {};
};

template <typename V>
TESSERA_INLINE int last_tile_of(const OwnTile<false>& own) {
  return (own.end_of_others() - 1) & -kKeys<V>;
}

template <typename V>
TESSERA_INLINE void load(const Plan& plan, const OwnTile<false>& own, Rings<V>& rings) {
  using Passing = Rings<V>::Passing;
  const Batch& batch = plan.batch;
  Rings<V>::Own::load(rings.queries.claim(), 0, plan.queries, batch, kQuery, own.head, own.first);
#pragma unroll 1
  for (int key = last_tile_of<V>(own); key >= 0; key -= kKeys<V>) {
    Passing::load(rings.keys.claim(), 0, plan.keys, batch, kKey, own.head, key);
    Passing::load(rings.values.claim(), 0, plan.values, batch, kValue, own.head, key);
  }
}

template <typename T, int kWidth>
TESSERA_INLINE void finish(const Plan& plan, const OwnTile<false>& own,
                           const RunningSoftmax<T>& softmax, const Strip<kWidth>& sums) {
  const float unit = plan.multipliers.unit;
  const float to_unit = unit / RunningSoftmax<T>::kUnit;
  bool is_right = true;
  float factors[2];
#pragma unroll
  for (int r = 0; r < 2; ++r) {
    factors[r] = plan.multipliers.kept * to_unit *
                 finish_query(plan.batch, own.head, own.first + strip_row(r), softmax.largest[r],
                              sum_of_row(softmax.totals[r]) * to_unit, unit,
                              own.has_row(r) && place_in_row() == 0);
    is_right = is_right && is_moderate(softmax.largest[r]);
  }
  const std::int64_t width = plan.batch.problem.value_width;
  is_right &= own.write<T>(plan.batch, kOutput, width, sums, factors);
  if (plan.batch[kRounded].data != nullptr)
    own.write<T>(plan.batch, kRounded, width, sums, factors);
  own.report(plan.doubts, is_right);
}

template <typename V>
TESSERA_INLINE void compute(const Plan& plan, const OwnTile<false>& own, Rings<V>& rings) {
  using T = V::Element;
  using Own = Rings<V>::Own;
  using Passing = Rings<V>::Passing;
  using Weights = WeightParts<T, kKeys<V>>;
  const Extras<T, false> extras(plan.batch, plan.multipliers, own);
  const Own queries = Own{rings.queries.await()}.of_group();
  RunningSoftmax<T> softmax;
  Strip<kKeys<V>> dots = {};
  Drops drops;
  const auto start_tile = [&](int key) {
    if constexpr (!V::kIsPlain) {
      drops = extras.flip_coins(key);
      extras.start_with_mask(dots, key);
    }
    start_dots<T, !V::kIsPlain>(dots, queries, Passing{rings.keys.await()});
  };
  const auto weigh = [&] {
    rings.keys.release();
    softmax.weigh(dots, plan.multipliers.scale);
    if constexpr (!V::kIsPlain) {
      if (extras.has_dropout()) drops.apply(dots);
    }
  };

  const int last = last_tile_of<V>(own);
  start_tile(last);
  await_products<0>(dots.blocks);
  if (V::kIsPlain) own.hide_edges(dots, last);
  weigh();
  Weights weights(dots, {1, 1});
  Strip<V::kWidth> sums = {};
#pragma unroll 1
  for (int key = last - kKeys<V>; key >= 0; key -= kKeys<V>) {
    start_tile(key);
    start_weighted(sums, weights, Passing{rings.values.await()});
    await_products<1>(dots.blocks);
    weigh();
    pin(dots.blocks);
    rings.values.await_again();
    await_products<0>(sums.blocks);
    rings.values.release();
    sums.for_each([&](int r, int j) { sums(r, j) *= softmax.shrinks[r]; });
    weights = Weights(dots, {1, 1});
  }
  rings.queries.release();
  start_weighted(sums, weights, Passing{rings.values.await()});
  await_products<0>(sums.blocks);
  rings.values.release();
  finish(plan, own, softmax, sums);
}

template <typename V>
__global__ void __launch_bounds__(kWgmmaThreads, 1)
    attend_warpgroups(const __grid_constant__ Plan plan) {
  begin_kernel();
  Rings<V> rings(aligned_start_of_shared());
  if (threadIdx.x == 0) {
    rings.queries.prepare(kComputingWarps);
    rings.keys.prepare(kComputingWarps);
    rings.values.prepare(kComputingWarps);
  }
  __syncthreads();
  const auto for_each_tile = [&](const auto& visit) {
    plan.turns.for_each_tile(blockIdx.x, gridDim.x, [&](int head, int first) {
      visit(OwnTile<false>(plan.batch.problem, head, first));
    });
  };
  take_roles([&] { for_each_tile([&](const auto& own) { load(plan, own, rings); }); },
             [&] { for_each_tile([&](const auto& own) { compute<V>(plan, own, rings); }); });
}

}  // namespace

Handover<Doubt> attend_by_wgmma(const Batch& batch, Device device) {
  Handover<Doubt> doubts;
  if (!suits_warpgroups(batch, device)) return doubts;
  visit_variant(batch.problem, [&]<typename V>(V) {
    doubts = Handover<Doubt>(Doubt::count(batch.heads, batch.problem.queries), device);
    const Plan plan = {.queries = map_of(batch, kQuery, device),
                       .keys = map_of(batch, kKey, device),
                       .values = map_of(batch, kValue, device),
                       .batch = batch,
                       .turns = Turns(batch, batch.problem.queries, device),
                       .multipliers = Multipliers(batch.problem),
                       .doubts = doubts.data()};
    launch(attend_warpgroups<V>,
           {.device = device,
            .blocks = std::min(plan.turns.count(), limits_of(device).multiprocessors),
            .threads = kWgmmaThreads,
            .shared_bytes = Rings<V>::kSharedBytes},
           plan);
  });
  return doubts;
}

}  // namespace tessera::internal::cuda
