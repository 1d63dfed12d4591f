// A thread writes several units of the result. Where the index is expanded along a row, a unit has
// up to 16 bytes of it. Otherwise it is one element.

#include <cstdint>

#include "tessera/cuda/kernels/begin.h"
#include "tessera/cuda/kernels/indexing/rows.h"
#include "tessera/cuda/kernels/pieces.h"
#include "tessera/cuda/kernels/units.h"
#include "tessera/ops/indexing/take_along_gpu.h"

namespace tessera::internal::cuda {
namespace {

constexpr int kValues = 0;
constexpr int kTop = 1;
constexpr int kIndex = 2;

struct Take {
  Units<3> units;
  IndexRange range;
  const void* index;
  std::int64_t row_stride;  // in units
};

template <typename Unit>
__global__ void __launch_bounds__(kRunThreads)
    take_units(const __grid_constant__ Take take, Unit* values, const Unit* top) {
  begin_kernel();
  const auto offsets = take.units.offsets();
  std::int64_t rows[kUnitsPerThread];
  read_rows(take.range, take.index, [&](int i) { return offsets[i][kIndex]; }, rows);
  Unit units[kUnitsPerThread] = {};
#pragma unroll
  for (int i = 0; i < kUnitsPerThread; ++i) {
    if (rows[i] >= 0) units[i] = top[rows[i] * take.row_stride + offsets[i][kTop]];
  }
#pragma unroll
  for (int i = 0; i < kUnitsPerThread; ++i) {
    if (take.units.has(i)) values[offsets[i][kValues]] = units[i];
  }
}

}  // namespace

void take_along(const Tensor& table, std::int64_t dim, const Tensor& index, const Tensor& values,
                const IndexOrigin& origin) {
  const IndexPairing pairing = pair_up(table, dim, index, values, origin);
  for_each_piece({&pairing.values, &pairing.top, &pairing.index}, [&](Piece piece) {
    const int element_size = piece.element_sizes[kValues];
    const bool has_rows = piece.axes[0].strides[kIndex] == 0;
    const int bytes =
        has_rows ? group_into_units(piece, {kValues, kTop}, pairing.row_stride) : element_size;
    const Take take = {.units = Units<3>(piece),
                       .range = pairing.range,
                       .index = piece.first[kIndex],
                       .row_stride = pairing.row_stride / (bytes / element_size)};
    visit_unit(bytes, [&]<typename Unit>(Unit) {
      launch(take_units<Unit>, take.units.config(table.device()), take, piece.data<Unit>(kValues),
             piece.data<Unit>(kTop));
    });
  });
}

}  // namespace tessera::internal::cuda
