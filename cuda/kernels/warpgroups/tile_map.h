// A tensor as the copy engine of sm_90 sees it. The engine brings boxes of it into shared memory,
// with zeros for what lies outside.

#pragma once

#include <array>
#include <cstdint>

#include "tessera/core/device.h"
#include "tessera/core/dtype.h"

namespace tessera::internal::cuda {

// A row of a box that tensor cores read. Its 16-byte packs are swizzled among the banks.
inline constexpr int kSwizzledRowBytes = 128;

// CUDA's CUtensorMap. It must reach the kernel in a __grid_constant__ parameter.
struct alignas(64) TileMap {
  static constexpr int kRank = 5;

  // Columns, rows, and three axes of matrices. Strides count elements.
  struct Layout {
    // Whether the engine takes it.
    bool is_mappable() const;

    const void* data = nullptr;
    DType dtype = DType::kFloat32;  // of 2 or 4 bytes
    std::array<std::int64_t, kRank> sizes = {1, 1, 1, 1, 1};
    std::array<std::int64_t, kRank> strides = {1, 0, 0, 0, 0};
  };

  // A box is swizzled if its rows have kSwizzledRowBytes.
  static TileMap of(const Layout& layout, int box_rows, int box_columns, Device device);

  std::uint64_t opaque[16];
};

}  // namespace tessera::internal::cuda
