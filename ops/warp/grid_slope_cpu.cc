// slopes[point, axis] = the sum over channels of values[channel, point] times the slope of the
// interpolated channel along that axis.
//
// The work is cut as in grid_sample_cpu.cc. A block's sums over channels stay in the first-level
// cache, one row per axis, until they are scaled and interleaved into the result.

#include <cstdint>

#include "tessera/core/internal/isa.h"
#include "tessera/core/math/vec.h"
#include "tessera/ops/warp/grid_sample_cpu.h"
#include "tessera/ops/warp/image_reader.h"
#include "tessera/ops/warp/interleave.h"
#include "tessera/ops/warp/patches.h"
#include "tessera/ops/warp/window_sum.h"
#include "tessera/ops/warp/window_table.h"

namespace tessera::internal::warp {
namespace {

using math::Vec;

// Channels are summed in runs of this many, and then the runs, which keeps long sums accurate.
constexpr std::int64_t kChannelRun = 256;

struct SlopeArrays {
  PointArray values;
  void* slopes;
};

// The channels [begin, end) of a block, and the rows that their sums are added to.
template <typename T>
struct Run {
  const Reading<T>& reading;
  const PointArray& values;
  std::int64_t begin;
  std::int64_t end;
  PerPoint<T>* sums;
};

template <typename T>
void add_row(const T* from, std::int64_t count, T* to) {
  using V = Vec<T>;
  for (std::int64_t i = 0; i < count; i += V::kLanes) {
    (V::load(to + i) + V::load(from + i)).store(to + i);
  }
}

template <int kAxes, int kTaps, bool kAdjacent, typename T>
void sum_across_points(const Run<T>& run) {
  using V = Vec<T>;
  const Reading<T>& reading = run.reading;
  const PlaneWindows<T, kAxes, kTaps, kAdjacent> windows(reading);
  const TapSteps steps = reading.locator.steps();
  const std::int64_t count = reading.count;
  PerPoint<T>* const sums = run.sums;
  alignas(kCacheLineBytes) PerPoint<T> copied;
  for (std::int64_t channel = run.begin; channel < run.end; ++channel) {
    const T* const plane = reading.data + channel * reading.channel_stride;
    const T* values = start_of<T>(run.values, reading, channel);
    if (run.values.point_stride != 1 || count % V::kLanes != 0) {
      V(0).store(copied + count / V::kLanes * V::kLanes);
      interleave<1, T>({values, 1, 0, run.values.point_stride}, count, copied);
      values = copied;
    }
    const Lookahead<T> ahead = reading.after(channel);
    const T* const next_values = channel + 1 < run.end
                                     ? start_of<T>(run.values, reading, channel + 1)
                                     : start_of<T>(run.values, reading, run.begin) + count;
    for (std::int64_t i = 0; i < count; i += V::kLanes) {
      __builtin_prefetch(next_values + i, 0, 2);
      prefetch_window<kAxes, kTaps>(ahead.plane + ahead.offsets[i], steps);
      const Jet<V> jet = windows.sum(plane, i);
      const V value = V::load(values + i);
#pragma GCC unroll 3
      for (int axis = 0; axis < kAxes; ++axis) {
        fma(value, jet.slopes[axis], V::load(sums[axis] + i)).store(sums[axis] + i);
      }
    }
  }
}

// Adds the sum of the lanes of each pixel in `tile` to `sums`.
template <int kWidth, typename T>
[[gnu::noinline]] void add_lanes(const T (&tile)[kTilePoints][kWidth], std::int64_t count,
                                 T* sums) {
  using V = Vec<T, kWidth>;
  for (std::int64_t i = 0; i < count; i += kWidth) {
    V block[kWidth];
#pragma GCC unroll 16
    for (int row = 0; row < kWidth; ++row) block[row] = V::load(tile[i + row]);
    // Each round halves the rows, and the lanes that belong to a pixel.
#pragma GCC unroll 4
    for (int rows = kWidth / 2; rows > 0; rows /= 2) {
#pragma GCC unroll 8
      for (int row = 0; row < rows; ++row) {
        const V a = block[2 * row];
        const V b = block[2 * row + 1];
        block[row] = even_lanes(a, b) + odd_lanes(a, b);
      }
    }
    (V::load(sums + i) + block[0]).store(sums + i);
  }
}

template <int kAxes, int kTaps, int kWidth, typename T>
void sum_across_channels(const Run<T>& run) {
  using V = Vec<T, kWidth>;
  const Reading<T>& reading = run.reading;
  const WindowTable<T>& table = reading.table;
  const TapSteps steps = reading.locator.steps();
  const std::int64_t last = reading.count - 1;
  for (std::int64_t begin = 0; begin < reading.count; begin += kTilePoints) {
    const std::int64_t count = least(kTilePoints, reading.count - begin);
    alignas(kCacheLineBytes) T values[kTilePoints][kWidth];
    alignas(kCacheLineBytes) T tiles[kAxes][kTilePoints][kWidth] = {};
    for (std::int64_t next = run.begin; next < run.end; next += kWidth) {
      const std::int64_t first = reading.group_start(next, kWidth);
      const T* const group = reading.data + first;
      const auto fresh = V::iota() >= next - first;  // the lanes that no earlier group covered
      interleave<kWidth, T>(
          {start_of<T>(run.values, reading, first) + begin * run.values.point_stride,
           run.end - first, run.values.channel_stride, run.values.point_stride},
          count, values[0]);
      for (std::int64_t i = 0; i < count; ++i) {
        prefetch_window<kAxes, kTaps>(
            group + table.offsets[least(begin + i + kPrefetchPoints, last)], steps);
        const AcrossChannels<T, kTaps, kWidth> window = {table, steps, begin + i};
        const Jet<V> jet = window_sum<kAxes>(window, group + table.offsets[begin + i]);
        const V value = select(fresh, V::load(values[i]), 0);
#pragma GCC unroll 3
        for (int axis = 0; axis < kAxes; ++axis) {
          fma(value, jet.slopes[axis], V::load(tiles[axis][i])).store(tiles[axis][i]);
        }
      }
    }
    for (int axis = 0; axis < kAxes; ++axis) add_lanes(tiles[axis], count, run.sums[axis] + begin);
  }
}

// Overwrites `run.sums`.
template <typename T>
void sum_run(const Run<T>& run) {
  const Sampling& sampling = run.reading.sampling;
  for (int axis = 0; axis < sampling.axes; ++axis) {
    __builtin_memset(run.sums[axis], 0, run.reading.count * sizeof(T) + math::kVectorBytes);
  }
  with_window(sampling, [&]<int kAxes, int kTaps> {
    if constexpr (kTaps > 1) {
      switch (run.reading.access) {
        case Access::kAdjacentTaps:
          return sum_across_points<kAxes, kTaps, true>(run);
        case Access::kStridedTaps:
          return sum_across_points<kAxes, kTaps, false>(run);
        case Access::kNarrowPixels:
          return sum_across_channels<kAxes, kTaps, kNarrowPixel<T>>(run);
        case Access::kWidePixels:
          return sum_across_channels<kAxes, kTaps, kWidePixel<T>>(run);
      }
    }
  });
}

// Computes again the slopes along `axis` that came out infinite or NaN.
template <typename T>
[[gnu::noinline]] void repair(const Reading<T>& reading, const PointArray& values, int axis,
                              T* slopes) {
  for (std::int64_t i = 0; i < reading.count; ++i) {
    if (__builtin_isfinite(slopes[i])) continue;
    double sum = 0;
    for (std::int64_t channel = 0; channel < reading.sampling.channels; ++channel) {
      const T value = start_of<T>(values, reading, channel)[i * values.point_stride];
      const double slope = reading.careful_sum(channel, i, axis);
      if (slope != 0) sum += value * slope;
    }
    slopes[i] = static_cast<T>(sum * reading.locator.scale(axis));
  }
}

template <typename T>
void slope_block(const Reading<T>& reading, const void* context) {
  using V = Vec<T>;
  const auto& [values, result] = *static_cast<const SlopeArrays*>(context);
  const Sampling& sampling = reading.sampling;
  const int axes = sampling.axes;

  alignas(kCacheLineBytes) PerPoint<T> sums[kMaxAxes];
  alignas(kCacheLineBytes) PerPoint<T> later[kMaxAxes];
  for (std::int64_t begin = 0; begin < sampling.channels; begin += kChannelRun) {
    const std::int64_t end = least(begin + kChannelRun, sampling.channels);
    sum_run<T>({reading, values, begin, end, begin == 0 ? sums : later});
    if (begin == 0) continue;
    for (int axis = 0; axis < axes; ++axis) add_row(later[axis], reading.count, sums[axis]);
  }

  for (int axis = 0; axis < axes; ++axis) {
    const V scale = reading.locator.scale(axis);
    FiniteCheck<V> finite;
    for (std::int64_t i = 0; i < reading.count; i += V::kLanes) {
      const V slope = V::load(sums[axis] + i) * scale;
      finite.show(slope);
      slope.store(sums[axis] + i);
    }
    if (!finite.passed()) repair(reading, values, axis, sums[axis]);
  }

  T* const slopes =
      static_cast<T*>(result) + (reading.image * sampling.points + reading.first) * axes;
  const auto join = axes == 2 ? interleave<2, T> : interleave<3, T>;
  join({sums[0], axes, kBlockPitch<T>}, reading.count, slopes, axes);
}

}  // namespace

template <typename Isa>
void grid_slope_cpu(Isa, const Sampling& sampling, const PointArray& values,
                    const ImageArray& input, void* slopes) {
  const SlopeArrays arrays = {.values = values, .slopes = slopes};
  if (sampling.dtype == DType::kFloat32) {
    for_each_reading<float>(sampling, input, Purpose::kSlope, slope_block<float>, &arrays);
  } else {
    for_each_reading<double>(sampling, input, Purpose::kSlope, slope_block<double>, &arrays);
  }
}

template void grid_slope_cpu(ThisIsa, const Sampling&, const PointArray&, const ImageArray&, void*);

}  // namespace tessera::internal::warp
