// Coins that share a probability, as ones and zeros of any dtype.

#include "tessera/cuda/kernels/begin.h"
#include "tessera/cuda/kernels/random/coin_runs.h"
#include "tessera/ops/random/coins_gpu.h"

namespace tessera::internal::cuda {
namespace {

template <typename Word>
__global__ void __launch_bounds__(kRunThreads)
    flip_runs(const __grid_constant__ CoinRuns coins, Word* to, Word one, double p) {
  begin_kernel();
  constexpr int kLanes = kCoinLanes<Word>;
  if (thread_in_grid() >= coins.runs.count) return;
  const auto run = coins.runs.at(thread_in_grid());
  const unsigned heads = coins.flip<kLanes>(run, [p](int /*lane*/) { return p; });
  store_run(to, coins.runs, run, CoinRuns::kOutput, ones_where<kLanes>(heads, one));
}

}  // namespace

void flip_coins(const Tensor& to, GeneratorState start, double p) {
  visit_one(to.dtype(), [&]<typename Word>(Word one) {
    for_each_coin_piece(to, nullptr, start, kCoinLanes<Word>,
                        [&](const CoinRuns& coins, const Piece& piece) {
                          launch(flip_runs<Word>, one_thread_each(coins.runs, to.device()), coins,
                                 piece.data<Word>(CoinRuns::kOutput), one, p);
                        });
  });
}

}  // namespace tessera::internal::cuda
