// A call of grid_sample or of one of its derivatives, as the kernels of every back end take it.
//
// Axes are numbered as a grid holds them: x, y, z. Strides count elements. Every array has the
// problem's dtype, and none is empty.

#pragma once

#include <cstdint>

#include "tessera/core/dtype.h"
#include "tessera/ops/enums/padding_mode.h"

namespace tessera::internal::warp {

inline constexpr int kMaxAxes = 3;
inline constexpr int kMaxTaps = 4;

// Values indexed by [image, channel, point].
struct PointArray {
  const void* data;
  std::int64_t image_stride;
  std::int64_t channel_stride;
  std::int64_t point_stride;
};

// Pixels indexed by [image, channel, x, y, z].
struct ImageArray {
  const void* data;
  std::int64_t image_stride;
  std::int64_t channel_stride;
  std::int64_t strides[kMaxAxes];
};

// Where and how images are sampled.
struct Sampling {
  DType dtype;
  int axes;
  int taps;  // per axis
  PaddingMode padding;
  bool align_corners;
  std::int64_t images;
  std::int64_t channels;
  std::int64_t points;           // per image
  std::int64_t sizes[kMaxAxes];  // of an image; 1 past `axes`
  int orders[kMaxAxes];          // of differentiation, each less than `taps`
  PointArray grid;               // its channels are the axes
  std::int64_t row_points = 1;   // of the grid; those a row apart probably sample nearby pixels
};

// Whether float32 positions or 32-bit offsets are too short for images with these strides.
[[gnu::always_inline]] constexpr bool needs_double(const Sampling& sampling,
                                                   const std::int64_t (&strides)[kMaxAxes]) {
  // Up to this size a float32 position is within 2^-12 of a pixel, and rounds as PyTorch's does.
  constexpr std::int64_t kLongestFloatAxis = 4096;
  std::int64_t last_offset = 0;
  for (int axis = 0; axis < sampling.axes; ++axis) {
    if (sampling.sizes[axis] > kLongestFloatAxis) return true;
    last_offset += (sampling.sizes[axis] - 1) * strides[axis];
  }
  return last_offset > INT32_MAX;
}

// Calls `f.template operator()<kAxes, kTaps>()` for the window of `sampling`.
template <typename F>
[[gnu::always_inline]] inline void with_window(const Sampling& sampling, const F& f) {
  if (sampling.taps == 4) return f.template operator()<2, 4>();
  if (sampling.axes == 2) {
    return sampling.taps == 2 ? f.template operator()<2, 2>() : f.template operator()<2, 1>();
  }
  return sampling.taps == 2 ? f.template operator()<3, 2>() : f.template operator()<3, 1>();
}

}  // namespace tessera::internal::warp
