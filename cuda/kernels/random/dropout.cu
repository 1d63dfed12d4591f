// Dropout in one pass, in any layout: a thread loads a run, flips its coins, scales and stores.

#include "tessera/cuda/kernels/begin.h"
#include "tessera/cuda/kernels/random/coin_runs.h"
#include "tessera/ops/random/coins_cpu.h"
#include "tessera/ops/random/coins_gpu.h"

namespace tessera::internal::cuda {
namespace {

template <typename T>
__global__ void __launch_bounds__(kRunThreads)
    drop_runs(const __grid_constant__ CoinRuns coins, T* output, const T* input, double p,
              Compute<T> scale) {
  begin_kernel();
  constexpr int kLanes = kCoinLanes<T>;
  if (thread_in_grid() >= coins.runs.count) return;
  const auto run = coins.runs.at(thread_in_grid());
  auto values = load_run<kLanes>(input, coins.runs, run, CoinRuns::kInput);
  const unsigned dropped = coins.flip<kLanes>(run, [p](int /*lane*/) { return p; });
#pragma unroll
  for (int lane = 0; lane < kLanes; ++lane) {
    const Compute<T> scaled = cast<Compute<T>>(values[lane]) * scale;
    values[lane] = cast<T>((dropped >> lane & 1U) != 0 ? 0 : scaled);
  }
  store_run(output, coins.runs, run, CoinRuns::kOutput, values);
}

}  // namespace

void drop_elements(const Tensor& output, const Tensor& input, GeneratorState start, double p) {
  visit_floating(input.dtype(), [&]<typename T>(T) {
    for_each_coin_piece(output, &input, start, kCoinLanes<T>,
                        [&](const CoinRuns& coins, const Piece& piece) {
                          launch(drop_runs<T>, one_thread_each(coins.runs, input.device()), coins,
                                 piece.data<T>(CoinRuns::kOutput), piece.data<T>(CoinRuns::kInput),
                                 p, static_cast<Compute<T>>(dropout_scale(p)));
                        });
  });
}

}  // namespace tessera::internal::cuda
