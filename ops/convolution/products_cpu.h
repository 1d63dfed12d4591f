// Matrix products in which one operand is a staged image (staging.h), reached through a table of
// offsets. Everything is in one dtype that arithmetic is done in.

#pragma once

#include <cstdint>

#include "tessera/core/dtype.h"

namespace tessera::internal::conv {

// The rows of a tile in registers.
inline constexpr int kTileRows = 6;

// sums[row, p] = bias[row] + the sum over k of weights[row, k] * staged[offsets[k] + p].
// `positions` is rounded up to whole vectors.
struct WindowProduct {
  DType dtype;
  std::int64_t rows;
  std::int64_t positions;
  std::int64_t depth;
  const void* weights;
  std::int64_t weight_stride;
  const void* staged;
  const std::int64_t* offsets;
  const void* bias;  // may be null
  void* sums;
  std::int64_t sum_stride;
  bool is_scattered = false;  // whether `offsets` has no pattern and no alignment
  bool fetches_sums = false;  // whether they lie in a tensor that outgrows the cache
};

// sums[k, row] += the sum over p of staged[offsets[k] + places[p]] * panel[p, row].
// `rows` is at most a panel's width, and is rounded up to whole vectors.
struct PanelProduct {
  DType dtype;
  std::int64_t rows;
  std::int64_t positions;
  std::int64_t depth;
  const void* staged;
  const std::int64_t* offsets;
  const std::int64_t* places;
  const void* panel;
  void* sums;
  std::int64_t sum_stride;
};

// For each group g, with r = g * rows + row: sums[targets[p] + r] = bias[r] +
//     the sum over k of staged[g, places[p] + offsets[k]] * weights[g, k, row].
// The rows of `weights` can be read to the end of a vector. The dtype is a float.
struct PixelProduct {
  DType dtype;
  std::int64_t groups;
  std::int64_t rows;
  std::int64_t positions;
  std::int64_t depth;
  const void* weights;
  std::int64_t weight_group_stride;
  std::int64_t weight_stride;
  const void* staged;
  std::int64_t staged_group_stride;
  const std::int64_t* offsets;
  const std::int64_t* places;
  const void* bias;  // may be null
  void* sums;
  const std::int64_t* targets;
};

// sums[k * sum_stride] += the sum over p of staged[offsets[k] + p] * values[p].
// `positions` is rounded up to whole vectors.
struct WindowDots {
  DType dtype;
  std::int64_t positions;
  std::int64_t depth;
  const void* staged;
  const std::int64_t* offsets;
  const void* values;
  void* sums;
  std::int64_t sum_stride;
};

struct VectorShape {
  std::int64_t lanes;
  std::int64_t panel_width;
};

template <typename Isa>
VectorShape vector_shape_cpu(Isa, DType dtype);

template <typename Isa>
void multiply_cpu(Isa, const WindowProduct& product);

template <typename Isa>
void multiply_cpu(Isa, const PanelProduct& product);

template <typename Isa>
void multiply_cpu(Isa, const PixelProduct& product);

template <typename Isa>
void multiply_cpu(Isa, const WindowDots& product);

// total += part.
template <typename Isa>
void add_array_cpu(Isa, DType dtype, void* total, const void* part, std::int64_t count);

// Whether `rows` rows of `cols` elements are all finite.
template <typename Isa>
bool all_finite_cpu(Isa, DType dtype, const void* data, std::int64_t rows, std::int64_t stride,
                    std::int64_t cols);

}  // namespace tessera::internal::conv
