// A term of binary_cross_entropy is NaN if an argument is out of range. So the arguments are read
// only where the loss is NaN, and the grid of a reduced loss nearly always returns at once.

#include <algorithm>
#include <cmath>

#include "tessera/cuda/kernels/begin.h"
#include "tessera/cuda/kernels/fault.h"
#include "tessera/cuda/kernels/pieces.h"
#include "tessera/cuda/kernels/reduction/fold_plan.h"
#include "tessera/cuda/kernels/runs.h"
#include "tessera/cuda/kernels/visit.h"
#include "tessera/ops/loss/probabilities_gpu.h"

namespace tessera::internal::cuda {
namespace {

TESSERA_INLINE bool check_probability(double value, FaultSink faults) {
  const bool is_valid = value >= 0 && value <= 1;
  if (!is_valid) report(faults, math::bit_cast<std::int64_t>(math::Lane<double>(value)).raw);
  return is_valid;
}

template <typename T>
__global__ void __launch_bounds__(kRunThreads)
    find_improbable(const __grid_constant__ Runs<3> runs, const T* input, const T* target,
                    const T* loss, bool is_reduced, FaultSink of_input, FaultSink of_target) {
  begin_kernel();
  constexpr int kLanes = kPackLanes<T>;
  if (is_reduced && !std::isnan(cast<Compute<T>>(*loss))) return;
  const int threads = static_cast<int>(gridDim.x * blockDim.x);
  for (int number = thread_in_grid(); number < runs.count; number += threads) {
    const auto run = runs.at(number);
    const auto terms = cast_pack<Compute<T>>(load_run<kLanes>(loss, runs, run, 2));
    bool is_suspect = false;
#pragma unroll
    for (int i = 0; i < kLanes; ++i) is_suspect |= std::isnan(terms[i]);
    for (int i = 0; is_suspect && i < run.length; ++i) {
      const auto at = [&](const T* data, int k) {
        return cast<double>(data[run.offsets[k] + i * runs.steps[k]]);
      };
      if (!check_probability(at(input, 0), of_input)) return;
      if (!check_probability(at(target, 1), of_target)) return;
    }
  }
}

}  // namespace

void report_improbable(const Tensor& input, const Tensor& target, const Tensor& loss) {
  const Device device = input.device();
  const FaultSink of_input = fault_sink(
      device, "binary_cross_entropy: the elements of input must be in [0, 1], got {0:real}");
  const FaultSink of_target = fault_sink(
      device, "binary_cross_entropy: the elements of target must be in [0, 1], got {0:real}");
  visit_floating(input.dtype(), [&]<typename T>(T) {
    for_each_piece({&input, &target, &loss}, [&](const Piece& piece) {
      const Runs<3> runs = piece.runs<3>(kPackLanes<T>);
      const std::int64_t threads = std::min<std::int64_t>(runs.count, resident_threads(device));
      launch(find_improbable<T>,
             {.device = device, .blocks = blocks_for(threads, kRunThreads), .threads = kRunThreads},
             runs, piece.data<T>(0), piece.data<T>(1), piece.data<T>(2), loss.dim() == 0, of_input,
             of_target);
    });
  });
}

}  // namespace tessera::internal::cuda
