// The CPU kernels behind grid_sample and its derivatives. docs/kernels/warp.md has the overview.
//
// Axes are numbered as a grid holds them: x, y, z. Strides count elements. Every array has the
// problem's dtype, float32 or float64, and none is empty.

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
};

// Writes the contiguous `samples` [image, channel, point].
template <typename Isa>
void grid_sample_cpu(Isa, const Sampling& sampling, const ImageArray& input, void* samples);

// Writes the contiguous `slopes` [image, point, axis]. There are at least two taps.
template <typename Isa>
void grid_slope_cpu(Isa, const Sampling& sampling, const PointArray& values,
                    const ImageArray& input, void* slopes);

// Writes the contiguous `images` [image, channel, z, y, x].
template <typename Isa>
void grid_splat_cpu(Isa, const Sampling& sampling, const PointArray& values, void* images);

}  // namespace tessera::internal::warp
