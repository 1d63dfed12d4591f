// What the kernels that read images share: choosing how to read, and handing out blocks of located
// points to the threads. For `cpu_srcs` only.

#pragma once

#include <cstdint>

#include "tessera/ops/warp/grid_sample_cpu.h"
#include "tessera/ops/warp/interleave.h"
#include "tessera/ops/warp/window_table.h"

namespace tessera::internal::warp {
inline namespace TESSERA_ISA {

enum class Access : std::uint8_t {
  kAdjacentTaps,  // vectors run across points, and one load fetches a point's taps along x
  kStridedTaps,   // the same, with a load per tap
  kNarrowPixels,  // vectors run across channels
  kWidePixels,
};

// The plane and the windows that are read next, to be prefetched. A tilted grid enters a new row
// every few points, which the processor cannot foresee.
template <typename T>
struct Lookahead {
  const T* plane;
  const std::int64_t* offsets;
};

// A block of points, ready to be read from its image.
template <typename T>
struct Reading : Block {
  // Reads `width` channels that include `channel`, and as many as possible after it: returns the
  // first of them.
  TESSERA_INLINE std::int64_t group_start(std::int64_t channel, int width) const {
    return least(channel, readable_channels - width);
  }

  // What follows `channel` when planes are read one by one.
  TESSERA_INLINE Lookahead<T> after(std::int64_t channel) const {
    if (channel + 1 == sampling.channels) return {data, next_offsets};
    return {data + (channel + 1) * channel_stride, table.offsets};
  }

  // One channel of one point, by the slow way of for_each_weighted_tap.
  TESSERA_INLINE double careful_sum(std::int64_t channel, std::int64_t point,
                                    int slope_axis) const {
    double sum = 0;
    for_each_weighted_tap(sampling, table, locator.steps(), point, slope_axis,
                          [&](std::int64_t offset, double weight) {
                            sum += weight * data[channel * channel_stride + offset];
                          });
    return sum;
  }

  const Sampling& sampling;
  const Locator<T>& locator;
  const WindowTable<T>& table;
  const std::int64_t* next_offsets;  // those of a following block as long as this, or its own
  Access access;
  const T* data;
  std::int64_t channel_stride;
  std::int64_t readable_channels;  // a staged image has zeros after the real ones
};

// Across channels, a block is done this many points at a time, so that the pixels around them stay
// in the first-level cache from one group of channels to the next.
inline constexpr std::int64_t kTilePoints = 64;

template <typename T>
using ReadFunction = void (*)(const Reading<T>& reading, const void* context);

// Calls `read` for every block of every image, on all threads.
template <typename T>
void for_each_reading(const Sampling& sampling, const ImageArray& input, Purpose purpose,
                      ReadFunction<T> read, const void* context);

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::warp
