// The backward pass for sm_90, with the formulas of backward.cu. A block first takes its turns of
// keys, for which it computes everything transposed, and then those of queries.
//
// Each side has two operands: one for the scores (K or Q) and one for their slopes (V or dO).

#include <algorithm>
#include <limits>
#include <numbers>

#include "tessera/cuda/kernels/attention/wgmma_tiles.h"
#include "tessera/cuda/kernels/begin.h"

namespace tessera::internal::cuda {
namespace {

using enum attention::Operand;
using Terms = QueryTerms<float>;

// The rows of a passing tile. Their scores and slopes share the registers with two strips of sums.
constexpr int kOthers = kGroupRows;

constexpr int kFloatsPerTerms = sizeof(Terms) / sizeof(float);

struct Side {
  TileMap scored;
  TileMap sloped;
  Turns turns;
  Doubt* doubts;
};

struct Plan {
  template <bool kOfKeys>
  constexpr const Side& side() const {
    return kOfKeys ? keys : queries;
  }

  Side keys;
  Side queries;
  TileMap rows_of_terms;  // one for each head
  Batch batch;
  const Terms* terms;
  Multipliers multipliers;
};

// A slot has a side's two operands, and a passing one then the terms of its queries.
template <int kWidth>
struct Rings {
  using Own = SwizzledTile<kOwnRows, kWidth>;
  using Passing = SwizzledTile<kOthers, kWidth>;
  static constexpr unsigned kTermsOffset = 2 * Passing::kBytes;
  static constexpr unsigned kTermsBytes = kOthers * sizeof(Terms);
  using OwnRing = Ring<kMmaWidth / kWidth, 2 * Own::kBytes>;
  using PassingRing = Ring<4, kTermsOffset + kTermsBytes>;

  static constexpr unsigned kDataBytes = OwnRing::kDataBytes + PassingRing::kDataBytes;
  static constexpr unsigned kSharedBytes = kDataBytes + 2 * kSwizzleBytes;

  TESSERA_INLINE explicit Rings(SharedAddress start)
      : own(start, start + kDataBytes),
        passing(start + OwnRing::kDataBytes, start + kDataBytes + OwnRing::kBarrierBytes) {}

  OwnRing own;
  PassingRing passing;
};

template <typename Tile, bool kOfKeys>
TESSERA_INLINE void load_side(const Plan& plan, const ClaimedSlot& slot, int head, int first) {
  const Side& side = plan.side<kOfKeys>();
  Tile::load(slot, 0, side.scored, plan.batch, kOfKeys ? kKey : kQuery, head, first);
  Tile::load(slot, Tile::kBytes, side.sloped, plan.batch, kOfKeys ? kValue : kGradOutput, head,
             first);
}

template <int kWidth, bool kOwnsKeys>
TESSERA_INLINE void load(const Plan& plan, const OwnTile<kOwnsKeys>& own, Rings<kWidth>& rings) {
  using Slots = Rings<kWidth>;
  load_side<typename Slots::Own, kOwnsKeys>(plan, rings.own.claim(), own.head, own.first);
#pragma unroll 1
  for (int other = own.first_other(); other < own.end_of_others(); other += kOthers) {
    const ClaimedSlot slot =
        rings.passing.claim(Slots::kTermsOffset + (kOwnsKeys ? Slots::kTermsBytes : 0));
    load_side<typename Slots::Passing, !kOwnsKeys>(plan, slot, own.head, other);
    if (kOwnsKeys)
      slot.fill(Slots::kTermsOffset, plan.rows_of_terms, {{other * kFloatsPerTerms, own.head}});
  }
}

// The gradients of a warpgroup's rows.
template <typename V, bool kOwnsKeys>
class Gradients {
 public:
  using T = V::Element;
  static constexpr int kWidth = V::kWidth;
  using Own = Rings<kWidth>::Own;
  using Passing = Rings<kWidth>::Passing;

  TESSERA_INLINE Gradients(const Plan& plan, const OwnTile<kOwnsKeys>& own)
      : plan_(plan), own_(own), extras_(plan.batch, plan.multipliers, own) {
    if constexpr (!kOwnsKeys) {
      const Terms* const first = plan.terms + (std::int64_t{own.head} * own.rows + own.first);
#pragma unroll
      for (int r = 0; r < 2; ++r) own_terms_[r] = own.has_row(r) ? first[strip_row(r)] : Terms{};
    }
  }

  // Adds what the others in a slot contribute, which start with number `other`.
  template <bool kHasEdge>
  TESSERA_INLINE void meet(Own scored, const Rings<kWidth>& rings, SharedAddress slot, int other) {
    const Passing others_scored = {slot};
    const Passing others_sloped = {slot + Passing::kBytes};
    const Terms* const passing_terms =
        shared_at<Terms>(slot + Rings<kWidth>::kTermsOffset) + strip_column(0);
    const auto terms = [&](int r, int j) -> const Terms& {
      return kOwnsKeys ? passing_terms[j] : own_terms_[r];
    };
    Drops drops;
    if constexpr (!V::kIsPlain) {
      drops = extras_.flip_coins(other);
      extras_.start_with_mask(weights_, other);
    }
    const bool has_dropout = !V::kIsPlain && extras_.has_dropout();
    start_dots<T, !V::kIsPlain>(weights_, scored, others_scored);
    start_dots<T>(slopes_, Own{scored.address + Own::kBytes}, others_sloped);

    await_products<1>(weights_.blocks);
    if (kHasEdge) own_.hide_edges(weights_, other);
    const float scale = plan_.multipliers.scale * std::numbers::log2e_v<float>;
    weights_.for_each([&](int r, int j) {
      weights_(r, j) = exp2_normal(::fma(weights_(r, j), scale, -terms(r, j).base));
    });

    pin(weights_.blocks);
    rings.passing.await_again();
    await_products<0>(slopes_.blocks);
    if (has_dropout) drops.apply(slopes_);
    slopes_.for_each([&](int r, int j) {
      slopes_(r, j) = ::fma(slopes_(r, j), kept(), -terms(r, j).mean_slope) * weights_(r, j);
    });
    if (kOwnsKeys && has_dropout) drops.apply(weights_);
    if constexpr (kIsFloat16) fit_scales();
    WeightParts<T, kOthers> slope_parts(slopes_,
                                        {inverse_of_power(units_[0]), inverse_of_power(units_[1])});
    start_weighted(own_sums_, slope_parts, others_scored);
    if constexpr (kOwnsKeys) {
      WeightParts<T, kOthers> weight_parts(weights_, {kUnit, kUnit});
      start_weighted(value_sums_, weight_parts, others_sloped);
      await_products<0>(own_sums_.blocks, value_sums_.blocks);
    } else {
      await_products<0>(own_sums_.blocks);
    }
  }

  TESSERA_INLINE void write() const {
    constexpr Operand kOwnGradient = kOwnsKeys ? kGradKey : kGradQuery;
    const Batch& batch = plan_.batch;
    bool is_right = true;
    if (batch[kOwnGradient].data != nullptr) {
      const float factors[] = {plan_.multipliers.scale * units_[0],
                               plan_.multipliers.scale * units_[1]};
      is_right &=
          own_.template write<T>(batch, kOwnGradient, batch.problem.key_width, own_sums_, factors);
    }
    if (kOwnsKeys && batch[kGradValue].data != nullptr) {
      is_right &= own_.template write<T>(batch, kGradValue, batch.problem.value_width, value_sums_,
                                         {kept() / kUnit, kept() / kUnit});
    }
    own_.report(plan_.side<kOwnsKeys>().doubts, is_right);
  }

 private:
  static constexpr bool kIsFloat16 = std::is_same_v<T, Float16>;
  static constexpr float kUnit = kIsFloat16 ? kFloat16Unit : 1;
  static constexpr float kFirstUnit = kIsFloat16 ? std::numeric_limits<float>::min() : 1;

  TESSERA_INLINE float kept() const { return V::kIsPlain ? 1 : plan_.multipliers.kept; }

  // 1 / x for a power of two.
  TESSERA_INLINE static float inverse_of_power(float x) {
    return __uint_as_float(2 * word_of(1) - word_of(x));
  }

  // The slopes of a row are scaled for the largest so far to fit float16, and its sums with them.
  TESSERA_INLINE void fit_scales() {
    const RowScales fitting(slopes_);
    if (!any_in_warp(fitting.down[0] > units_[0] || fitting.down[1] > units_[1])) return;
    float shrinks[2];
#pragma unroll
    for (int r = 0; r < 2; ++r) {
      const float before = units_[r];
      units_[r] = ::fmax(before, fitting.down[r]);
      shrinks[r] = before * inverse_of_power(units_[r]);
    }
    own_sums_.for_each([&](int r, int j) { own_sums_(r, j) *= shrinks[r]; });
  }

  const Plan& plan_;
  const OwnTile<kOwnsKeys>& own_;
  Extras<T, kOwnsKeys> extras_;
  Terms own_terms_[2] = {};
  float units_[2] = {kFirstUnit, kFirstUnit};  // of the slopes' parts, and of `own_sums_`
  Strip<kOthers> weights_ = {};
  Strip<kOthers> slopes_ = {};
  Strip<kWidth> own_sums_ = {};
  Strip<kWidth> value_sums_ = {};
};

template <typename V, bool kOwnsKeys>
TESSERA_INLINE void compute(const Plan& plan, const OwnTile<kOwnsKeys>& own,
                            Rings<V::kWidth>& rings) {
  Gradients<V, kOwnsKeys> gradients(plan, own);
  const auto scored = typename Rings<V::kWidth>::Own{rings.own.await()}.of_group();
  const int top = own.first_of_group();
#pragma unroll 1
  for (int other = own.first_other(); other < own.end_of_others(); other += kOthers) {
    const SharedAddress slot = rings.passing.await();
    const bool is_hidden = own.is_causal && (kOwnsKeys ? other < top : other > top);
    if (top < own.rows && !is_hidden) {
      const bool has_edge = V::kIsPlain && own.has_edge(other, kOthers);
      has_edge ? gradients.template meet<true>(scored, rings, slot, other)
               : gradients.template meet<false>(scored, rings, slot, other);
    }
    rings.passing.release();
  }
  rings.own.release();
  gradients.write();
}

template <typename V>
__global__ void __launch_bounds__(kWgmmaThreads, 1)
    differentiate_warpgroups(const __grid_constant__ Plan plan) {
  begin_kernel();
  Rings<V::kWidth> rings(aligned_start_of_shared());
  if (threadIdx.x == 0) {
    rings.own.prepare(kComputingWarps);
    rings.passing.prepare(kComputingWarps);
  }
  __syncthreads();
  const auto for_each_tile = [&](const auto& visit) {
    plan.keys.turns.for_each_tile(blockIdx.x, gridDim.x, [&](int head, int first) {
      visit(OwnTile<true>(plan.batch.problem, head, first));
    });
    // Backwards, since the first blocks may have had one more turn of keys.
    plan.queries.turns.for_each_tile(
        gridDim.x - 1 - blockIdx.x, gridDim.x,
        [&](int head, int first) { visit(OwnTile<false>(plan.batch.problem, head, first)); });
  };
  take_roles([&] { for_each_tile([&](const auto& own) { load(plan, own, rings); }); },
             [&] { for_each_tile([&](const auto& own) { compute<V>(plan, own, rings); }); });
}

}  // namespace

Handover<Doubt> differentiate_by_wgmma(const Batch& batch, const Sides& sides, const Terms* terms,
                                       Device device) {
  const Problem& problem = batch.problem;
  Handover<Doubt> doubts;
  if (!suits_warpgroups(batch, device) || !layout_of(batch, kGradOutput).is_mappable())
    return doubts;
  visit_variant(problem, [&]<typename V>(V) {
    const std::int64_t of_keys = batch.heads * sides.key_blocks;
    doubts = Handover<Doubt>(of_keys + batch.heads * sides.query_blocks, device);
    const std::int64_t floats = problem.queries * kFloatsPerTerms;
    const Plan plan = {
        .keys = {.scored = map_of(batch, kKey, device),
                 .sloped = map_of(batch, kValue, device),
                 .turns = sides.key_blocks > 0 ? Turns(batch, problem.keys, device) : Turns(),
                 .doubts = doubts.data()},
        .queries = {.scored = map_of(batch, kQuery, device),
                    .sloped = map_of(batch, kGradOutput, device),
                    .turns =
                        sides.query_blocks > 0 ? Turns(batch, problem.queries, device) : Turns(),
                    .doubts = doubts.data() + of_keys},
        .rows_of_terms = TileMap::of(
            {.data = terms, .sizes = {floats, batch.heads, 1, 1, 1}, .strides = {1, floats}}, 1,
            kOthers * kFloatsPerTerms, device),
        .batch = batch,
        .terms = terms,
        .multipliers = Multipliers(problem)};
    launch(differentiate_warpgroups<V>,
           {.device = device,
            .blocks = std::min(plan.keys.turns.count() + plan.queries.turns.count(),
                               limits_of(device).multiprocessors),
            .threads = kWgmmaThreads,
            .shared_bytes = Rings<V::kWidth>::kSharedBytes},
           plan);
  });
  return doubts;
}

}  // namespace tessera::internal::cuda
