// The inner loops of the normalisations, on one tile. T, float or double, is what they compute in.

#pragma once

#include <cstdint>

#include "tessera/core/dtype.h"

namespace tessera::internal::normalization {

// What the lines of a tile are. The elements of a line belong to one set.
enum class Lines : std::uint8_t {
  kRows,          // with one weight and bias each
  kWeightedRows,  // with a weight and a bias for each element
  kColumns,       // with one weight and bias each
};

// The rows of a tile in one tensor, of the dtype that the kernels are for.
struct TileRows {
  void* data;
  std::int64_t stride;
  std::int64_t ahead;  // how much further on the elements are that are worth prefetching
};

// The arrays are for a whole block (plan.h), and have an entry per line.
template <typename T>
struct TileWork {
  std::int64_t rows;
  std::int64_t cols;
  std::int64_t first_row;  // where the tile starts in its block
  std::int64_t first_col;
  TileRows input;
  TileRows grad;
  TileRows output;  // may be `input` or `grad`
  bool streams;     // `output` has rows of whole cache lines, to be written around the cache

  // frame.h explains these.
  const T* scale;
  const T* pivot;
  const T* gain;
  const T* shift;
  const T* mean_grad;
  const T* mean_product;

  // Each may be null. For weighted rows they are [period, length], and the block starts at row
  // `phase` of them.
  const T* weight;
  const T* bias;
  T* weight_grad;
  T* bias_grad;
  std::int64_t period;
  std::int64_t phase;
  std::int64_t length;

  double* sums;
  double* products;
};

template <typename T>
using TileKernel = void (*)(const TileWork<T>& work);

template <typename T>
struct TileKernels {
  DType dtype;
  // Adds the deviations to `sums`, and their squares to `products`.
  TileKernel<T> sum_deviations;
  TileKernel<T> write_output;
  // Adds `grad` to `sums`, and its products with the standardised input to `products`. Weighted
  // rows multiply both by the weight, and also add to `weight_grad` and `bias_grad`.
  TileKernel<T> sum_gradients;
  TileKernel<T> write_gradient;
};

// The kernels are for `dtype` if they can convert it in registers, and otherwise for T.
template <typename T, typename Isa>
TileKernels<T> tile_kernels_cpu(Isa, Lines lines, DType dtype);

}  // namespace tessera::internal::normalization
