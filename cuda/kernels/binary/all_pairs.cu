// equal and allclose in one pass, with no mask. A block that starts after another has found a
// difference reads nothing.

#include <cstdint>

#include "tessera/cuda/kernels/begin.h"
#include "tessera/cuda/kernels/conversion.h"
#include "tessera/cuda/kernels/pieces.h"
#include "tessera/cuda/kernels/runs.h"
#include "tessera/cuda/kernels/visit.h"
#include "tessera/ops/binary/all_pairs_gpu.h"
#include "tessera/ops/binary/isclose.h"

namespace tessera::internal::cuda {
namespace {

// All threads read one flag, so each takes several runs for that look.
constexpr int kRunsPerThread = 8;

struct SameBits {
  template <typename Word>
  TESSERA_INLINE bool operator()(Word x, Word y) const {
    return x == y;
  }
};

struct Close {
  template <typename T>
  TESSERA_INLINE bool operator()(T x, T y) const {
    using V = math::Lane<Compute<T>>;
    return functor::IsClose{}(V(cast<Compute<T>>(x)), V(cast<Compute<T>>(y)), V(closeness.rtol),
                              V(closeness.atol), closeness.equal_nan)
        .raw;
  }

  Closeness closeness;
};

template <typename T, typename Comparison>
__global__ void __launch_bounds__(kRunThreads)
    compare_runs(const __grid_constant__ Runs<2> runs, const T* input, const T* other,
                 Comparison holds, int* failed) {
  begin_kernel();
  constexpr int kLanes = kPackLanes<T>;
  if (*static_cast<volatile int*>(failed) != 0) return;
  int number = static_cast<int>(blockIdx.x * kRunsPerThread * kRunThreads + threadIdx.x);
  bool held = true;
  for (int turn = 0; turn < kRunsPerThread && number < runs.count; ++turn, number += kRunThreads) {
    const auto run = runs.at(number);
    const Pack<T> x = load_run<kLanes>(input, runs, run, 0);
    const Pack<T> y = load_run<kLanes>(other, runs, run, 1);
#pragma unroll
    for (int i = 0; i < kLanes; ++i) held &= holds(x[i], y[i]);
  }
  if (!held) atomicExch(failed, 1);
}

template <typename T, typename Comparison>
bool holds_throughout(const Tensor& input, const Tensor& other, Comparison holds) {
  if (input.numel() == 0) return true;
  const Tensor failed = allocate_zeros({}, {.dtype = DType::kInt32, .device = input.device()});
  for_each_piece({&input, &other}, [&](const Piece& piece) {
    const Runs<2> runs = piece.runs<2>(kPackLanes<T>);
    launch(compare_runs<T, Comparison>,
           {.device = input.device(),
            .blocks = blocks_for(runs.count, kRunsPerThread * kRunThreads),
            .threads = kRunThreads},
           runs, piece.data<T>(0), piece.data<T>(1), holds, static_cast<int*>(failed.data_ptr()));
  });
  return failed.item<int>() == 0;
}

}  // namespace

bool all_close(const Tensor& input, const Tensor& other, DType dtype, const Closeness& closeness) {
  return visit_floating(dtype, [&]<typename T>(T) {
    return holds_throughout<T>(converted(input, dtype), converted(other, dtype), Close{closeness});
  });
}

bool all_equal(const Tensor& input, const Tensor& other, DType dtype) {
  if (is_floating_point(dtype)) {
    return all_close(input, other, dtype, {.rtol = 0, .atol = 0, .equal_nan = false});
  }
  return visit_size(dtype, [&]<typename Word>(Word) {
    return holds_throughout<Word>(converted(input, dtype), converted(other, dtype), SameBits{});
  });
}

}  // namespace tessera::internal::cuda
