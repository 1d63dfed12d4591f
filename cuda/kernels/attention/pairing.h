// What both passes on tensor cores do to get a strip of scores: the product, masks and dropout.

#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

#include "tessera/cuda/kernels/attention/outliers.h"

namespace tessera::internal::cuda {

inline constexpr float kHiddenScore = -std::numeric_limits<float>::infinity();

// The coins of a thread's elements of a strip.
struct Drops {
  TESSERA_INLINE static int bit(int r, int j) { return j % 32 + j / 32 * 4 + 2 * r; }

  template <int kOthers>
  TESSERA_INLINE void apply(Strip<kOthers>& strip) const {
    strip.for_each([&](int r, int j) {
      if ((heads & 1U << bit(r, j)) != 0) strip(r, j) = 0;
    });
  }

  unsigned heads = 0;
};

// A block's own queries or keys, as they meet the others, kOthers at a time.
template <typename T, int kOthers, bool kOwnsKeys>
class Pairing {
 public:
  using Scores = Strip<kOthers>;

  TESSERA_INLINE Pairing(const Batch& batch, const Task& task)
      : batch_(batch),
        own_{static_cast<int>(task.own.first), task.own.count},
        first_(static_cast<int>(task.first_other)),
        end_(static_cast<int>(task.end_of_others)),
        mask_offset_(has_mask() ? batch.offset(attention::kMask, task.head) : 0),
        first_weight_(has_dropout() ? batch.first_weight(task.head) : 0) {}

  TESSERA_INLINE Span own() const { return own_; }
  TESSERA_INLINE bool warp_has_rows() const { return any_in_warp(strip_top() < own_.count); }

  // The count of these is not positive after the last.
  TESSERA_INLINE Span first_others() const { return others_from(anew(first_)); }
  TESSERA_INLINE Span after(Span others) const { return others_from(others.first + kOthers); }

  TESSERA_INLINE bool has_dropout() const { return batch_.problem.dropout_p > 0; }

  // Returns false if the mask hides the warp's whole strip. What is beyond `others` is hidden.
  template <int kWidth>
  TESSERA_INLINE bool score(Scores& scores, Panel<T, kWidth> own, Panel<T, kWidth> passing,
                            Span others, float scale) const {
    scores = dot_products<kOthers, kOwnsKeys>(own, passing);
    scores.for_each([&](int r, int j) { scores(r, j) *= scale; });
    // Always, since a product that overflows to -inf before it is scaled leaves no other trace.
    repair_dots(scores, own, passing, kOwnsKeys ? 1 : scale, kOwnsKeys ? scale : 1);
    if (!has_mask()) {
      hide_edges(scores, others);
      return true;
    }
    return any_in_warp(add_mask(scores, others));
  }

  TESSERA_INLINE bool has_mask() const { return batch_[attention::kMask].data != nullptr; }

  // Returns whether the thread has a score that is not hidden. Rows beyond the last repeat it.
  TESSERA_INLINE bool add_mask(Scores& scores, Span others) const {
    const DType dtype = batch_[attention::kMask].dtype;
    return dtype == DType::kBool ? add_mask_of<std::uint8_t>(scores, others)
           : std::is_same_v<T, float> || dtype == DType::kFloat32
               ? add_mask_of<float>(scores, others)
               : add_mask_of<T>(scores, others);
  }

  // What a mask that all queries share adds to the scores of a key.
  TESSERA_INLINE float term_of_key(int key) const {
    if (key >= batch_.problem.keys) return kHiddenScore;
    const StridedMatrix& mask = batch_[attention::kMask];
    const auto at = [&]<typename M>(M) {
      return static_cast<const M*>(mask.data)[mask_offset_ + key];
    };
    if (mask.dtype == DType::kBool) return at(std::uint8_t{}) != 0 ? 0 : kHiddenScore;
    return mask.dtype == DType::kFloat32 ? at(float{}) : cast<float>(at(T{}));
  }

  // Each lane flips the coins of one query, and passes them to the lanes that have its weights.
  TESSERA_INLINE Drops flip_coins(Span others) const {
    Drops drops;
    if (!has_dropout()) return drops;
    const int top = anew(own_.first) + strip_top();
    const int lane = lane_in_warp();
    if constexpr (kOwnsKeys) {
#pragma unroll
      for (int first = 0; first < kOthers; first += kWarpSize) {
        const unsigned word = flip(others.first + first + lane, top, kStripRows);
        Strip<kWarpSize>::for_each_column([&](int j) {
          const unsigned keys = shuffle(word, strip_column(j)) >> (lane / kLanesPerRow);
          drops.heads |= ((keys & 1) | (keys >> 8 & 1) << 2) << Drops::bit(0, first + j);
        });
      }
    } else {
      constexpr int kHalf = kOthers / 2;
      constexpr unsigned kPairs = 0x03030303U >> (kCoinsPerWord - kHalf);
      const unsigned word =
          flip(top + lane % kStripRows, others.first + lane / kStripRows * kHalf, kHalf);
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const unsigned keys = shuffle(word, lane / kLanesPerRow + 8 * i) >> strip_column(0);
        drops.heads |= (keys & kPairs) << Drops::bit(i % 2, i / 2 * kHalf);
      }
    }
    return drops;
  }

 private:
  TESSERA_INLINE Span others_from(int first) const { return {first, min(end_ - first, kOthers)}; }

  TESSERA_INLINE unsigned flip(int query, int key, int count) const {
    const Problem& problem = batch_.problem;
    return flip_word(problem.dropout_start, problem.dropout_p,
                     first_weight_ + query * problem.keys + key, count);
  }

  // Beyond the last of the others, and what is causally hidden.
  TESSERA_INLINE void hide_edges(Scores& scores, Span others) const {
    // Row i meets the diagonal in column i + shift.
    const int shift = own_.first - others.first;
    const bool crosses =
        batch_.problem.is_causal && (kOwnsKeys ? shift + kMmaRows > 1 : shift < kOthers - 1);
    if (!crosses && others.count == kOthers) return;
#pragma unroll
    for (int r = 0; r < 2; ++r) {
      const int diagonal = strip_row(r) + shift;
      const int begin = (kOwnsKeys && crosses ? diagonal : 0) - strip_column(0);
      const int end = (!kOwnsKeys && crosses ? min(diagonal + 1, others.count) : others.count) -
                      strip_column(0);
      scores.for_each_column([&](int j) {
        if ((kOwnsKeys && j < begin) || j >= end) scores(r, j) = kHiddenScore;
      });
    }
  }

  template <typename M>
  TESSERA_INLINE bool add_mask_of(Scores& scores, Span others) const {
    const StridedMatrix& mask = batch_[attention::kMask];
    const std::int64_t own_stride = kOwnsKeys ? 1 : mask.row_stride;
    const std::int64_t other_stride = kOwnsKeys ? mask.row_stride : 1;
    const int end = others.count - strip_column(0);
    bool sees = false;
#pragma unroll
    for (int r = 0; r < 2; ++r) {
      const M* from = static_cast<const M*>(mask.data) + mask_offset_ +
                      (anew(own_.first) + min(strip_row(r), own_.count - 1)) * own_stride +
                      (others.first + strip_column(0)) * other_stride;
      scores.for_each_column([&](int j) {
        const M element = j < end ? *from : M{};
        from += (j % 2 == 0 ? 1 : 7) * other_stride;
        bool is_seen = false;
        if constexpr (std::is_same_v<M, std::uint8_t>) {
          is_seen = element != 0;
        } else {
          is_seen = j < end && cast<float>(element) != kHiddenScore;
          scores(r, j) += cast<float>(element);
        }
        if (!is_seen) scores(r, j) = kHiddenScore;
        sees |= is_seen;
      });
    }
    return sees;
  }

  const Batch& batch_;
  Span own_;
  int first_;
  int end_;
  std::int64_t mask_offset_;
  std::int64_t first_weight_;
};

}  // namespace tessera::internal::cuda
