// The gradient of a convolution's weight, without atomics.
//
// A warp takes a few taps of one filter and a stretch of the positions of y, which its lanes read
// side by side. Each gradient that a lane loads serves all those taps. If there are several
// stretches, a second kernel adds up their sums in a fixed order.

#include <algorithm>
#include <cstdint>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/cuda/kernels/begin.h"
#include "tessera/cuda/kernels/block.h"
#include "tessera/cuda/kernels/convolution/axis.h"
#include "tessera/cuda/kernels/convolution/direct.h"
#include "tessera/cuda/kernels/visit.h"
#include "tessera/cuda/kernels/volume/running_sum.h"

namespace tessera::internal::cuda::convolution {
namespace {

// A whole 3 by 3 kernel, where the registers allow.
template <typename Index>
constexpr int kTaps = volume::kIsNarrow<Index> ? 9 : 3;

// The positions in a stretch: 32 for each lane, which repays the shuffles at the end and keeps a
// float32 sum accurate. Stretches are longer, and compensated, if their sums would be too many.
constexpr std::int64_t kStretch = 32 * kWarpSize;
constexpr std::int64_t kMostSums = std::int64_t{1} << 22;

template <typename T, typename Index>
struct GradientCall {
  volume::Sites<Index> positions;  // of one channel of y
  Axis<Index> axes[kAxes];
  Index tasks;  // one for each warp: by channel of y, channel of its group, stretch and bundle
  volume::Divisor<Index> channels;  // of x in a group
  volume::Divisor<Index> stretches;
  volume::Divisor<Index> bundles;  // of kTaps taps
  volume::Divisor<Index> rows;     // channels of y in a group
  Index stretch;
  Index taps;
  volume::Strides<Index> x_strides;
  volume::Strides<Index> y_strides;
  volume::Strides<Index> w_strides;
  const T* x;
  const T* y;
  T* w;
  Compute<T>* sums;  // [weights, stretches], or null if there is one stretch
};

template <typename T, typename Index>
__global__ void __launch_bounds__(kThreads, kLeastBlocks)
    sum_stretches(const __grid_constant__ GradientCall<T, Index> call) {
  begin_kernel();
  using C = Compute<T>;
  constexpr int kBundle = kTaps<Index>;
  const int lane = static_cast<int>(threadIdx.x) % kWarpSize;
  Index row = volume::thread_number<Index>() / kWarpSize;
  if (row >= call.tasks) return;
  const Index first_tap = volume::take_digit(row, call.bundles) * kBundle;
  const Index stretch = volume::take_digit(row, call.stretches);
  const Index channel = volume::take_digit(row, call.channels);
  const T* const x = call.x + (row / call.rows * call.channels + channel) * call.x_strides.channel;
  const T* const y = call.y + row * call.y_strides.channel;

  // Taps beyond the last wrap around, and are not stored.
  Index taps[kBundle][kAxes];
#pragma unroll
  for (int t = 0; t < kBundle; ++t) {
    Index tap = first_tap + t;
#pragma unroll
    for (int a = kAxes - 1; a >= 0; --a) taps[t][a] = volume::take_digit(tap, call.axes[a].taps);
  }

  volume::RunningSum<C, Index> sums[kBundle];
  const Index first = stretch * call.stretch;
  const Index end = std::min(first + call.stretch, call.positions.count);
  for (Index position = first + lane; position < end; position += kWarpSize) {
    const volume::Site<Index> site = call.positions[position];
    const C grad = cast<C>(y[call.y_strides.of(site)]);
    // The loads come first, so that they are in flight together.
    T pixels[kBundle] = {};
    bool inside[kBundle];
#pragma unroll
    for (int t = 0; t < kBundle; ++t) {
      volume::Site<Index> pixel = {.image = site.image, .channel = 0, .at = {}};
      inside[t] = true;
#pragma unroll
      for (int a = 0; a < kAxes; ++a) {
        const auto& axis = call.axes[a];
        pixel.at[a] = site.at[a] * axis.window.stride + axis.window.offset(taps[t][a]);
        inside[t] = inside[t] && is_inside(pixel.at[a], axis.x_size);
      }
      if (inside[t]) pixels[t] = x[call.x_strides.of(pixel)];
    }
#pragma unroll
    for (int t = 0; t < kBundle; ++t) {
      if (inside[t]) sums[t].add(cast<C>(pixels[t]), grad);
    }
  }

#pragma unroll
  for (int t = 0; t < kBundle; ++t) {
    if (first_tap + t >= call.taps) break;
    const C sum = warp_reduce(sums[t].value());
    if (lane != 0) continue;
    const Index weight = call.w_strides.of({row, channel, {taps[t][0], taps[t][1], taps[t][2]}});
    if (call.sums == nullptr) {
      call.w[weight] = cast<T>(sum);
    } else {
      call.sums[weight * call.stretches + stretch] = sum;
    }
  }
}

// A warp for each weight.
template <typename T>
__global__ void __launch_bounds__(kThreads, kLeastBlocks)
    add_stretches(T* w, const Compute<T>* sums, int weights, int stretches) {
  begin_kernel();
  const int lane = static_cast<int>(threadIdx.x) % kWarpSize;
  const int weight = volume::thread_number<int>() / kWarpSize;
  if (weight >= weights) return;
  volume::RunningSum<Compute<T>, std::int64_t> sum;
  for (int i = lane; i < stretches; i += kWarpSize)
    sum.add(sums[std::int64_t{weight} * stretches + i]);
  const Compute<T> total = warp_reduce(sum.value());
  if (lane == 0) w[weight] = cast<T>(total);
}

LaunchConfig warp_each(std::int64_t count, Device device) {
  return {device, blocks_for(count * kWarpSize, kThreads), kThreads};
}

template <typename T, typename Index>
void launch_sums(const Call& call, std::int64_t stretch) {
  const Tensor& w = call.w;
  const Device device = w.device();
  DimVector shape = to_dims(call.y.sizes());
  shape[1] = 1;
  const volume::Sites<Index> positions(shape, false);
  const std::int64_t stretches = ceil_div(positions.count, stretch);
  const std::int64_t taps = w.size(2) * w.size(3) * w.size(4);
  const std::int64_t bundles = ceil_div(taps, kTaps<Index>);
  const std::int64_t tasks = w.size(0) * w.size(1) * stretches * bundles;

  const Tensor scratch = stretches > 1
                             ? allocate({w.numel(), stretches}, {compute_dtype(w.dtype()), device})
                             : Tensor();
  auto* const sums = stretches > 1 ? static_cast<Compute<T>*>(scratch.data_ptr()) : nullptr;
  launch(sum_stretches<T, Index>, warp_each(tasks, device),
         {.positions = positions,
          .axes = {{call, 0}, {call, 1}, {call, 2}},
          .tasks = static_cast<Index>(tasks),
          .channels = w.size(1),
          .stretches = stretches,
          .bundles = bundles,
          .rows = w.size(0) / call.groups,
          .stretch = static_cast<Index>(stretch),
          .taps = static_cast<Index>(taps),
          .x_strides = volume::Strides<Index>(call.x.strides()),
          .y_strides = volume::Strides<Index>(call.y.strides()),
          .w_strides = volume::Strides<Index>(w.strides()),
          .x = static_cast<const T*>(call.x.data_ptr()),
          .y = static_cast<const T*>(call.y.data_ptr()),
          .w = static_cast<T*>(w.data_ptr()),
          .sums = sums});
  if (stretches > 1) add_up_stretches(w, scratch);
}

}  // namespace

void add_up_stretches(const Tensor& w, const Tensor& sums) {
  visit_floating(w.dtype(), [&]<typename T>(T) {
    launch(add_stretches<T>, warp_each(w.numel(), w.device()), w.data<T>(), sums.data<Compute<T>>(),
           static_cast<int>(w.numel()), static_cast<int>(sums.size(1)));
  });
}

void sum_weight_gradient(const Call& call) {
  check(call.w.is_floating_point(), "input must be floating point, got ", call.w.dtype());
  const std::int64_t positions = call.y.numel() / call.y.size(1);
  const std::int64_t most_stretches = kMostSums / call.w.numel();
  const bool has_room = ceil_div(positions, kStretch) <= most_stretches;
  const std::int64_t stretch =
      has_room ? kStretch : ceil_div(positions, std::max<std::int64_t>(most_stretches, 1));
  visit_floating(call.w.dtype(), [&]<typename T>(T) {
    has_room&& is_narrow(call) ? launch_sums<T, int>(call, stretch)
                               : launch_sums<T, std::int64_t>(call, stretch);
  });
}

}  // namespace tessera::internal::cuda::convolution
