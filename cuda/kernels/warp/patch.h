// Where the windows of a block's points lie close together, as under any smooth grid, the block
// adds up their terms in shared memory. Each pixel under them then takes one atomic, beside those
// of its neighbours. The number of sectors that get atomics is what limits grid_splat.

#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

#include "tessera/cuda/kernels/block.h"
#include "tessera/cuda/kernels/lanes.h"
#include "tessera/cuda/kernels/warp/sampler.h"

namespace tessera::internal::cuda {

// The rectangle of a contiguous image that a block's 2 by 2 windows cover. All of its threads make
// every call.
class SharedPatch {
  static constexpr int kTurns = 6;  // enough for a tile that is turned by any angle
  static constexpr int kMostPixels = kTurns * kPointThreads;
  static constexpr int kWarps = kPointThreads / kWarpSize;

  struct Bounds {
    int left;
    int right;
    int top;
    int bottom;
  };

 public:
  static constexpr std::size_t kSharedBytes =
      sizeof(float) * kGroupChannels * kMostPixels + kWarps * sizeof(Bounds);

  // The thread's window, if it `has_one`, starts at `offset`. Both sides of the image are over 1.
  TESSERA_INLINE SharedPatch(Divider image_width, int offset, bool has_one) {
    const auto [y, x] = image_width.divide(has_one ? offset : 0);
    const Bounds all = bounds_of(x, y, has_one);
    if (all.right < 0) return;
    width_ = all.right - all.left + 2;
    pixels_ = width_ * (all.bottom - all.top + 2);
    if (!fits()) return;
    own_ = has_one ? (y - all.top) * width_ + x - all.left : 0;
#pragma unroll
    for (int turn = 0; turn < kTurns; ++turn) {
      if (pixel_of(turn) >= pixels_) break;
      const int row = pixel_of(turn) / width_;
      offsets_[turn] =
          (all.top + row) * image_width.divisor() + all.left + pixel_of(turn) - row * width_;
#pragma unroll
      for (int i = 0; i < kGroupChannels; ++i) plane(i)[pixel_of(turn)] = 0;
    }
  }

  TESSERA_INLINE bool fits() const { return pixels_ <= kMostPixels; }

  // Adds `count` channels to `images`, whose planes are `pixels` apart. `weights` are zero for a
  // thread without a window.
  TESSERA_INLINE void add(const float (&weights)[4], const Pack<float, kGroupChannels>& values,
                          int count, std::int64_t pixels, float* images) const {
    __syncthreads();
#pragma unroll
    for (int tap = 0; tap < 4; ++tap) {
      if (weights[tap] == 0) continue;
#pragma unroll
      for (int i = 0; i < kGroupChannels; ++i) {
        if (i < count)
          atomicAdd(plane(i) + own_ + tap / 2 * width_ + tap % 2, weights[tap] * values[i]);
      }
    }
    __syncthreads();
#pragma unroll
    for (int turn = 0; turn < kTurns; ++turn) {
      if (pixel_of(turn) >= pixels_) break;
#pragma unroll
      for (int i = 0; i < kGroupChannels; ++i) {
        const float sum = plane(i)[pixel_of(turn)];
        plane(i)[pixel_of(turn)] = 0;
        if (sum != 0) atomicAdd(images + i * pixels + offsets_[turn], sum);
      }
    }
  }

 private:
  TESSERA_INLINE static int pixel_of(int turn) {
    return turn * kPointThreads + static_cast<int>(threadIdx.x);
  }

  TESSERA_INLINE static float* plane(int channel) {
    return shared_memory<float>(kWarps * sizeof(Bounds)) + channel * kMostPixels;
  }

  // Of the first pixels of all windows.
  TESSERA_INLINE static Bounds bounds_of(int x, int y, bool counts) {
    constexpr int kFar = std::numeric_limits<int>::max();
    Bounds all = {__reduce_min_sync(kFullWarp, counts ? x : kFar),
                  __reduce_max_sync(kFullWarp, counts ? x : -1),
                  __reduce_min_sync(kFullWarp, counts ? y : kFar),
                  __reduce_max_sync(kFullWarp, counts ? y : -1)};
    if (threadIdx.x % kWarpSize == 0) shared_memory<Bounds>()[threadIdx.x / kWarpSize] = all;
    __syncthreads();
#pragma unroll
    for (int warp = 0; warp < kWarps; ++warp) {
      const Bounds more = shared_memory<Bounds>()[warp];
      all = {::min(all.left, more.left), ::max(all.right, more.right), ::min(all.top, more.top),
             ::max(all.bottom, more.bottom)};
    }
    return all;
  }

  int width_ = 0;
  int pixels_ = 0;
  int own_ = 0;
  int offsets_[kTurns] = {};  // in the image, of the pixels that this thread passes on
};

}  // namespace tessera::internal::cuda
