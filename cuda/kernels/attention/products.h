// The two products of attention on tensor cores, with the accuracy of float32.
//
// Tensor cores multiply numbers of 11 or 8 bits exactly, so a float32 is split into parts of that
// size: two of TF32 or float16, or three of bfloat16. They also truncate after every instruction,
// which would make a long sum shrink. So the small parts come first, and after a few instructions
// an ordinary addition takes the sum over.

#pragma once

#include <algorithm>
#include <type_traits>

#include "tessera/cuda/kernels/attention/panel.h"

namespace tessera::internal::cuda {

// What is not below this cannot be split, and gives NaN.
inline constexpr float kSplitLimit = 0x1p114F;

struct Tf32Parts {
  Tf32Parts() = default;

  // Veltkamp's split, which rounds `high` to 11 bits. `low` has 12, and tensor cores drop the last.
  TESSERA_INLINE explicit Tf32Parts(const Sums& x) {
    constexpr float kShift = 0x1p13F;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const float rounded = ::fma(x[i], -kShift, x[i] * (kShift + 1));
      high[i] = word_of(rounded);
      low[i] = word_of(x[i] - rounded);
    }
  }

  TESSERA_INLINE explicit Tf32Parts(const Words& x) : Tf32Parts(floats_of(x)) {}

  Words high;
  Words low;
};

// The blocks of a strip that are computed together, since an instruction must wait for the last one
// on the same sums.
inline constexpr int kChains = 4;

// Adds a @ b, at a depth of 16. The mirrored order gives the bits of the transposed product.
template <bool kIsMirrored = false>
TESSERA_INLINE void add_products(Sums* sums, const Tf32Parts (&a)[2],
                                 const Sums (&right)[kChains]) {
  const Tf32Parts b[] = {Tf32Parts(right[0]), Tf32Parts(right[1]), Tf32Parts(right[2]),
                         Tf32Parts(right[3])};
  Sums more[kChains] = {};
#pragma unroll
  for (int step = 0; step < 6; ++step) {
    const int half = step % 2;
    const bool a_is_low = step / 2 == (kIsMirrored ? 1 : 0);
    const bool b_is_low = step / 2 == (kIsMirrored ? 0 : 1);
#pragma unroll
    for (int n = 0; n < kChains; ++n) {
      mma<float>(more[n], a_is_low ? a[half].low : a[half].high, b_is_low ? b[n].low : b[n].high,
                 half);
    }
  }
#pragma unroll
  for (int i = 0; i < 4 * kChains; ++i) sums[i / 4][i % 4] += more[i / 4][i % 4];
}

// own @ others^T, for the warp's own rows. Blocks that own keys get the bits of those that own
// queries.
template <int kOthers, bool kOwnsKeys, typename T, int kWidth>
TESSERA_INLINE Strip<kOthers> dot_products(Panel<T, kWidth> own, Panel<T, kWidth> others) {
  constexpr int kLanes = kPackLanes<T>;
  const auto left = [&](int column) {
    return load_matrices(
        [&](int i) { return own.at(strip_top() + i % 16, column + i / 16 * kLanes); });
  };
  const auto right = [&](int block, int column) {
    return load_matrices(
        [&](int i) { return others.at(8 * block + i % 8, column + i / 8 * kLanes); });
  };
  Strip<kOthers> dots = {};
  if constexpr (std::is_same_v<T, float>) {
#pragma unroll 1
    for (int e = 0; e < own.width; e += 4 * kLanes) {
      const Tf32Parts a[] = {Tf32Parts(left(e)), Tf32Parts(left(e + 2 * kLanes))};
#pragma unroll
      for (int n = 0; n < kOthers / 8; n += kChains) {
        add_products<kOwnsKeys>(&dots.blocks[n], a,
                                {floats_of(right(n, e)), floats_of(right(n + 1, e)),
                                 floats_of(right(n + 2, e)), floats_of(right(n + 3, e))});
      }
    }
  } else {
#pragma unroll
    for (int e = 0; e < kWidth; e += 4 * kLanes) {
      if (!own.has(e)) break;
      const Words a[] = {left(e), left(e + 2 * kLanes)};
#pragma unroll
      for (int n = 0; n < kOthers / 8; ++n) {
        const Words b = right(n, e);
        mma<T>(dots.blocks[n], a[0], b, 0);
        mma<T>(dots.blocks[n], a[1], b, 1);
      }
    }
  }
  return dots;
}

// The column of the values that column j of a thread's weighted sums comes from. In float32 a lane
// reads packs, whose elements go to four blocks of the strip.
template <typename T>
TESSERA_INLINE int sum_column(int j) {
  if constexpr (std::is_same_v<T, float>) {
    return j / kBandColumns * kBandColumns + 8 * place_in_row() + j % 2 * 4 + j / 8 % 4;
  } else {
    return strip_column(j);
  }
}

// Adds weights @ values, which are zero beyond `height`. The tests for the ends also keep the
// compiler from starting more loads than it has registers for.
template <bool kAreScaled, int kOthers, int kWidth>
TESSERA_INLINE void add_weighted(Strip<kWidth>& sums, const Strip<kOthers>& weights,
                                 Panel<float, kWidth> values, int height) {
  // The terms of a sum may come in any order, so each lane keeps the weights that it has.
  const auto left = [&](int j) {
    return Tf32Parts(Sums{weights(0, j), weights(1, j), weights(0, j + 1), weights(1, j + 1)});
  };
#pragma unroll
  for (int j = 0; j < kOthers; j += 16) {
    if (j > 0 && j >= height) break;
    const Tf32Parts a[] = {left(j), left(j + 8)};
#pragma unroll
    for (int first = 0; first < kWidth; first += kBandColumns) {
      if (!values.has(first)) break;
      const auto right = [&](int more) {
        const int column = first + lane_in_warp() / kLanesPerRow * 4;
        return load_pack<4>(values.at(strip_column(j + more), column));
      };
      const Sums b[] = {right(0), right(1), right(8), right(9)};
      const auto block = [&](int n) { return Sums{b[0][n], b[1][n], b[2][n], b[3][n]}; };
      add_products(&sums.blocks[first / 8], a, {block(0), block(1), block(2), block(3)});
    }
  }
}

// Powers of two that bring the largest weight of each row just below kFloat16Unit, and back.
struct RowScales {
  RowScales() = default;

  template <int kOthers>
  TESSERA_INLINE explicit RowScales(const Strip<kOthers>& weights) {
    constexpr int kMantissaBits = 23;
    constexpr unsigned kOne = 127;  // as an exponent
    constexpr unsigned kTop = 14;
#pragma unroll
    for (int r = 0; r < 2; ++r) {
      float largest = 0;
      weights.for_each_column([&](int j) { largest = ::fmax(largest, ::fabs(weights(r, j))); });
      const unsigned exponent = max(word_of(largest_in_row(largest)) >> kMantissaBits, kTop + 1);
      up[r] = __uint_as_float((2 * kOne + kTop - exponent) << kMantissaBits);
      down[r] = __uint_as_float((exponent - kTop) << kMantissaBits);
    }
  }

  float up[2] = {1, 1};
  float down[2] = {1, 1};
};

// Weights as sums of 16-bit numbers, the largest first, in fragments with a depth of 16.
template <typename T, int kOthers, int kParts = std::is_same_v<T, Float16> ? 2 : 3>
struct NarrowParts {
  static constexpr int kSteps = kOthers / 16;

  TESSERA_INLINE NarrowParts(const Strip<kOthers>& weights, const float (&factors)[2]) {
#pragma unroll
    for (int i = 0; i < 4 * kSteps; ++i) {
      const int r = i % 2;
      float first = weights(r, i / 2 * 8) * factors[r];
      float second = weights(r, i / 2 * 8 + 1) * factors[r];
#pragma unroll
      for (int part = 0; part < kParts; ++part) {
        const unsigned pair = round_pair<T>(first, second);
        words[part][i / 4][i % 4] = pair;
        first -= widen_half<T>(pair, 0);
        second -= widen_half<T>(pair, 1);
      }
    }
  }

  // Two blocks of the product, one for each half of `b`.
  TESSERA_INLINE Strip<16> times(const Words (&b)[kSteps]) const {
    Strip<16> sums = {};
#pragma unroll
    for (int part = kParts - 1; part >= 0; --part) {
#pragma unroll
      for (int i = 0; i < 2 * kSteps; ++i) {
        mma<T>(sums.blocks[i % 2], words[part][i / 2], b[i / 2], i % 2);
      }
    }
    return sums;
  }

  Words words[kParts][kSteps];
};

// The same for 16-bit values. `kAreScaled` promises float16 that the weights that matter are near
// kFloat16Unit.
template <bool kAreScaled, int kOthers, int kWidth, typename T>
  requires kIs16BitFloat<T>
TESSERA_INLINE void add_weighted(Strip<kWidth>& sums, const Strip<kOthers>& weights,
                                 Panel<T, kWidth> values, int /*height*/) {
  RowScales scales;
  if constexpr (std::is_same_v<T, Float16> && !kAreScaled) scales = RowScales(weights);
  const NarrowParts<T, kOthers> a(weights, scales.up);
#pragma unroll
  for (int first = 0; first < kWidth; first += 16) {
    if (!values.has(first)) break;
    Words b[kOthers / 16];
#pragma unroll
    for (int step = 0; step < kOthers / 16; ++step) {
      b[step] = load_matrices<true>(
          [&](int i) { return values.at(16 * step + i % 16, first + i / 16 * 8); });
    }
    const Strip<16> more = a.times(b);
    more.for_each([&](int r, int j) {
      sums(r, first + j) = ::fma(more(r, j), scales.down[r], sums(r, first + j));
    });
  }
}

// Writes weighted sums, each row times its factor. They pass through the start of shared memory,
// which the block must be done with.
template <typename T, int kWidth>
TESSERA_INLINE void store_sums(const Strip<kWidth>& sums, const float (&factors)[2],
                               const Destination& to) {
  const Panel<float, kWidth> panel = {0, to.width};
  sums.for_each(
      [&](int r, int j) { *panel.at(strip_row(r), sum_column<T>(j)) = sums(r, j) * factors[r]; });
  drain<T>(panel, to);
}

}  // namespace tessera::internal::cuda
