// The inner loops of scaled_product.

#pragma once

#include <cstdint>

#include "tessera/core/dtype.h"

namespace tessera::internal {

inline constexpr std::int64_t kShortProduct = 12;

// The numbers significands[i] * 2^exponents[i]. Zeros, infinities and NaN are their significands.
struct ScaledValues {
  double* significands;
  std::int64_t* exponents;
};

// The matrices have contiguous rows, `stride` elements apart. Each kernel may read and write
// `products` on to the end of a cache line.
struct ScaledProductKernels {
  // One product per row, and one per column.
  void (*rows)(const ScaledValues& products, const void* data, std::int64_t rows, std::int64_t cols,
               std::int64_t stride);
  void (*columns)(const ScaledValues& products, const void* data, std::int64_t rows,
                  std::int64_t cols, std::int64_t stride);
  // One product per column of earlier products.
  void (*merge)(const ScaledValues& products, const ScaledValues& factors, std::int64_t rows,
                std::int64_t cols, std::int64_t stride);
  // Multiplies the exponents into the significands.
  void (*restore)(const ScaledValues& products, std::int64_t count);
  // The finished products of columns of at most kShortProduct factors. Null for float64.
  void (*short_columns)(double* products, const void* data, std::int64_t rows, std::int64_t cols,
                        std::int64_t stride);
};

// `dtype` is that of `data`: bfloat16, float32 or float64.
template <typename Isa>
ScaledProductKernels scaled_product_kernels_cpu(Isa, DType dtype);

}  // namespace tessera::internal
