#include <cstdint>
#include <type_traits>

#include "tessera/cuda/kernels/begin.h"
#include "tessera/cuda/kernels/pieces.h"
#include "tessera/cuda/kernels/runs.h"
#include "tessera/cuda/kernels/visit.h"
#include "tessera/ops/indexing/scatter_gpu.h"

namespace tessera::internal::cuda {
namespace {

// A pack of counts.
constexpr int kLanes = kPackLanes<std::int32_t>;

// Floats are rounded at each step, as on the CPU: the power alone might overflow.
template <typename T>
TESSERA_INLINE T multiplied(T value, T factor, int count) {
  if constexpr (std::is_floating_point_v<T>) {
    for (; count > 0; --count) value *= factor;
  } else {
    for (std::uint64_t power = factor; count > 0; count /= 2, power *= power) {
      if (count % 2 != 0) value = static_cast<T>(value * power);
    }
  }
  return value;
}

template <typename T>
__global__ void __launch_bounds__(kRunThreads)
    multiply_runs(const __grid_constant__ Runs<2> runs, T* table, const std::int32_t* counts,
                  const T* factor) {
  begin_kernel();
  if (thread_in_grid() >= runs.count) return;
  const auto run = runs.at(thread_in_grid());
  auto pack = load_run<kLanes>(table, runs, run, 0);
  const auto times = load_run<kLanes>(counts, runs, run, 1);
#pragma unroll
  for (int i = 0; i < kLanes; ++i) pack[i] = multiplied(pack[i], *factor, times[i]);
  store_run(table, runs, run, 0, pack);
}

}  // namespace

void multiply_repeatedly(const Tensor& table, const Tensor& counts, const Tensor& factor) {
  const auto multiply = [&]<typename T>(T) {
    for_each_piece({&table, &counts}, [&](const Piece& piece) {
      const Runs<2> runs = piece.runs<2>(kLanes);
      launch(multiply_runs<T>, one_thread_each(runs, table.device()), runs, piece.data<T>(0),
             piece.data<std::int32_t>(1), static_cast<const T*>(factor.data_ptr()));
    });
  };
  if (table.dtype() == DType::kFloat32) return multiply(float{});
  if (table.dtype() == DType::kFloat64) return multiply(double{});
  visit_size(table.dtype(), multiply);
}

}  // namespace tessera::internal::cuda
