// Weighted sums over windows, one axis after the other, for vectors that run across points or
// across channels. For `cpu_srcs` only.

#pragma once

#include <cstdint>

#include "tessera/core/math/vec.h"
#include "tessera/core/math/vec_shuffle.h"
#include "tessera/ops/warp/window_table.h"

namespace tessera::internal::warp {
inline namespace TESSERA_ISA {

#ifdef __AVX512F__
// `load_runs` for 4 or 8 runs. A masked load puts each in its place, which spares the one port that
// shuffles vectors this wide.
template <int kCount, int kWays, typename T>
TESSERA_INLINE __m512d merge_runs(const T* plane, const std::int64_t* offsets) {
  __m512d runs = {};
#pragma GCC unroll 8
  for (int i = 0; i < kCount; ++i) {
    if constexpr (kCount == 4) {
      __m128d run;
      __builtin_memcpy(&run, plane + offsets[i * kWays], sizeof(run));
      runs = _mm512_mask_broadcast_f64x2(runs, i == 0 ? 0xff : 3 << 2 * i, run);
    } else {
      double run = 0;
      __builtin_memcpy(&run, plane + offsets[i / 2 * 2 * kWays + i % 2], sizeof(run));
      runs = _mm512_mask_broadcastsd_pd(runs, i == 0 ? 0xff : 1 << i, __m128d{run, 0});
    }
  }
  return runs;
}
#endif

// `kRun` adjacent elements at each of `kCount` offsets, in one vector. Runs are dealt out 16 bytes
// at a time to `kWays` such vectors, of which this is the first.
template <int kRun, int kCount, int kWays, typename T>
TESSERA_INLINE math::Vec<T, kRun * kCount> load_runs(const T* plane, const std::int64_t* offsets) {
  using V = math::Vec<T, kRun * kCount>;
  if constexpr (kCount == 1) {
    return V::load(plane + offsets[0]);
#ifdef __AVX512F__
  } else if constexpr (sizeof(V) == 64 && kRun > 1) {
    return V(typename V::Raw(merge_runs<kCount, kWays>(plane, offsets)));
#endif
  } else if constexpr (sizeof(V) > 16) {
    return concatenate(load_runs<kRun, kCount / 2, kWays>(plane, offsets),
                       load_runs<kRun, kCount / 2, kWays>(plane, offsets + kCount / 2 * kWays));
  } else if constexpr (kCount == 2) {
    double halves[2];
    __builtin_memcpy(&halves[0], plane + offsets[0], sizeof(double));
    __builtin_memcpy(&halves[1], plane + offsets[1], sizeof(double));
    return V(typename V::Raw(math::RawVector<double, 2>{halves[0], halves[1]}));
  } else {
    return V(typename V::Raw{plane[offsets[0]], plane[offsets[1]], plane[offsets[2]],
                             plane[offsets[3]]});
  }
}

// Within each 16 bytes: the even (0) or odd (1) lanes of `a`, then those of `b`. This is one
// instruction on every processor.
template <int kParity, typename V>
TESSERA_INLINE V unzip(V a, V b) {
  return shuffle(a, b, [](int i) {
    constexpr int kChunk = 16 / sizeof(typename V::Element);
    const int lane = i % kChunk * 2 + kParity;
    return i / kChunk * kChunk + lane % kChunk + lane / kChunk * V::kLanes;
  });
}

// Sets `taps[k]` to `plane[offsets[lane] + k]`. One load fetches all of a point's taps, and
// shuffles sort them, which is several times faster than a gather per tap.
template <typename T, int kTaps>
TESSERA_INLINE void load_adjacent_taps(const T* plane, const std::int64_t* offsets,
                                       math::Vec<T>* taps) {
  using V = math::Vec<T>;
  constexpr int kChunk = 16 / sizeof(T);
  constexpr int kCount = V::kLanes / kTaps;
  if constexpr (kTaps > kChunk) {
    load_adjacent_taps<T, kChunk>(plane, offsets, taps);
    load_adjacent_taps<T, kChunk>(plane + kChunk, offsets, taps + kChunk);
  } else if constexpr (kTaps == 2) {
    const V a = load_runs<2, kCount, 2>(plane, offsets);
    const V b = load_runs<2, kCount, 2>(plane, offsets + kChunk / 2);
    taps[0] = unzip<0>(a, b);
    taps[1] = unzip<1>(a, b);
  } else {
    const V a = load_runs<4, kCount, 4>(plane, offsets);
    const V b = load_runs<4, kCount, 4>(plane, offsets + 1);
    const V c = load_runs<4, kCount, 4>(plane, offsets + 2);
    const V d = load_runs<4, kCount, 4>(plane, offsets + 3);
    taps[0] = unzip<0>(unzip<0>(a, b), unzip<0>(c, d));
    taps[1] = unzip<0>(unzip<1>(a, b), unzip<1>(c, d));
    taps[2] = unzip<1>(unzip<0>(a, b), unzip<0>(c, d));
    taps[3] = unzip<1>(unzip<1>(a, b), unzip<1>(c, d));
  }
}

// The windows of a vector of points, in one channel. `kAdjacent` promises that the taps along x
// are consecutive elements.
template <typename T, int kWindowTaps, bool kAdjacent>
struct AcrossPoints {
  using V = math::Vec<T>;
  static constexpr int kTaps = kWindowTaps;

  TESSERA_INLINE V factor(const PerPoint<T>& row) const { return V::load(row + point); }

  TESSERA_INLINE void load_row(const T* plane, V (&taps)[kTaps]) const {
    if constexpr (kAdjacent && kTaps > 1) {
      load_adjacent_taps<T, kTaps>(plane, table.offsets + point, taps);
    } else {
      for (int tap = 0; tap < kTaps; ++tap) {
        taps[tap] = load_runs<1, V::kLanes, 1>(plane + steps.along[0][tap], table.offsets + point);
      }
    }
  }

  const WindowTable<T>& table;
  const TapSteps& steps;
  std::int64_t point;
};

// The window of one point, in `kWidth` adjacent channels. Data pointers include its offset.
template <typename T, int kWindowTaps, int kWidth>
struct AcrossChannels {
  using V = math::Vec<T, kWidth>;
  static constexpr int kTaps = kWindowTaps;

  TESSERA_INLINE V factor(const PerPoint<T>& row) const { return row[point]; }

  TESSERA_INLINE void load_row(const T* pixel, V (&taps)[kTaps]) const {
#pragma GCC unroll 4
    for (int tap = 0; tap < kTaps; ++tap) {
      taps[tap] = V::load(tap == 0 ? pixel : pixel + steps.along[0][tap]);
    }
  }

  const WindowTable<T>& table;
  const TapSteps& steps;
  std::int64_t point;
};

// An interpolated value, and its slopes along the first axes.
template <typename V>
struct Jet {
  V value = 0;
  V slopes[kMaxAxes] = {0, 0, 0};
};

// Interpolates along the first `kAxes` axes of `windows`, which is one of the two kinds above. The
// compiler drops the parts of the result that the caller does not use.
template <int kAxes, typename Windows, typename T>
TESSERA_INLINE Jet<typename Windows::V> window_sum(const Windows& windows, const T* data) {
  using V = typename Windows::V;
  constexpr int kAxis = kAxes - 1;
  constexpr int kTaps = Windows::kTaps;
  V row[kTaps];
  if constexpr (kAxis == 0) windows.load_row(data, row);

  Jet<V> sum;
#pragma GCC unroll 4
  for (int tap = 0; tap < kTaps; ++tap) {
    Jet<V> term;
    if constexpr (kAxis == 0) {
      term.value = row[tap];
    } else {
      term = window_sum<kAxis>(windows, tap == 0 ? data : data + windows.steps.along[kAxis][tap]);
    }
    const V weight = windows.factor(windows.table.weights[kAxis * kTaps + tap]);
    const V slope = windows.factor(windows.table.slopes[kAxis * kTaps + tap]);
    sum.value = fma(weight, term.value, sum.value);
    sum.slopes[kAxis] = fma(slope, term.value, sum.slopes[kAxis]);
#pragma GCC unroll 2
    for (int axis = 0; axis < kAxis; ++axis) {
      sum.slopes[axis] = fma(weight, term.slopes[axis], sum.slopes[axis]);
    }
  }
  return sum;
}

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::warp
