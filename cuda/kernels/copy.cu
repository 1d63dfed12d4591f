#include <cstring>

#include "tessera/core/internal/cuda_storage.h"
#include "tessera/cuda/kernels/begin.h"
#include "tessera/cuda/kernels/convert.h"
#include "tessera/cuda/kernels/copy.h"
#include "tessera/cuda/kernels/copy_runs.h"
#include "tessera/cuda/kernels/pieces.h"
#include "tessera/cuda/kernels/runs.h"
#include "tessera/cuda/kernels/transpose.h"
#include "tessera/cuda/kernels/units.h"
#include "tessera/cuda/kernels/visit.h"

namespace tessera::internal::cuda {
namespace {

template <typename Unit>
__global__ void __launch_bounds__(kRunThreads)
    copy_units(const __grid_constant__ Units<2> units, Unit* to, const Unit* from) {
  begin_kernel();
  const auto offsets = units.offsets();
  Unit loaded[kUnitsPerThread];
#pragma unroll
  for (int i = 0; i < kUnitsPerThread; ++i) loaded[i] = from[offsets[i][1]];
#pragma unroll
  for (int i = 0; i < kUnitsPerThread; ++i) {
    if (units.has(i)) to[offsets[i][0]] = loaded[i];
  }
}

template <typename Word>
__global__ void __launch_bounds__(kRunThreads)
    fill_runs(const __grid_constant__ Runs<1> runs, Word* to, Word value) {
  begin_kernel();
  if (thread_in_grid() >= runs.count) return;
  Pack<Word> pack;
#pragma unroll
  for (int i = 0; i < kPackLanes<Word>; ++i) pack[i] = value;
  store_run(to, runs, runs.at(thread_in_grid()), 0, pack);
}

// Runs need a target that is packed. Otherwise a warp would store to each sector once for each
// lane.
void copy_piece(Piece piece, DType dtype, Device device) {
  if (try_transpose(piece, dtype, device)) return;
  if (piece.is_packed(0, kPackBytes / piece.element_sizes[0])) {
    return visit_size(dtype, [&]<typename Word>(Word) { copy_in_runs<Word, Word>(piece, device); });
  }
  visit_unit(group_into_units(piece, {0, 1}), [&]<typename Unit>(Unit) {
    const Units<2> units(piece);
    launch(copy_units<Unit>, units.config(device), units, piece.data<Unit>(0), piece.data<Unit>(1));
  });
}

}  // namespace

void copy_on_device(const Tensor& to, const Tensor& from) {
  for_each_piece({&to, &from}, [&](const Piece& piece) {
    if (to.dtype() == from.dtype()) return copy_piece(piece, to.dtype(), to.device());
    convert_piece(piece, to.dtype(), from.dtype(), to.device());
  });
}

void fill_elements(const Tensor& to, Scalar value) {
  visit_size(to.dtype(), [&]<typename Word>(Word bits) {
    visit_dtype(to.dtype(), [&]<typename T>(T) {
      const T element = value.to<T>();
      if constexpr (sizeof(T) == sizeof(Word)) std::memcpy(&bits, &element, sizeof(T));
    });
    for_each_piece({&to}, [&](const Piece& piece) {
      const Runs<1> runs = piece.coalesced_runs<1>(kPackLanes<Word>);
      launch(fill_runs<Word>, one_thread_each(runs, to.device()), runs, piece.data<Word>(0), bits);
    });
  });
}

}  // namespace tessera::internal::cuda
