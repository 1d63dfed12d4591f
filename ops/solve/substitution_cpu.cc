// A few rows of the solution at a time are a product of the factors with the rows before them,
// which stays in registers. Nothing is packed.

#include "tessera/ops/solve/substitution_cpu.h"

#include <cstdint>

#include "tessera/core/internal/isa.h"
#include "tessera/core/math/finite.h"
#include "tessera/core/math/vec.h"
#include "tessera/ops/linalg/gemm/register_tile_cpu.h"

namespace tessera::internal::lu {
namespace {

using math::Vec;
using matrix_product::RegisterTile;

constexpr int kTileRows = 4;
constexpr int kTileVectors = math::kVectorRegisters / 8;

// Solves for the rows from `first` on, in the columns from `col` on. Only a lone vector may have
// fewer than all its `lanes`.
template <int kRows, int kVectors, typename T>
TESSERA_INLINE void solve_tile(const Triangle<T>& system, std::int64_t first, std::int64_t col,
                               std::int64_t lanes) {
  using V = Vec<T>;
  const auto row = [&](std::int64_t i) __attribute__((always_inline)) {
    return system.x + i * system.x_stride + col;
  };
  RegisterTile<kRows, kVectors, T> tile;
  for (std::int64_t k = 0; k < first; ++k) {
    tile.add_term(system.at(first, k), system.row_stride, row(k), lanes);
  }
  V solved[kRows][kVectors];
  tile.for_each([&](V& sum, int i, int j) __attribute__((always_inline)) {
#pragma GCC unroll 4
    for (int k = 0; k < i; ++k) {
      sum = fma(V(*system.at(first + i, first + k)), solved[k][j / V::kLanes], sum);
    }
    V x = V::load(row(first + i) + j, lanes) - sum;
    if (!system.has_unit_diagonal) x = x / *system.at(first + i, first + i);
    x.store(row(first + i) + j, lanes);
    solved[i][j / V::kLanes] = x;
  });
}

// If kPartial, the one vector has only `count` columns.
template <int kVectors, bool kPartial, typename T>
[[gnu::noinline]] void solve_panel(const Triangle<T> system, std::int64_t col, std::int64_t count) {
  const std::int64_t lanes = kPartial ? count : Vec<T>::kLanes;
  std::int64_t row = 0;
  for (; row < system.size % kTileRows; ++row) solve_tile<1, kVectors>(system, row, col, lanes);
  for (; row < system.size; row += kTileRows) {
    solve_tile<kTileRows, kVectors>(system, row, col, lanes);
  }
}

// The columns [col, end), in panels of kVectors vectors and then narrower ones.
template <int kVectors, typename T>
void solve_columns(const Triangle<T>& system, std::int64_t col, std::int64_t end) {
  if constexpr (kVectors == 0) {
    if (col < end) solve_panel<1, true>(system, col, end - col);
  } else {
    constexpr std::int64_t kCols = std::int64_t{kVectors} * Vec<T>::kLanes;
    for (; col + kCols <= end; col += kCols) solve_panel<kVectors, false>(system, col, kCols);
    solve_columns<kVectors / 2>(system, col, end);
  }
}

}  // namespace

template <typename Isa, typename T>
void substitute_cpu(Isa, const Triangle<T>& system, std::int64_t columns) {
  solve_columns<kTileVectors>(system, 0, columns);
}

template <typename Isa, typename T>
bool all_finite_cpu(Isa, const T* x, std::int64_t rows, std::int64_t stride, std::int64_t columns) {
  return math::all_finite(x, rows, stride, columns);
}

template void substitute_cpu(ThisIsa, const Triangle<float>&, std::int64_t);
template void substitute_cpu(ThisIsa, const Triangle<double>&, std::int64_t);
template bool all_finite_cpu(ThisIsa, const float*, std::int64_t, std::int64_t, std::int64_t);
template bool all_finite_cpu(ThisIsa, const double*, std::int64_t, std::int64_t, std::int64_t);

}  // namespace tessera::internal::lu
