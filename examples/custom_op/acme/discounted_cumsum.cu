// A thread for each column, so a warp reads neighbouring elements.

#include <cstdint>

#include "tessera/cuda/kernels/begin.h"
#include "tessera/cuda/kernels/items.h"
#include "tessera/cuda/kernels/launch.h"
#include "tessera/ops/acme/discounted_cumsum.h"

namespace tessera::internal::cuda {
namespace {

template <typename T>
__global__ void scan_columns(const DiscountedColumns<T> call) {
  begin_kernel();
  std::int64_t at = item_of_thread();
  if (at >= call.columns) return;
  T sum = 0;
  for (std::int64_t step = 0; step < call.steps; ++step, at += call.step_stride) {
    sum = ::fma(sum, call.gamma, call.input[at]);
    call.result[at] = sum;
  }
}

}  // namespace

void discounted_cumsum(Device device, const DiscountedColumns<float>& call) {
  launch(scan_columns<float>, thread_per_item(call.columns, device), call);
}

void discounted_cumsum(Device device, const DiscountedColumns<double>& call) {
  launch(scan_columns<double>, thread_per_item(call.columns, device), call);
}

}  // namespace tessera::internal::cuda
