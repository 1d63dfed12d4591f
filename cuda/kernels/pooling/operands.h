// The host's side of walk.h: from the tensors of a pooling to the arguments of its kernel.

#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "tessera/cuda/kernels/pooling/walk.h"
#include "tessera/ops/pooling/block.h"

namespace tessera::internal::cuda::pool {

// A float32 sum of more terms than this is left to a wide kernel, which compensates.
inline constexpr std::int64_t kLongestPlainSum = 64;

// With fewer threads than this on each multiprocessor, a GPU waits for its loads.
inline constexpr std::int64_t kBusyThreads = 512;

// Shorter rows of a window are not worth a team's shuffles.
inline constexpr std::int64_t kShortestSharedRow = 4;

template <typename Index>
AxisOf<Index> axis_as(const pooling::Axis& axis) {
  return {static_cast<Index>(axis.size),    static_cast<Index>(axis.windows),
          static_cast<Index>(axis.kernel),  axis.stride,
          static_cast<Index>(axis.padding), axis.dilation};
}

struct Operands {
  // `indices` may be undefined.
  Operands(const pooling::Geometry& windows, const Tensor& input_side, const Tensor& result_side,
           const Tensor& index_side = {})
      : geometry(windows),
        device(input_side.device()),
        elements(input_side, windows.axes()),
        results(result_side, windows.axes()),
        indices(index_side.defined() ? index_side : result_side, windows.axes()) {
    pooling::merge_batch_into_channels({&elements, &results, &indices});  // fewer idle lanes
  }

  const pooling::Axis& axis(int a) const { return geometry.axis(pooling::kDepth + a); }

  bool is_channels_last() const {
    return elements.strides[pooling::kChannels] == 1 && elements.sizes[pooling::kChannels] > 1;
  }

  // The most elements in a window, and the most windows that hold an element.
  std::int64_t taps() const {
    std::int64_t count = 1;
    for (int a = 0; a < kAxes; ++a) count *= std::min(axis(a).kernel, axis(a).size);
    return count;
  }
  std::int64_t overlap() const {
    std::int64_t count = 1;
    for (int a = 0; a < kAxes; ++a) {
      count *=
          std::min({axis(a).windows, axis(a).kernel, ceil_div(reach(axis(a)), axis(a).stride)});
    }
    return count;
  }

  // The threads that share a window in a forward pass. They are several if single ones would read
  // far apart, or would be too few.
  int team() const {
    const pooling::Axis& row = axis(kAxes - 1);
    const std::int64_t length = std::min({row.kernel, row.size, std::int64_t{kWarpSize}});
    if (length < kShortestSharedRow) return 1;
    const auto size = static_cast<int>(std::bit_floor(static_cast<unsigned>(length)));
    const bool are_far_apart = !is_channels_last() && row.stride >= size;
    const bool are_few = results.numel() < limits_of(device).multiprocessors * kBusyThreads;
    return are_far_apart || are_few ? size : 1;
  }

  // Whether most lanes of a narrow kernel would have no channel.
  template <typename T>
  bool prefers_one_lane() const {
    return 4 * elements.sizes[pooling::kChannels] <= kLanesOf<T, int>;
  }

  bool is_narrow(int team = 1) const {
    for (int a = 0; a < kAxes; ++a) {
      if (std::max({axis(a).size, axis(a).stride, axis(a).dilation, reach(axis(a))}) >
          volume::kLongestNarrow) {
        return false;
      }
    }
    const auto fits = [](const pooling::Block& block) {
      return volume::is_narrow(block.sizes, block.strides);
    };
    return fits(elements) && fits(results) && fits(indices) &&
           results.numel() * team <= kPieceLimit;
  }

  // `shape` is that of the sites to be written.
  template <typename Index, int kLanes>
  Walk<Index, kLanes> walk(pooling::Extents shape, int team = 1) const {
    shape[pooling::kChannels] = ceil_div(shape[pooling::kChannels], kLanes);
    return {.sites = {shape, is_channels_last()},
            .axes = {axis_as<Index>(axis(0)), axis_as<Index>(axis(1)), axis_as<Index>(axis(2))},
            .channels = static_cast<Index>(elements.sizes[pooling::kChannels]),
            .team_shift = std::countr_zero(static_cast<unsigned>(team))};
  }

  template <typename Index, int kLanes>
  LaunchConfig config(const Walk<Index, kLanes>& work) const {
    return {.device = device,
            .blocks = blocks_for(std::int64_t{work.sites.count} * work.team(), kThreads),
            .threads = kThreads};
  }

  const pooling::Geometry& geometry;
  Device device;
  pooling::Block elements;  // the input, or its gradient
  pooling::Block results;   // the result, or its gradient
  pooling::Block indices;
};

template <typename T>
T* data_of(const pooling::Block& block) {
  return reinterpret_cast<T*>(block.data);
}

template <typename T, typename Index, int kLanes>
Layout<Index> layout_of(const pooling::Block& block) {
  bool packed = block.strides[pooling::kChannels] == 1 &&
                block.sizes[pooling::kChannels] % kLanes == 0 &&
                is_pack_aligned<kLanes>(data_of<T>(block));
  for (const int dim : {pooling::kBatch, pooling::kDepth, pooling::kHeight, pooling::kWidth}) {
    packed = packed && (block.sizes[dim] == 1 || block.strides[dim] % kLanes == 0);
  }
  return {.strides = volume::Strides<Index>(block.strides), .packed = packed};
}

}  // namespace tessera::internal::cuda::pool
