// slopes[image, point, axis] = the sum over channels of values[channel, point] times the slope of
// the interpolated channel along that axis.
//
// The slices of a point lie along y of one block, and meet in shared memory.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include "tessera/cuda/kernels/begin.h"
#include "tessera/cuda/kernels/block.h"
#include "tessera/cuda/kernels/warp/window_sum.h"
#include "tessera/ops/warp/grid_sample_gpu.h"

namespace tessera::internal::cuda {
namespace {

// The channels that are added up in the compute type before their sum moves to float64.
constexpr std::int64_t kChannelRun = 32;

// A block keeps at least this many points side by side, a sector's worth, if there are so many.
constexpr std::uint64_t kLeastBlockWidth = 8;

// Adds the slopes of the first `count` lanes, times their `values`, which are `step` apart.
template <typename C, int kAxes, int kLanes, typename T>
TESSERA_INLINE void add_slopes(C (&sums)[kAxes], const Jet<C, kLanes>& jet, const T* values,
                               std::int64_t step, int count) {
#pragma unroll
  for (int i = 0; i < kLanes; ++i) {
    const C value = i < count ? cast<C>(values[i * step]) : 0;
#pragma unroll
    for (int a = 0; a < kAxes; ++a) sums[a] = std::fma(value, jet.slopes[a][i], sums[a]);
  }
}

template <typename S, typename T = typename S::Element>
__global__ void __launch_bounds__(kPointThreads, kLeastPointBlocks<S>)
    sum_slopes(const __grid_constant__ S sampler, warp::PointArray array, const T* values,
               PlaneSteps planes, const T* input, T* slopes) {
  begin_kernel();
  using C = Compute<T>;
  constexpr int kAxes = S::kAxes;
  const PointTask task = sampler.task();
  const auto window = sampler.locate(task);
  input += task.image * planes.image + planes.to_channel(task.first_channel) + window.offset;
  values = start_of(values, array, task);

  double sums[kAxes] = {};
  for (std::int64_t begin = 0; begin < task.channels; begin += kChannelRun) {
    const std::int64_t end =
        begin + kChannelRun < task.channels ? begin + kChannelRun : task.channels;
    C run[kAxes] = {};
    const auto add = [&](std::int64_t channel, int count, const auto& read) {
      add_slopes(run, window_sum<kAxes>(sampler, window, read),
                 values + channel * array.channel_stride, array.channel_stride, count);
    };
    for_each_run<S>(planes, input, begin, end, add);
#pragma unroll
    for (int a = 0; a < kAxes; ++a) sums[a] += run[a];
  }

  double* const shared = shared_memory<double>();  // [axis][slice][point]
#pragma unroll
  for (int a = 0; a < kAxes; ++a) {
    if (!std::isfinite(sums[a])) {
      sums[a] = 0;
#pragma unroll 1
      for (std::int64_t channel = 0; channel < task.channels; ++channel) {
        const double slope = careful_sum(sampler, window, input + planes.to_channel(channel), a);
        if (slope != 0) sums[a] += slope * cast<double>(values[channel * array.channel_stride]);
      }
    }
    if (threadIdx.y > 0) shared[a * kPointThreads + thread_in_block()] = sums[a];
  }
  if (blockDim.y > 1) __syncthreads();
  if (threadIdx.y > 0 || !task.exists) return;
#pragma unroll
  for (int a = 0; a < kAxes; ++a) {
#pragma unroll 1
    for (unsigned other = threadIdx.x + blockDim.x; other < kPointThreads; other += blockDim.x) {
      sums[a] += shared[a * kPointThreads + other];
    }
    slopes[task.number * kAxes + a] = cast<T>(sums[a] * sampler.axes[a].scale);
  }
}

}  // namespace

void grid_slope(const warp::Sampling& sampling, const warp::PointArray& values,
                const warp::ImageArray& input, const Tensor& slopes) {
  const Device device = slopes.device();
  const std::int64_t count = sampling.images * sampling.points;
  const std::int64_t slices =
      std::min(std::bit_floor<std::uint64_t>(slices_wanted(sampling, device)),
               kPointThreads / std::min(std::bit_ceil<std::uint64_t>(count), kLeastBlockWidth));
  const std::int64_t width = kPointThreads / slices;
  const SourceImages source = source_images(sampling, input, device);
  visit_sampler<true>(sampling, source.strides, [&]<typename S>() {
    using T = typename S::Element;
    if constexpr (S::kTaps > 1) {
      const S sampler(sampling, source.strides, slices);
      launch(sum_slopes<S>,
             {.device = device,
              .blocks = blocks_for(sampler.order.items(), width),
              .threads = {width, slices},
              .shared_bytes = sizeof(double) * S::kAxes * kPointThreads},
             sampler, values, static_cast<const T*>(values.data), source.planes,
             static_cast<const T*>(source.data), slopes.data<T>());
    }
  });
}

}  // namespace tessera::internal::cuda
