// Coins with a probability each. A new result is written by the kernel that checks the
// probabilities. A tensor of the caller's is written only after all of them have passed.

#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/overlap.h"
#include "tessera/cuda/kernels/begin.h"
#include "tessera/cuda/kernels/fault.h"
#include "tessera/cuda/kernels/random/coin_runs.h"
#include "tessera/ops/random/coins_gpu.h"

namespace tessera::internal::cuda {
namespace {

// A full pack of float32 probabilities.
constexpr int kLanes = kPackLanes<float>;

template <typename P>
TESSERA_INLINE bool check_probabilities(const Pack<P, kLanes>& p, FaultSink faults) {
#pragma unroll
  for (int lane = 0; lane < kLanes; ++lane) {
    if (p[lane] >= 0 && p[lane] <= 1) continue;
    report(faults, math::bit_cast<std::int64_t>(math::Lane<double>(p[lane])).raw);
    return false;
  }
  return true;
}

template <typename P>
__global__ void __launch_bounds__(kRunThreads)
    check_runs(const __grid_constant__ Runs<1> runs, const P* p, int* refused, FaultSink faults) {
  begin_kernel();
  if (thread_in_grid() >= runs.count) return;
  const auto run = runs.at(thread_in_grid());
  if (!check_probabilities(load_run<kLanes>(p, runs, run, 0), faults)) atomicExch(refused, 1);
}

// `refused` is null unless check_runs came first.
template <typename Word, typename P>
__global__ void __launch_bounds__(kRunThreads)
    flip_each_run(const __grid_constant__ CoinRuns coins, Word* to, Word one, const P* p,
                  const int* refused, FaultSink faults) {
  begin_kernel();
  if (thread_in_grid() >= coins.runs.count || (refused != nullptr && *refused != 0)) return;
  const auto run = coins.runs.at(thread_in_grid());
  const auto each = load_run<kLanes>(p, coins.runs, run, CoinRuns::kInput);
  unsigned heads = 0;
  if (check_probabilities(each, faults)) {
    heads = coins.flip<kLanes>(run, [&](int lane) {  // indexing would take it out of registers
      return lane < 2 ? (lane == 0 ? each[0] : each[1]) : (lane == 2 ? each[2] : each[3]);
    });
  }
  store_run(to, coins.runs, run, CoinRuns::kOutput, ones_where<kLanes>(heads, one));
}

template <typename P>
void flip_each_as(const Tensor& to, const Tensor& probabilities, GeneratorState start,
                  bool in_place) {
  const Tensor p = may_overlap(to, probabilities) ? dense_copy(probabilities, dtype_of<P>())
                                                  : as_dtype(probabilities, dtype_of<P>());
  const Device device = to.device();
  const FaultSink faults =
      fault_sink(device, in_place ? "bernoulli_: p must be in [0, 1], got {0:real}"
                                  : "bernoulli: input must be in [0, 1], got {0:real}");
  const Tensor flag = in_place ? allocate_zeros({}, {DType::kInt32, device}) : Tensor();
  int* const refused = in_place ? static_cast<int*>(flag.data_ptr()) : nullptr;
  if (in_place) {
    for_each_piece({&p}, [&](const Piece& piece) {
      const Runs<1> runs = piece.runs<1>(kLanes);
      launch(check_runs<P>, one_thread_each(runs, device), runs, piece.data<P>(0), refused, faults);
    });
  }
  visit_one(to.dtype(), [&]<typename Word>(Word one) {
    for_each_coin_piece(to, &p, start, kLanes, [&](const CoinRuns& coins, const Piece& piece) {
      launch(flip_each_run<Word, P>, one_thread_each(coins.runs, device), coins,
             piece.data<Word>(CoinRuns::kOutput), one, piece.data<P>(CoinRuns::kInput), refused,
             faults);
    });
  });
}

}  // namespace

void flip_each(const Tensor& to, const Tensor& p, GeneratorState start, bool in_place) {
  (p.dtype() == DType::kFloat64 ? flip_each_as<double> : flip_each_as<float>)(to, p, start,
                                                                              in_place);
}

}  // namespace tessera::internal::cuda
