// The mirror image of take.cu, after a pass over the index alone that finds out whether all of it
// is in range, and which writes stay. So no two threads write different values to one element.

#include <cstdint>

#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/shape.h"
#include "tessera/cuda/kernels/begin.h"
#include "tessera/cuda/kernels/indexing/lines.h"
#include "tessera/cuda/kernels/indexing/owners.h"
#include "tessera/cuda/kernels/indexing/rows.h"
#include "tessera/cuda/kernels/pieces.h"
#include "tessera/cuda/kernels/visit.h"
#include "tessera/ops/indexing/put_along_gpu.h"

namespace tessera::internal::cuda {
namespace {

// Operand 0 is never touched. It has the strides of the table, to give the threads their order.
constexpr int kTop = 1;
constexpr int kValues = 2;
constexpr int kIndex = 3;
constexpr int kStays = 4;
constexpr int kOperands = 5;

struct Put {
  Runs<kOperands> runs;
  IndexRange range;
  const void* index;
  std::int64_t row_stride;
  const std::int64_t* is_bad;
  const bool* stays;  // null if all do
};

template <typename Word>
__global__ void __launch_bounds__(kRunThreads)
    put_rows(const __grid_constant__ Put put, Word* top, const Word* values) {
  begin_kernel();
  constexpr int kLanes = kPackLanes<Word>;
  if (thread_in_grid() >= put.runs.count || *put.is_bad != 0) return;
  const auto run = put.runs.at(thread_in_grid());
  if (put.stays != nullptr && !put.stays[run.offsets[kStays]]) return;
  const Pack<Word> pack = load_run<kLanes>(values, put.runs, run, kValues);
  const std::int64_t row = row_at(put.range, put.index, run.offsets[kIndex]);
  store_run(top + row * put.row_stride, put.runs, run, kTop, pack);
}

// Aiming at more blocks than this on a multiprocessor, the compiler would spill 8-byte elements.
constexpr int kPuttingBlocks = 5;

template <typename Word>
__global__ void __launch_bounds__(kRunThreads, kPuttingBlocks)
    put_elements(const __grid_constant__ Put put, Word* top, const Word* values) {
  begin_kernel();
  if (thread_in_grid() >= put.runs.count || *put.is_bad != 0) return;
  const auto run = put.runs.at(thread_in_grid());
  const auto pack = load_run<kElementLanes>(values, put.runs, run, kValues);
  Pack<bool, kElementLanes> stays = {};
  if (put.stays != nullptr) stays = load_run<kElementLanes>(put.stays, put.runs, run, kStays);
  const auto rows = rows_at(put.range, put.index, put.runs, run, kIndex);
#pragma unroll
  for (int i = 0; i < kElementLanes; ++i) {
    if (i >= run.length || (put.stays != nullptr && !stays[i])) continue;
    top[rows[i] * put.row_stride + (run.offsets[kTop] + i * put.runs.steps[kTop])] = pack[i];
  }
}

// Whether the order of the writes can matter. It does not for a number, say.
bool is_contested(const IndexPairing& pairing, const IndexOrigin& origin) {
  return !origin.is_distinct && pairing.index.size(pairing.dim) > 1 &&
         pairing.values.stride(pairing.dim) != 0;
}

// A bool for each position that has an index of its own.
Tensor allocate_marks(const IndexPairing& pairing) {
  DimVector sizes = to_dims(pairing.index.sizes());
  for (std::int64_t d = 0; d < pairing.index.dim(); ++d) {
    if (runs_along_rows(pairing, d)) sizes[d] = 1;
  }
  return allocate(sizes, {.dtype = DType::kBool, .device = pairing.index.device()});
}

}  // namespace

void put_along(const Tensor& table, std::int64_t dim, const Tensor& index, const Tensor& values,
               const IndexOrigin& origin) {
  const IndexPairing pairing = pair_up(table, dim, index, values, origin);
  const bool has_marks = is_contested(pairing, origin);
  if (const auto lines = has_marks ? warp_lines_of(pairing) : std::nullopt)
    return put_lines(*lines, pairing);
  IndexPairing marking = pairing;
  if (has_marks) marking.values = allocate_marks(pairing);
  const Tensor verdict = screen_writes(marking, has_marks);

  DimVector strides = to_dims(pairing.top.strides());
  strides[dim] = pairing.row_stride;
  const Tensor order = make_alias(table, pairing.top.sizes(), strides, table.storage_offset());
  const auto put_piece = [&](const Piece& piece) {
    visit_size(table.dtype(), [&]<typename Word>(Word) {
      const Piece::Axis& fastest = piece.axes[0];
      const bool has_rows = fastest.strides[kIndex] == 0 && fastest.strides[kStays] == 0;
      Put put = {.runs = piece.runs<kOperands>(has_rows ? kPackLanes<Word> : kElementLanes),
                 .range = pairing.range,
                 .index = piece.first[kIndex],
                 .row_stride = pairing.row_stride,
                 .is_bad = static_cast<const std::int64_t*>(verdict.data_ptr()),
                 .stays = piece.data<bool>(kStays)};
      put.runs.packed[kTop] &= pairing.row_stride % kPackLanes<Word> == 0;
      launch(has_rows ? put_rows<Word> : put_elements<Word>,
             one_thread_each(put.runs, table.device()), put, piece.data<Word>(kTop),
             piece.data<Word>(kValues));
    });
  };
  for_each_piece({&order, &pairing.top, &pairing.values, &pairing.index,
                  has_marks ? &marking.values : nullptr},
                 put_piece);
}

void mark_last_writes(std::int64_t table_rows, std::int64_t dim, const Tensor& index,
                      const Tensor& stays) {
  DimVector sizes = index.dim() == 0 ? DimVector{1} : to_dims(index.sizes());
  sizes[dim] = table_rows;
  const Tensor table = make_alias(stays, sizes, DimVector(sizes.size(), 0), 0);  // only a shape
  screen_writes(pair_up(table, dim, index, stays, {}), /*marks_values=*/true);
}

}  // namespace tessera::internal::cuda
