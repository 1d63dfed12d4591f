// samples[channel, point] = the weighted sum over the point's window.
//
// image_reader.h cuts the points into blocks and locates them. A block is then summed a vector of
// points at a time in each plane, or a vector of channels at a time for each point.

#include "tessera/ops/warp/grid_sample_cpu.h"

#include <cstdint>

#include "tessera/core/internal/isa.h"
#include "tessera/core/math/vec.h"
#include "tessera/ops/warp/image_reader.h"
#include "tessera/ops/warp/interleave.h"
#include "tessera/ops/warp/patches.h"
#include "tessera/ops/warp/window_sum.h"
#include "tessera/ops/warp/window_table.h"

namespace tessera::internal::warp {
namespace {

using math::Vec;

// Computes again those of the points [begin, end) of one channel that came out infinite or NaN.
template <typename T>
[[gnu::noinline]] void repair(const Reading<T>& reading, std::int64_t channel, std::int64_t begin,
                              std::int64_t end, T* samples) {
  T* const row = samples + channel * reading.sampling.points;
  for (std::int64_t i = begin; i < end; ++i) {
    if (!__builtin_isfinite(row[i])) row[i] = static_cast<T>(reading.careful_sum(channel, i, -1));
  }
}

template <int kAxes, int kTaps, bool kAdjacent, typename T>
void sample_across_points(const Reading<T>& reading, T* samples) {
  using V = Vec<T>;
  const PlaneWindows<T, kAxes, kTaps, kAdjacent> windows(reading);
  const TapSteps steps = reading.locator.steps();
  const std::int64_t count = reading.count;
  for (std::int64_t channel = 0; channel < reading.sampling.channels; ++channel) {
    const T* const plane = reading.data + channel * reading.channel_stride;
    T* const row = samples + channel * reading.sampling.points;
    const Lookahead<T> ahead = reading.after(channel);
    T* const next_row =
        channel + 1 < reading.sampling.channels ? row + reading.sampling.points : samples + count;
    FiniteCheck<V> finite;
    for (std::int64_t i = 0; i < count; i += V::kLanes) {
      __builtin_prefetch(next_row + i, 1, 2);
      prefetch_window<kAxes, kTaps>(ahead.plane + ahead.offsets[i], steps);
      const V sum = windows.sum(plane, i).value;
      finite.show(sum);
      if (i + V::kLanes <= count) {
        sum.store(row + i);
      } else {
        sum.store(row + i, count - i);
      }
    }
    if (!finite.passed()) repair(reading, channel, 0, count, samples);
  }
}

template <int kAxes, int kTaps, int kWidth, typename T>
void sample_across_channels(const Reading<T>& reading, T* samples) {
  using V = Vec<T, kWidth>;
  const WindowTable<T>& table = reading.table;
  const TapSteps steps = reading.locator.steps();
  const std::int64_t channels = reading.sampling.channels;
  const std::int64_t points = reading.sampling.points;
  const std::int64_t last = reading.count - 1;
  alignas(kCacheLineBytes) T tile[kTilePoints][kWidth];
  for (std::int64_t begin = 0; begin < reading.count; begin += kTilePoints) {
    const std::int64_t end = least(begin + kTilePoints, reading.count);
    for (std::int64_t next = 0; next < channels; next += kWidth) {
      const std::int64_t first = reading.group_start(next, kWidth);
      const T* const group = reading.data + first;
      FiniteCheck<V> finite;
      for (std::int64_t i = begin; i < end; ++i) {
        prefetch_window<kAxes, kTaps>(group + table.offsets[least(i + kPrefetchPoints, last)],
                                      steps);
        const AcrossChannels<T, kTaps, kWidth> window = {table, steps, i};
        const V sum = window_sum<kAxes>(window, group + table.offsets[i]).value;
        finite.show(sum);
        sum.store(tile[i - begin]);
      }
      deinterleave<kWidth, T>(tile[0], end - begin,
                              {samples + first * points + begin, channels - first, points});
      if (finite.passed()) continue;
      for (std::int64_t channel = first; channel < least(first + kWidth, channels); ++channel) {
        repair(reading, channel, begin, end, samples);
      }
    }
  }
}

template <typename T>
void sample_block(const Reading<T>& reading, const void* context) {
  const Sampling& sampling = reading.sampling;
  T* const samples = static_cast<T*>(*static_cast<void* const*>(context)) +
                     reading.image * sampling.channels * sampling.points + reading.first;
  with_window(sampling, [&]<int kAxes, int kTaps> {
    switch (reading.access) {
      case Access::kAdjacentTaps:
        return sample_across_points<kAxes, kTaps, true>(reading, samples);
      case Access::kStridedTaps:  // a single tap needs no second version
        return sample_across_points<kAxes, kTaps, kTaps == 1>(reading, samples);
      case Access::kNarrowPixels:
        return sample_across_channels<kAxes, kTaps, kNarrowPixel<T>>(reading, samples);
      case Access::kWidePixels:
        return sample_across_channels<kAxes, kTaps, kWidePixel<T>>(reading, samples);
    }
  });
}

}  // namespace

template <typename Isa>
void grid_sample_cpu(Isa, const Sampling& sampling, const ImageArray& input, void* samples) {
  if (sampling.dtype == DType::kFloat32) {
    for_each_reading<float>(sampling, input, Purpose::kSample, sample_block<float>, &samples);
  } else {
    for_each_reading<double>(sampling, input, Purpose::kSample, sample_block<double>, &samples);
  }
}

template void grid_sample_cpu(ThisIsa, const Sampling&, const ImageArray&, void*);

}  // namespace tessera::internal::warp
