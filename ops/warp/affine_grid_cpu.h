// The CPU kernels behind affine_grid. Arrays are contiguous, and none is empty.

#pragma once

#include <cstdint>

#include "tessera/core/dtype.h"

namespace tessera::internal::warp {

// The output pixels whose coordinates are transformed.
struct Lattice {
  DType dtype;  // float32 or float64
  int axes;
  bool align_corners;
  std::int64_t images;
  std::int64_t sizes[3];  // x, y, z; 1 past `axes`
};

// `theta` is [image, axes, axes + 1] and `grid` [image, z, y, x, axes].
template <typename Isa>
void affine_grid_cpu(Isa, const Lattice& lattice, const void* theta, void* grid);

template <typename Isa>
void affine_grid_backward_cpu(Isa, const Lattice& lattice, const void* grad_grid, void* grad_theta);

}  // namespace tessera::internal::warp
