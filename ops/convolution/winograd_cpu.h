// The transforms of winograd.h, in float32 or float64. A transformed tile has 16 components, each
// `component_stride` after the one before.

#pragma once

#include <cstdint>

#include "tessera/core/dtype.h"

namespace tessera::internal::conv {

inline constexpr int kComponents = 16;

// From the 4 by 4 pixels of each tile of a staged image. Tile p of a channel goes to
// `p / panel_width * panel_stride + p % panel_width`. `tiles` is rounded up to whole vectors.
struct InputTransform {
  DType dtype;
  std::int64_t channels;
  std::int64_t tiles;
  const void* staged;
  std::int64_t staged_stride;
  const std::int64_t* pixels;  // 16 offsets
  void* to;
  std::int64_t channel_stride;
  std::int64_t panel_stride;
  std::int64_t component_stride;
};

// From the 3 by 3 weights of each row and channel, to rows that are arrays. `channels` is rounded
// up to whole vectors there.
struct WeightTransform {
  DType dtype;
  std::int64_t rows;
  std::int64_t channels;
  const void* weights;
  std::int64_t row_stride;
  std::int64_t channel_stride;
  const std::int64_t* taps;  // 9 offsets
  void* to;
  std::int64_t to_stride;
  std::int64_t component_stride;
};

// From `count` tiles of products, rounded up to whole vectors, to 4 pixels each. These take the
// place of the first 4 components.
struct OutputTransform {
  DType dtype;
  std::int64_t rows;
  std::int64_t count;
  void* data;
  std::int64_t row_stride;
  std::int64_t component_stride;
};

// The adjoint of OutputTransform, from a panel of pixels to one of tiles for each component.
struct OutputAdjoint {
  DType dtype;
  std::int64_t rows;  // of tiles
  std::int64_t cols;  // in all slices together
  const void* pixels;
  void* to;
  std::int64_t component_stride;
};

// The adjoint of WeightTransform. Each line of `width` elements becomes 9 lines in a row.
struct WeightAdjoint {
  DType dtype;
  std::int64_t lines;
  std::int64_t width;
  const void* from;
  std::int64_t component_stride;
  void* to;
};

template <typename Isa>
void transform_cpu(Isa, const InputTransform& transform);
template <typename Isa>
void transform_cpu(Isa, const WeightTransform& transform);
template <typename Isa>
void transform_cpu(Isa, const OutputAdjoint& transform);
template <typename Isa>
void transform_cpu(Isa, const WeightAdjoint& transform);

// Returns whether the pixels are finite.
template <typename Isa>
bool transform_cpu(Isa, const OutputTransform& transform);

}  // namespace tessera::internal::conv
