#include "tessera/cuda/kernels/begin.h"
#include "tessera/cuda/kernels/pieces.h"
#include "tessera/cuda/kernels/runs.h"
#include "tessera/ops/view/restride_gpu.h"

namespace tessera::internal::cuda {
namespace {

constexpr int kLanes = kPackLanes<double>;

__global__ void __launch_bounds__(kRunThreads)
    divide_runs(const __grid_constant__ Runs<2> runs, double* sums, const double* counts) {
  begin_kernel();
  if (thread_in_grid() >= runs.count) return;
  const auto run = runs.at(thread_in_grid());
  Pack<double> shares = load_run<kLanes>(sums, runs, run, 0);
  const Pack<double> divisors = load_run<kLanes>(counts, runs, run, 1);
#pragma unroll
  for (int i = 0; i < kLanes; ++i) shares[i] /= divisors[i] > 1 ? divisors[i] : 1;
  store_run(sums, runs, run, 0, shares);
}

}  // namespace

void divide_by_counts(const Tensor& sums, const Tensor& counts) {
  for_each_piece({&sums, &counts}, [&](const Piece& piece) {
    const Runs<2> runs = piece.runs<2>(kLanes);
    launch(divide_runs, one_thread_each(runs, sums.device()), runs, piece.data<double>(0),
           piece.data<double>(1));
  });
}

}  // namespace tessera::internal::cuda
