#include "tessera/ops/reduction/locate_cpu.h"

#include "tessera/core/internal/isa.h"
#include "tessera/core/math/vec.h"
#include "tessera/core/math/vec_shuffle.h"

namespace tessera::internal {
namespace {

template <Extreme kWhich, typename T>
class Locate {
 public:
  static LocateKernels kernels() { return {.rows = rows, .columns = columns}; }

 private:
  using Position = math::IntFor<T>;
  using V = math::Vec<T>;
  using Positions = math::Vec<Position>;
  static constexpr int kLanes = V::kLanes;

  // A NaN beats every number, and nothing beats a NaN.
  TESSERA_INLINE static typename V::Mask beats(V x, V leader) {
    return !((kWhich == Extreme::kLargest ? x <= leader : x >= leader) | is_nan(leader));
  }

  static void rows(const Leaders& leaders, const FoldTile& tile, const void* extremes) {
    T* const values = static_cast<T*>(leaders.values);
    auto* const positions = static_cast<Position*>(leaders.positions);
    for (std::int64_t row = 0; row < tile.rows; ++row) {
      const T extreme = static_cast<const T*>(extremes)[row];
      if (leaders.searched > 0 && !any(beats(extreme, values[row]))) continue;
      const T* const line = static_cast<const T*>(tile.data) + row * tile.row_stride;
      const std::int64_t col = find(line, tile.cols, extreme);
      values[row] = line[col];  // which may be the other zero
      positions[row] = static_cast<Position>(leaders.searched + col);
    }
  }

  // The first place of a line's own extreme. If the line has a NaN, that is one.
  TESSERA_INLINE static std::int64_t find(const T* line, std::int64_t count, V extreme) {
    const auto matches = [&](V x)
                             __attribute__((always_inline)) { return (x == extreme) | is_nan(x); };
    std::int64_t col = 0;
    while (col + kLanes < count && !any(matches(V::load(line + col)))) col += kLanes;
    const V x = col + kLanes <= count ? V::load(line + col) : V::load(line + col, count - col);
    return col + math::reduce_min(select(matches(x), Positions::iota(), kLanes));
  }

  // Sweeps a few rows at a time from end to end, so that memory is read in long runs.
  static void columns(const Leaders& leaders, const FoldTile& tile) {
    T* const values = static_cast<T*>(leaders.values);
    auto* const positions = static_cast<Position*>(leaders.positions);
    const std::int64_t cols = tile.cols;
    const std::int64_t stride = tile.row_stride;
    for (std::int64_t row = 0; row < tile.rows; row += kTreeLeaves) {
      const T* const data = static_cast<const T*>(tile.data) + row * stride;
      const std::int64_t count = tile.rows - row < kTreeLeaves ? tile.rows - row : kTreeLeaves;
      const std::int64_t first = leaders.searched + row;
      const auto step = [&](std::int64_t col, std::int64_t n) __attribute__((always_inline)) {
        V leader = first == 0 ? V::load(data + col, n) : V::load(values + col);
        Positions position = first == 0 ? Positions(0) : Positions::load(positions + col);
        Positions here = first;
        for (std::int64_t i = 0; i < count; ++i, here += 1) {
          const V x = V::load(data + i * stride + col, n);
          const auto better = beats(x, leader);
          leader = select(better, x, leader);
          position = select(better, here, position);
        }
        leader.store(values + col);
        position.store(positions + col);
      };
      std::int64_t col = 0;
      for (; col + kLanes <= cols; col += kLanes) step(col, kLanes);
      if (col < cols) step(col, cols - col);
    }
  }
};

template <Extreme kWhich>
LocateKernels kernels_for(DType dtype) {
  if (dtype == DType::kFloat32) return Locate<kWhich, float>::kernels();
  if (dtype == DType::kFloat64) return Locate<kWhich, double>::kernels();
  if (dtype == DType::kInt32) return Locate<kWhich, std::int32_t>::kernels();
  return Locate<kWhich, std::int64_t>::kernels();
}

}  // namespace

template <typename Isa>
LocateKernels locate_kernels_cpu(Isa, Extreme which, DType dtype) {
  return which == Extreme::kLargest ? kernels_for<Extreme::kLargest>(dtype)
                                    : kernels_for<Extreme::kSmallest>(dtype);
}

template LocateKernels locate_kernels_cpu(ThisIsa, Extreme, DType);

}  // namespace tessera::internal
