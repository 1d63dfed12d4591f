#include "tessera/cuda/kernels/begin.h"
#include "tessera/cuda/kernels/indexing/rows.h"
#include "tessera/cuda/kernels/pieces.h"
#include "tessera/ops/indexing/index_checks_gpu.h"

namespace tessera::internal::cuda {
namespace {

__global__ void __launch_bounds__(kRunThreads)
    check_runs(const __grid_constant__ Runs<1> runs, const IndexRange range, const void* index) {
  begin_kernel();
  if (thread_in_grid() >= runs.count) return;
  rows_at(range, index, runs, runs.at(thread_in_grid()), 0);
}

}  // namespace

void check_index_range(const Tensor& index, const Tensor& table, std::int64_t dim,
                       const IndexOrigin& origin) {
  const IndexRange range = range_of(index, table, dim, origin);
  for_each_piece({&index}, [&](const Piece& piece) {
    const Runs<1> runs = piece.runs<1>(kElementLanes);
    launch(check_runs, one_thread_each(runs, index.device()), runs, range, piece.first[0]);
  });
}

}  // namespace tessera::internal::cuda
