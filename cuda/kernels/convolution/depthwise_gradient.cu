// The gradient of a depthwise convolution's weight, by the bands of column.h and without atomics.
//
// A position is one column of one band of y. A warp takes a stretch of them, and one column of the
// filter. Its lanes are neighbouring positions, or with channels last neighbouring channels.

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "tessera/core/internal/make_tensor.h"
#include "tessera/cuda/kernels/begin.h"
#include "tessera/cuda/kernels/block.h"
#include "tessera/cuda/kernels/convolution/column.h"
#include "tessera/cuda/kernels/convolution/direct.h"

namespace tessera::internal::cuda::convolution {
namespace {

// A thread takes as many positions as leave each multiprocessor about so many warps, within these
// bounds. The lower repays the shuffles, and the upper keeps a float32 sum accurate.
constexpr std::int64_t kWantedWarps = 64;
constexpr std::int64_t kFewestTurns = 4;
constexpr std::int64_t kMostTurns = 64;

template <typename T>
struct ColumnsCall {
  volume::Sites<int> positions;
  Axis<int> across;
  volume::Divisor<int> stretches;
  int tasks;  // one for each warp: by its first channel, stretch and column of the filter
  int stretch;
  int channels;
  bool lanes_are_channels;
  int padding;  // at the top
  int x_rows;
  int y_rows;
  volume::Strides<int> x_strides;
  volume::Strides<int> y_strides;
  volume::Strides<int> w_strides;
  const T* x;
  const T* y;
  float* sums;  // [weights, stretches]
};

// One position's terms for each row of the filter.
template <typename B, typename T>
TESSERA_INLINE void add_position(const ColumnsCall<T>& call, const volume::Site<int>& site, int x,
                                 float (&sums)[B::kHeight]) {
  const int band = site.at[kDown];
  const RowRange<B::kRows> y_rows(B::first_row(band, call.padding), call.y_rows,
                                  call.y_strides.along[kDown]);
  const RowRange<B::kSources> x_rows(B::first_source(band, call.padding), call.x_rows,
                                     call.x_strides.along[kDown]);
  float grads[B::kRows];
  float pixels[B::kSources];
  y_rows.load(call.y + call.y_strides.of({site.image, site.channel, {0, 0, site.at[kAcross]}}),
              grads);
  x_rows.load(call.x + call.x_strides.of({site.image, site.channel, {0, 0, x}}), pixels);
  const auto sum_of = [&](int tap, bool skips_padding) {
    float sum = 0;
#pragma unroll
    for (int r = 0; r < B::kRows; ++r) {
      const int i = B::source_of(r, tap);
      if (!skips_padding || (y_rows.has(r) && x_rows.has(i)))
        sum = std::fma(grads[r], pixels[i], sum);
    }
    return sum;
  };
  float terms[B::kHeight];
  float total = 0;
#pragma unroll
  for (int j = 0; j < B::kHeight; ++j) total += terms[j] = sum_of(j, false);
  if (std::isnan(total)) {  // perhaps from a zero that stands for padding
#pragma unroll
    for (int j = 0; j < B::kHeight; ++j) terms[j] = sum_of(j, true);
  }
#pragma unroll
  for (int j = 0; j < B::kHeight; ++j) sums[j] += terms[j];
}

template <typename T, int kHeight, int kStride>
__global__ void __launch_bounds__(kThreads, (kStride == 1 ? kColumnBlocks : kLeastBlocks))
    sum_columns(const __grid_constant__ ColumnsCall<T> call) {
  begin_kernel();
  const int lane = static_cast<int>(threadIdx.x) % kWarpSize;
  int task = static_cast<int>(blockIdx.x * (kThreads / kWarpSize) + threadIdx.x / kWarpSize);
  if (task >= call.tasks) return;
  const int k = volume::take_digit(task, call.across.taps);
  const int stretch = volume::take_digit(task, call.stretches);
  const int channel = call.lanes_are_channels ? task * kWarpSize + lane : task;
  if (channel >= call.channels) return;

  float sums[kHeight] = {};
  const int first = stretch * call.stretch;
  const int end = std::min(first + call.stretch, call.positions.count);
#pragma unroll 1
  for (int position = call.lanes_are_channels ? first : first + lane; position < end;
       position += call.lanes_are_channels ? 1 : kWarpSize) {
    volume::Site<int> site = call.positions[position];
    site.channel = channel;
    const int x = call.across.template across<false>(site.at[kAcross], k);
    if (x >= 0) add_position<Band<kHeight, kStride, false>>(call, site, x, sums);
  }

#pragma unroll
  for (int j = 0; j < kHeight; ++j) {
    const float sum = call.lanes_are_channels ? sums[j] : warp_reduce(sums[j]);
    if (!call.lanes_are_channels && lane != 0) continue;
    call.sums[std::int64_t{call.w_strides.of({channel, 0, {0, j, k}})} * call.stretches + stretch] =
        sum;
  }
}

template <typename T, int kHeight, int kStride>
void launch_columns(const Call& call) {
  const Device device = call.w.device();
  DimVector shape = to_dims(call.y.sizes());
  shape[1] = 1;
  shape[2 + kDown] = ceil_div(shape[2 + kDown], Band<kHeight, kStride, false>::kRows);
  const volume::Sites<int> positions(shape, false);
  const bool lanes_are_channels = call.y.stride(1) == 1 && call.groups >= kWarpSize / 4;
  const std::int64_t at_once = lanes_are_channels ? 1 : kWarpSize;
  const std::int64_t columns =
      ceil_div(call.groups, kWarpSize / at_once) * call.w.size(2 + kAcross);
  const std::int64_t turns = std::clamp(
      positions.count * columns / (at_once * kWantedWarps * limits_of(device).multiprocessors),
      kFewestTurns, kMostTurns);
  const std::int64_t stretches = ceil_div(positions.count, turns * at_once);
  const Tensor sums = allocate({call.w.numel(), stretches}, {DType::kFloat32, device});
  launch(sum_columns<T, kHeight, kStride>,
         {device, blocks_for(columns * stretches * kWarpSize, kThreads), kThreads},
         {.positions = positions,
          .across = {call, kAcross},
          .stretches = stretches,
          .tasks = static_cast<int>(columns * stretches),
          .stretch = static_cast<int>(turns * at_once),
          .channels = static_cast<int>(call.groups),
          .lanes_are_channels = lanes_are_channels,
          .padding = static_cast<int>(call.windows[kDown].padding),
          .x_rows = static_cast<int>(call.x.size(2 + kDown)),
          .y_rows = static_cast<int>(call.y.size(2 + kDown)),
          .x_strides = volume::Strides<int>(call.x.strides()),
          .y_strides = volume::Strides<int>(call.y.strides()),
          .w_strides = volume::Strides<int>(call.w.strides()),
          .x = static_cast<const T*>(call.x.data_ptr()),
          .y = static_cast<const T*>(call.y.data_ptr()),
          .sums = sums.data<float>()});
  add_up_stretches(call.w, sums);
}

}  // namespace

bool try_depthwise_gradient(const Call& call) {
  // The tasks and the weights then fit an int, with a warp for each.
  if (call.w.numel() > kPieceLimit / kWarpSize ||
      call.y.numel() / kMostTurns > kPieceLimit / kWarpSize / call.w.size(2 + kAcross)) {
    return false;
  }
  return visit_columns(call, [&]<typename T, int kHeight, int kStride>() {
    launch_columns<T, kHeight, kStride>(call);
  });
}

}  // namespace tessera::internal::cuda::convolution
