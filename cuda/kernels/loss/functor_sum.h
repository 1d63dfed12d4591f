// The kernel of a loss's `sum` and `mean`: it computes the terms with the functor of the `none`
// form and adds them up, so the arguments are read once and nothing of their size is written.

#pragma once

#include <cmath>
#include <type_traits>
#include <utility>

#include "tessera/cuda/kernels/begin.h"
#include "tessera/cuda/kernels/last_block.h"
#include "tessera/cuda/kernels/loss/sum_kernel.h"
#include "tessera/cuda/kernels/pointwise.h"
#include "tessera/cuda/kernels/reduction/total.h"
#include "tessera/cuda/kernels/visit.h"
#include "tessera/ops/loss/pointwise_sum_gpu.h"

namespace tessera::internal::cuda {

// On one multiprocessor. Left to itself, the compiler spills registers to fit more. float32 needs
// the fewest, since the 16-bit floats have longer runs and float64 has wider terms.
template <typename T>
inline constexpr int kFewestSumBlocks = std::is_same_v<T, float> ? 4 : 2;

using Flag = argument::Choice<bool>;

TESSERA_INLINE math::Lane<double> in_double(math::Lane<float> x) { return x.raw; }
TESSERA_INLINE bool in_double(bool flag) { return flag; }

// Rarely called, and too long to be worth a copy for each lane.
template <typename Functor, typename... Values>
__device__ __noinline__ double term_in_double(Values... values) {
  return Functor{}(in_double(values)...).raw;
}

// Where float32 is not finite, the run is done again in float64, so that an overflow on the way
// does not spoil a mean that fits.
template <typename Functor, typename T, typename... Arguments>
TESSERA_INLINE double sum_of_run(int length, const Arguments&... arguments) {
  constexpr int kLanes = kPointwiseLanes<T>;
  Compute<T> terms[2 * kLanes - 1];  // the leaves of a balanced tree, and then its nodes
#pragma unroll
  for (int i = 0; i < kLanes; ++i) {
    const Compute<T> term = Functor{}(arguments[i]...).raw;
    terms[i] = i < length ? term : 0;
  }
#pragma unroll
  for (int i = 0; i < kLanes - 1; ++i) terms[kLanes + i] = terms[2 * i] + terms[2 * i + 1];
  const Compute<T> narrow_sum = terms[2 * kLanes - 2];
  if constexpr (!std::is_same_v<T, double>) {
    if (!std::isfinite(narrow_sum)) [[unlikely]] {
      double sum = 0;
#pragma unroll
      for (int i = 0; i < kLanes; ++i) {
        if (i < length) sum += term_in_double<Functor>(arguments[i]...);
      }
      return sum;
    }
  }
  return narrow_sum;
}

template <typename Functor, typename T, typename... Kinds, int... K>
TESSERA_INLINE Total<T> sum_of_thread(const PointwiseCall& call,
                                      std::integer_sequence<int, K...> /*positions*/) {
  Total<T> total;
  const int threads = static_cast<int>(gridDim.x * blockDim.x);
  for (int number = thread_in_grid(); number < call.runs.count; number += threads) {
    const PointwiseRun run = call.runs.at(number);
    total.add(
        sum_of_run<Functor, T>(run.length, Argument<Kinds, T, Compute<T>>(call, run, K + 1)...));
  }
  return total;
}

template <typename Sum>
TESSERA_INLINE Sum sum_of_block(const Sum& own) {
  return block_reduce(own, Sum{}, shared_memory<Sum>(), [](Sum a, const Sum& b) {
    a.add(b);
    return a;
  });
}

template <typename Functor, typename T, typename... Kinds>
__global__ void __launch_bounds__(kRunThreads, kFewestSumBlocks<T>)
    sum_functor(const __grid_constant__ PointwiseCall call, SlicedSum sum) {
  begin_kernel();
  static_assert(sizeof(Total<T>) <= SlicedSum::kSliceBytes);
  Total<T> total = sum_of_block(sum_of_thread<Functor, T, Kinds...>(
      call, std::make_integer_sequence<int, sizeof...(Kinds)>()));
  if (sum.slices > 1) {
    auto* const partials = static_cast<Total<T>*>(sum.partials);
    if (threadIdx.x == 0) partials[sum.first_slice + blockIdx.x] = total;
    const bool is_last_launch = sum.first_slice + static_cast<int>(gridDim.x) == sum.slices;
    if (!is_last_launch || !is_last_block(sum.ticket, gridDim.x)) return;
    total = {};
#pragma unroll 4
    for (int i = thread_in_block(); i < sum.slices; i += block_size()) total.add(partials[i]);
    total = sum_of_block(total);
  }
  if (threadIdx.x == 0) {
    *static_cast<Compute<T>*>(sum.result) = static_cast<Compute<T>>(total.value() / sum.divisor);
  }
}

// `Kinds` are those of the functor's parameters.
template <typename Functor, typename... Kinds>
SumKernel sum_kernel_for(DType stored) {
  return visit_floating(stored, []<typename T>(T) {
    return SumKernel{.entry = sum_functor<Functor, T, Kinds...>,
                     .lanes = kPointwiseLanes<T>,
                     .resident_blocks = kFewestSumBlocks<T>};
  });
}

}  // namespace tessera::internal::cuda
