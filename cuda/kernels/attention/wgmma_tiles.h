// What both passes for sm_90 do with tiles: loading, the two products, edges and results.

#pragma once

#include <cstdint>
#include <type_traits>

#include "tessera/cuda/kernels/attention/pairing.h"
#include "tessera/cuda/kernels/attention/wgmma_kernels.h"
#include "tessera/cuda/kernels/attention/wgmma_plan.h"
#include "tessera/cuda/kernels/warpgroups/products.h"

namespace tessera::internal::cuda {

static_assert(kGroupRows == kMmaRows, "a warpgroup's doubt is about one task of the other kernels");

inline constexpr int kComputingThreads = kComputingGroups * kWarpgroupThreads;
inline constexpr int kComputingWarps = kComputingThreads / kWarpSize;
inline constexpr int kWgmmaThreads = kComputingThreads + kWarpgroupThreads;

// The loading warpgroup leaves nearly all registers to the others.
inline constexpr int kLoadingRegisters = 24;
inline constexpr int kComputingRegisters = 240;

// Calls load() in the loading thread, and compute() in the computing warpgroups.
template <typename Load, typename Compute>
TESSERA_INLINE void take_roles(const Load& load, const Compute& compute) {
  if (warpgroup_in_block() == kComputingGroups) {
    lower_registers_to<kLoadingRegisters>();
    if (threadIdx.x == kComputingThreads) load();
  } else {
    raise_registers_to<kComputingRegisters>();
    compute();
  }
}

// kRows rows of an operand in shared memory, in bands of kBoxColumns.
template <int kRows, int kWidth>
struct SwizzledTile {
  static constexpr unsigned kBandBytes = kRows * kSwizzledRowBytes;
  static constexpr unsigned kBytes = kWidth / kBoxColumns * kBandBytes;

  // Starts to load the rows from `first` on, `offset` bytes into a slot.
  TESSERA_INLINE static void load(const ClaimedSlot& slot, unsigned offset, const TileMap& map,
                                  const Batch& batch, Operand operand, int head, int first) {
    Corner corner = {};
#pragma unroll
    for (int d = 0; d < TileMap::kRank - 2; ++d) {
      const auto [rest, index] = batch.sizes[d].divide(head);
      corner.at[2 + d] = batch.axes[d].strides[operand] == 0 ? 0 : index;
      head = rest;
    }
#pragma unroll
    for (int band = 0; band < kWidth / kBoxColumns; ++band) {
#pragma unroll
      for (int row = 0; row < kRows; row += kGroupRows) {
        corner.at[0] = band * kBoxColumns;
        corner.at[1] = first + row;
        slot.fill(offset + band * kBandBytes + row * kSwizzledRowBytes, map, corner);
      }
    }
  }

  // The warpgroup's rows, of a tile that the block owns.
  TESSERA_INLINE SwizzledTile of_group() const {
    return {address + warpgroup_in_block() * kGroupRows * kSwizzledRowBytes};
  }

  // As a factor whose depth is the columns, or the rows, from `first` on.
  TESSERA_INLINE SharedFactor across(int first) const {
    return SharedFactor(address).moved(first / kBoxColumns * kBandBytes + first % kBoxColumns * 2);
  }
  TESSERA_INLINE SharedFactor down(int first) const {
    return SharedFactor(address, kBandBytes).moved(first * kSwizzledRowBytes);
  }

  SharedAddress address;
};

// Starts own @ others^T as a group of products. It replaces `dots` unless it kAdds.
template <typename T, bool kAdds = false, int kOthers, int kWidth>
TESSERA_INLINE void start_dots(Strip<kOthers>& dots, SwizzledTile<kOwnRows, kWidth> own,
                               SwizzledTile<kOthers, kWidth> others) {
  begin_products(dots.blocks);
  start_product<T, kAdds>(dots.blocks, own.across(0), others.across(0));
#pragma unroll
  for (int e = kProductDepth; e < kWidth; e += kProductDepth) {
    start_product<T, true>(dots.blocks, own.across(e), others.across(e));
  }
  commit_products();
}

// Two parts have 16 bits of a weight in bfloat16, and 22 in float16.
template <typename T, int kOthers>
using WeightParts = NarrowParts<T, kOthers, 2>;

// Starts to add weights @ values, as a group of products.
template <typename T, int kOthers, int kWidth>
TESSERA_INLINE void start_weighted(Strip<kWidth>& sums, WeightParts<T, kOthers>& weights,
                                   SwizzledTile<kOthers, kWidth> values) {
  begin_products(sums.blocks, weights.words[0], weights.words[1]);
#pragma unroll
  for (int step = 0; step < kOthers / kProductDepth; ++step) {
    start_product<T>(sums.blocks, weights.words[1][step], values.down(step * kProductDepth));
    start_product<T>(sums.blocks, weights.words[0][step], values.down(step * kProductDepth));
  }
  commit_products();
}

// The queries or keys that a block owns, and the others that they meet.
template <bool kOwnsKeys>
struct OwnTile {
  TESSERA_INLINE OwnTile(const Problem& problem, int own_head, int first_row)
      : head(own_head),
        first(first_row),
        rows(static_cast<int>(kOwnsKeys ? problem.keys : problem.queries)),
        others(static_cast<int>(kOwnsKeys ? problem.queries : problem.keys)),
        is_causal(problem.is_causal) {}

  TESSERA_INLINE int first_other() const { return is_causal && kOwnsKeys ? first : 0; }
  TESSERA_INLINE int end_of_others() const {
    return is_causal && !kOwnsKeys ? min(min(first + kOwnRows, rows), others) : others;
  }

  TESSERA_INLINE Task task() const {
    return {.head = head,
            .run = 0,
            .own = Stretch::of(first, rows, kOwnRows),
            .first_column = 0,
            .first_other = first_other(),
            .end_of_others = end_of_others()};
  }

  TESSERA_INLINE int first_of_group() const { return first + warpgroup_in_block() * kGroupRows; }
  TESSERA_INLINE bool has_row(int r) const { return first + strip_row(r) < rows; }

  // Whether some of the warpgroup's scores with `count` others are to be hidden: those beyond the
  // last key, or by the causal mask. Queries beyond the last have gradients of zero, and do no
  // harm.
  TESSERA_INLINE bool has_edge(int other, int count) const {
    const int shift = first_of_group() - other;
    if (kOwnsKeys) return is_causal && shift + kGroupRows > 1;
    return (is_causal && shift < count - 1) || other + count > others;
  }

  template <int kOthers>
  TESSERA_INLINE void hide_edges(Strip<kOthers>& scores, int other) const {
#pragma unroll
    for (int r = 0; r < 2; ++r) {
      const int diagonal = first + strip_row(r);
      const int edge = kOwnsKeys ? diagonal : is_causal ? min(diagonal + 1, others) : others;
      const int place = edge - other - strip_column(0);
      scores.for_each_column([&](int j) {
        if (kOwnsKeys ? j < place : j >= place) scores(r, j) = kHiddenScore;
      });
    }
  }

  // Writes the thread's rows of a result, each times its factor. Returns whether they are finite.
  template <typename T, int kWidth>
  TESSERA_INLINE bool write(const Batch& batch, Operand result, std::int64_t width,
                            const Strip<kWidth>& sums, const float (&factors)[2]) const {
    const StridedMatrix& matrix = batch[result];
    const std::int64_t corner = batch.offset(result, head);
    bool is_finite = true;
#pragma unroll
    for (int r = 0; r < 2; ++r) {
      const std::int64_t offset = corner + (first + strip_row(r)) * matrix.row_stride;
      const int end = has_row(r) ? static_cast<int>(width) : 0;
      float zero = 0;
      const auto at = [&](int j) {
        const float x = sums(r, j) * factors[r];
        zero = ::fma(x, 0.0F, zero);
        return x;
      };
      if (matrix.dtype == DType::kFloat32) {
        float* const row = static_cast<float*>(matrix.data) + offset + strip_column(0);
#pragma unroll
        for (int j = 0; j < kWidth; j += 8) {
          if (j < end) store_pack(row + j, Pack<float, 2>{at(j), at(j + 1)});
        }
      } else {
        T* const row = static_cast<T*>(matrix.data) + offset + 8 * place_in_row();
#pragma unroll
        for (int j = 0; j < kWidth; j += 8 * kLanesPerRow) {
          Words pairs;
#pragma unroll
          for (int i = 0; i < 4; ++i) pairs[i] = round_pair<T>(at(j + 8 * i), at(j + 8 * i + 1));
          transpose_in_row(pairs);
          if (j + 8 * place_in_row() < end) store_pack(reinterpret_cast<unsigned*>(row + j), pairs);
        }
      }
      is_finite = is_finite && (zero == 0 || !has_row(r));
    }
    return is_finite;
  }

  // `doubts` has one for each warpgroup's rows of each head.
  TESSERA_INLINE void report(Doubt* doubts, bool is_right) const {
    const bool is_in_doubt = any_in_warp(!is_right);
    const int top = first_of_group();
    if (top >= rows || lane_in_warp() != 0) return;
    doubts[Doubt::index(head, top, rows)].of_warps[threadIdx.x / kWarpSize % 4] =
        is_in_doubt ? 1 : 0;
  }

  int head;
  int first;
  int rows;
  int others;
  bool is_causal;

 private:
  // Word i of lane t changes places with word t of lane i, among the four lanes of a row.
  TESSERA_INLINE static void transpose_in_row(Words& words) {
#pragma unroll
    for (int bit = 1; bit <= 2; bit *= 2) {
      const bool is_upper = (place_in_row() & bit) != 0;
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        if ((i & bit) != 0) continue;
        const unsigned received = shuffle_xor(is_upper ? words[i] : words[i | bit], bit);
        words[i] = is_upper ? received : words[i];
        words[i | bit] = is_upper ? words[i | bit] : received;
      }
    }
  }
};

// The mask and the dropout of a call that is not plain, for kGroupRows others at a time.
template <typename T, bool kOwnsKeys>
class Extras {
 public:
  TESSERA_INLINE Extras(const Batch& batch, const Multipliers& multipliers,
                        const OwnTile<kOwnsKeys>& own)
      : batch_(batch),
        own_(own),
        pairing_(batch, own.task()),
        inverse_scale_(multipliers.inverse_scale) {}

  // Sets `dots` to what the dot products are then added to, which takes no further registers.
  TESSERA_INLINE void start_with_mask(Strip<kGroupRows>& dots, int other) const {
    if (has_shared_mask() && kOwnsKeys) {
      const int key = anew(own_.first) + strip_row(0);
      const float terms[] = {term_of_key(key), term_of_key(key + 8)};
      dots.for_each([&](int r, int j) { dots(r, j) = terms[r]; });
    } else if (has_shared_mask()) {
      const int key = other + 2 * lane_in_warp();
      const float terms[] = {term_of_key(key), term_of_key(key + 1)};
      dots.for_each_column(
          [&](int j) { dots(0, j) = dots(1, j) = shuffle(terms[j % 2], strip_column(j) / 2); });
    } else if (pairing_.has_mask()) {
      dots = {};
      pairing_.add_mask(dots, span_from(other));
      dots.for_each([&](int r, int j) { dots(r, j) *= inverse_scale_; });
    } else {
      dots = {};
      if (own_.has_edge(other, kGroupRows)) own_.hide_edges(dots, other);
    }
  }

  TESSERA_INLINE bool has_dropout() const { return pairing_.has_dropout(); }
  TESSERA_INLINE Drops flip_coins(int other) const { return pairing_.flip_coins(span_from(other)); }

 private:
  TESSERA_INLINE bool has_shared_mask() const {
    return pairing_.has_mask() && batch_[attention::kMask].row_stride == 0;
  }
  TESSERA_INLINE float term_of_key(int key) const {
    return pairing_.term_of_key(key) * inverse_scale_;
  }
  TESSERA_INLINE Span span_from(int other) const {
    return {other, min(own_.others - other, kGroupRows)};
  }

  const Batch& batch_;
  const OwnTile<kOwnsKeys>& own_;
  Pairing<T, kGroupRows, kOwnsKeys> pairing_;
  float inverse_scale_;
};

// What a kernel is compiled for. A plain call has neither a mask nor dropout.
template <typename T, int kColumns, bool kLacksExtras>
struct Variant {
  using Element = T;
  static constexpr int kWidth = kColumns;
  static constexpr bool kIsPlain = kLacksExtras;
};

// Calls visit(variant), if the build has code for sm_90.
template <typename Visit>
void visit_variant([[maybe_unused]] const Problem& problem, [[maybe_unused]] const Visit& visit) {
#ifndef TESSERA_WITHOUT_SM_90
  visit_mma_shape(problem, [&]<typename T, int kWidth>(T, std::integral_constant<int, kWidth>) {
    if constexpr (kIs16BitFloat<T>) {
      const bool is_plain = !problem.first.has(attention::kMask) && problem.dropout_p == 0;
      is_plain ? visit(Variant<T, kWidth, true>()) : visit(Variant<T, kWidth, false>());
    }
  });
#endif
}

}  // namespace tessera::internal::cuda
