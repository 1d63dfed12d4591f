// samples[image, channel, point] = the weighted sum over the point's window.

#include <cmath>
#include <cstdint>

#include "tessera/cuda/kernels/begin.h"
#include "tessera/cuda/kernels/warp/window_sum.h"
#include "tessera/ops/warp/grid_sample_gpu.h"

namespace tessera::internal::cuda {
namespace {

template <typename S, typename T = typename S::Element>
__global__ void __launch_bounds__(kPointThreads, kLeastPointBlocks<S>)
    sample_points(const __grid_constant__ S sampler, PlaneSteps planes, const T* input,
                  T* samples) {
  begin_kernel();
  const PointTask task = sampler.task();
  if (!task.exists) return;
  const auto window = sampler.locate(task);
  input += task.image * planes.image + planes.to_channel(task.first_channel) + window.offset;
  samples += (task.image * sampler.channels + task.first_channel) * sampler.points + task.point;

  bool are_finite = true;
  const auto store = [&]<typename Reader>(std::int64_t channel, int count, const Reader& read) {
    const auto sums = window_sum<S::kAxes>(sampler, window, read).value;
#pragma unroll
    for (int i = 0; i < Reader::kLanes; ++i) {
      if (i < count) samples[(channel + i) * sampler.points] = cast<T>(sums[i]);
      if (!std::isfinite(sums[i])) are_finite = false;
    }
  };
  for_each_run<S>(planes, input, 0, task.channels, store);
  if (are_finite) return;

#pragma unroll 1
  for (std::int64_t channel = 0; channel < task.channels; ++channel) {
    T& sample = samples[channel * sampler.points];
    if (std::isfinite(cast<Compute<T>>(sample))) continue;
    sample = cast<T>(careful_sum(sampler, window, input + planes.to_channel(channel)));
  }
}

}  // namespace

void grid_sample(const warp::Sampling& sampling, const warp::ImageArray& input,
                 const Tensor& samples) {
  const Device device = samples.device();
  const SourceImages source = source_images(sampling, input, device);
  visit_sampler<true>(sampling, source.strides, [&]<typename S>() {
    using T = typename S::Element;
    const S sampler(sampling, source.strides, slices_wanted(sampling, device));
    launch(sample_points<S>, sampler.config(device), sampler, source.planes,
           static_cast<const T*>(source.data), samples.data<T>());
  });
}

}  // namespace tessera::internal::cuda
