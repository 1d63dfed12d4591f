#include <cstdint>
#include <type_traits>

#include "tessera/cuda/kernels/begin.h"
#include "tessera/cuda/kernels/element.h"
#include "tessera/cuda/kernels/launch.h"
#include "tessera/cuda/kernels/offsets.h"
#include "tessera/cuda/kernels/visit.h"
#include "tessera/ops/creation/ramp_gpu.h"

namespace tessera::internal::cuda {
namespace {

template <typename Number>
struct Ramp {
  TESSERA_INLINE Number operator()(std::int64_t i) const {
    return i < turn ? start + static_cast<Number>(i) * step
                    : end + static_cast<Number>(i - (count - 1)) * step;
  }

  std::int64_t count;
  std::int64_t turn;  // the first element that counts from the end
  Number start;
  Number end;
  Number step;
};

// The first and the last element, where they are not to be computed.
template <typename T>
struct Ends {
  bool are_given = false;
  T first = {};
  T last = {};
};

template <typename T, typename Number>
__global__ void __launch_bounds__(kRunThreads)
    write_ramp(const Ramp<Number> ramp, const Ends<T> ends, T* result) {
  begin_kernel();
  constexpr int kLanes = kPackLanes<T>;
  const std::int64_t first = (std::int64_t{blockIdx.x} * kRunThreads + threadIdx.x) * kLanes;
  Pack<T> pack;
#pragma unroll
  for (int i = 0; i < kLanes; ++i) {
    pack[i] = ends.are_given && first + i == ramp.count - 1 ? ends.last : cast<T>(ramp(first + i));
  }
  if (ends.are_given && first == 0) pack[0] = ends.first;
  if (first + kLanes <= ramp.count) return store_pack(result + first, pack);
#pragma unroll
  for (int i = 0; i < kLanes; ++i) {
    if (first + i < ramp.count) result[first + i] = pack[i];
  }
}

// `result` is new, and so aligned for packs.
template <typename T, typename Number>
void fill(const Tensor& result, const Ramp<Number>& ramp, Ends<T> ends = {}) {
  launch(write_ramp<T, Number>,
         {.device = result.device(),
          .blocks = blocks_for(ramp.count, kRunThreads * kPackLanes<T>),
          .threads = kRunThreads},
         ramp, ends, static_cast<T*>(result.data_ptr()));
}

}  // namespace

void fill_arange(const Tensor& result, Scalar start, Scalar step) {
  const std::int64_t count = result.numel();
  if (result.is_floating_point()) {
    const Ramp<double> ramp = {count, count, start.to<double>(), 0, step.to<double>()};
    return visit_floating(result.dtype(), [&]<typename T>(T) { fill<T>(result, ramp); });
  }
  const auto bits = [](Scalar x) { return static_cast<std::uint64_t>(x.to<std::int64_t>()); };
  const Ramp<std::uint64_t> ramp = {count, count, bits(start), 0, bits(step)};
  visit_size(result.dtype(), [&]<typename Word>(Word) { fill<Word>(result, ramp); });
}

void fill_linspace(const Tensor& result, Scalar start, Scalar end, double step) {
  const std::int64_t count = result.numel();
  const Ramp<double> ramp = {count, count / 2, start.to<double>(), end.to<double>(), step};
  visit_dtype(result.dtype(), [&]<typename T>(T) {
    if constexpr (!std::is_same_v<T, bool>) {
      fill<T>(result, ramp, {.are_given = true, .first = start.to<T>(), .last = end.to<T>()});
    }
  });
}

}  // namespace tessera::internal::cuda
