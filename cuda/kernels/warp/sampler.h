// What the kernels of grid_sample have in common. A thread takes one point and a slice of its
// channels, and finds the point's window (ops/warp/grid_axis.h) once for all of them. The lanes of
// a warp take neighbouring points, so a smooth grid gives coalesced accesses.

#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "tessera/cuda/kernels/element.h"
#include "tessera/cuda/kernels/items.h"
#include "tessera/cuda/kernels/warp/channel_packs.h"
#include "tessera/ops/warp/grid_axis.h"
#include "tessera/ops/warp/sampling.h"

namespace tessera::internal::cuda {

// Small blocks, since the larger windows take many registers.
inline constexpr int kPointThreads = 128;

// Without this launch bound, ptxas gives up loads in flight for occupancy, and even spills.
template <typename S>
inline constexpr int kLeastPointBlocks = S::kPixels <= 4 && sizeof(typename S::Offset) == 4 ? 7 : 4;

// Into how many slices to cut the channels, so that there are threads enough to fill the GPU.
inline std::int64_t slices_wanted(const warp::Sampling& sampling, Device device) {
  constexpr std::int64_t kThreadsPerMultiprocessor = 2048;
  const std::int64_t threads = limits_of(device).multiprocessors * kThreadsPerMultiprocessor;
  return std::min({blocks_for(threads, sampling.images * sampling.points),
                   blocks_for(sampling.channels, kGroupChannels), kMaxGridHeight});
}

// Deals out the points to threads. Where the grid's rows allow, each kPointThreads take a tile of
// it, whose windows share more pixels than those of a piece of one row, however the grid is turned.
class PointOrder {
 public:
  struct Place {
    std::int64_t image;
    std::int64_t point;
    bool exists;  // a thread without a point repeats a nearby one
  };

  explicit PointOrder(const warp::Sampling& sampling)
      : count_(sampling.images * sampling.points), points_(sampling.points), items_(count_) {
    const std::int64_t rows = sampling.points / sampling.row_points;
    const std::int64_t across = blocks_for(sampling.row_points, kTileWidth);
    const std::int64_t tiles = across * blocks_for(rows, kPointThreads / kTileWidth);
    const std::int64_t items = sampling.images * tiles * kPointThreads;
    if (items > count_ + count_ / 4 || items > INT32_MAX) return;
    items_ = items;
    columns_ = static_cast<int>(sampling.row_points);
    rows_ = static_cast<int>(rows);
    across_ = Divider(across);
    tiles_ = Divider(tiles);
  }

  constexpr std::int64_t items() const { return items_; }
  constexpr bool is_tiled() const { return rows_ > 0; }

  // Up to a multiple of kPointThreads, `item` may be past the end.
  TESSERA_INLINE Place place_of(std::int64_t item) const {
    if (!is_tiled()) {
      const auto [image, point] = points_.divide(std::min(item, count_ - 1));
      return {image, point, item < count_};
    }
    const auto own = static_cast<unsigned>(item);
    const auto [image, tile] = tiles_.divide(static_cast<int>(own / kPointThreads));
    const auto [down, across] = across_.divide(tile);
    const int x = across * kTileWidth + static_cast<int>(own % kTileWidth);
    const int y = static_cast<int>((down * kPointThreads + own % kPointThreads) / kTileWidth);
    return {image, std::min(y, rows_ - 1) * columns_ + std::min(x, columns_ - 1),
            x < columns_ && y < rows_};
  }

 private:
  static constexpr int kTileWidth = kWarpSize;

  std::int64_t count_;
  LongDivider points_;
  std::int64_t items_;
  int columns_ = 0;
  int rows_ = 0;
  Divider across_;
  Divider tiles_;  // of an image
};

struct PointTask {
  std::int64_t number;  // of the point, counted through all images
  std::int64_t image;
  std::int64_t point;
  std::int64_t first_channel;
  std::int64_t channels;
  bool exists;
};

// The element of `array` for the point and the first channel of `task`.
template <typename T>
TESSERA_INLINE const T* start_of(const T* data, const warp::PointArray& array,
                                 const PointTask& task) {
  return data + task.image * array.image_stride + task.first_channel * array.channel_stride +
         task.point * array.point_stride;
}

// A kernel parameter. Elements are T, positions are Real, and windows have kTaps on each of kAxes.
template <typename T, typename Real, int kWindowAxes, int kWindowTaps>
struct Sampler {
  using Element = T;
  using C = Compute<T>;
  using Offset = std::conditional_t<std::is_same_v<Real, float>, int, std::int64_t>;

  static constexpr int kAxes = kWindowAxes;
  static constexpr int kTaps = kWindowTaps;
  static constexpr int kTapBits = kTaps / 2;             // of a tap's number on one axis
  static constexpr int kPixels = 1 << kTapBits * kAxes;  // of a window, numbered with x fastest

  struct Window {
    Offset offset;  // of its first pixel
    C weights[kAxes][kTaps];
    C slopes[kAxes][kTaps];
    bool touches;
  };

  // Offsets will be in terms of `pixel_strides`.
  Sampler(const warp::Sampling& sampling, const std::int64_t (&pixel_strides)[warp::kMaxAxes],
          std::int64_t slices)
      : grid(sampling.grid),
        order(sampling),
        points(sampling.points),
        channels(sampling.channels),
        slice(blocks_for(channels, slices * kGroupChannels) * kGroupChannels) {
    for (int a = 0; a < kAxes; ++a) {
      const std::int64_t size = sampling.sizes[a];
      axes[a] = warp::make_grid_axis<Real>(size, kAxes, kTaps, sampling.padding,
                                           sampling.align_corners, sampling.orders[a]);
      strides[a] = static_cast<Offset>(size > 1 ? pixel_strides[a] : 0);
      for (int pixel = 0; pixel < kPixels; ++pixel) {
        steps[pixel] += strides[a] * std::min<std::int64_t>(tap_of(pixel, a), size - 1);
      }
    }
  }

  static constexpr int tap_of(int pixel, int axis) {
    return pixel >> kTapBits * axis & (kTaps - 1);
  }

  // Points along x, and slices along y of the grid.
  LaunchConfig config(Device device) const {
    return {.device = device,
            .blocks = {blocks_for(order.items(), kPointThreads), blocks_for(channels, slice)},
            .threads = kPointThreads};
  }

  TESSERA_INLINE PointTask task() const {
    const auto [image, point, exists] = order.place_of(item_of_thread());
    const std::int64_t first = (blockIdx.y * blockDim.y + threadIdx.y) * slice;
    return {.number = image * points + point,
            .image = image,
            .point = point,
            .first_channel = first,
            .channels = std::min(slice, channels - first),
            .exists = exists};
  }

  TESSERA_INLINE Window locate(const PointTask& task) const {
    const T* const coordinates = static_cast<const T*>(grid.data) + task.image * grid.image_stride +
                                 task.point * grid.point_stride;
    Real at[kAxes];
#pragma unroll
    for (int a = 0; a < kAxes; ++a) at[a] = cast<Real>(coordinates[a * grid.channel_stride]);
    Window window = {.offset = 0, .weights = {}, .slopes = {}, .touches = true};
#pragma unroll
    for (int a = 0; a < kAxes; ++a) {
      const auto along = warp::window_at<kTaps>(axes[a], math::Lane<Real>(at[a]));
      window.offset += static_cast<Offset>(along.start.raw) * strides[a];
      window.touches = window.touches && along.touches.raw;
#pragma unroll
      for (int tap = 0; tap < kTaps; ++tap) {
        window.weights[a][tap] = static_cast<C>(along.weights[tap].raw);
        window.slopes[a][tap] = static_cast<C>(along.slopes[tap].raw);
      }
    }
    return window;
  }

  // The weight of a pixel of `window`, or its slope along `slope_axis`. It selects among the taps,
  // since indexing them by a variable would take the window out of registers.
  template <typename Result>
  TESSERA_INLINE static Result weight_of(const Window& window, int pixel, int slope_axis = -1) {
    Result product = 1;
#pragma unroll
    for (int a = 0; a < kAxes; ++a) {
      C factor = 0;
#pragma unroll
      for (int tap = 0; tap < kTaps; ++tap) {
        const C weight = window.weights[a][tap];
        const C slope = window.slopes[a][tap];
        if (tap == tap_of(pixel, a)) factor = a == slope_axis ? slope : weight;
      }
      product *= factor;
    }
    return product;
  }

  warp::GridAxis<Real> axes[kAxes] = {};
  Offset strides[kAxes] = {};
  Offset steps[kPixels] = {};  // from a window's first pixel; the taps past a short axis repeat
  warp::PointArray grid;
  PointOrder order;
  std::int64_t points;  // per image
  std::int64_t channels;
  std::int64_t slice;
};

// Calls `f.template operator()<Sampler>()` with the one that fits. 16-bit floats count only
// `kWith16Bits`, and never need float64 positions.
template <bool kWith16Bits, typename F>
void visit_sampler(const warp::Sampling& sampling, const std::int64_t (&strides)[warp::kMaxAxes],
                   const F& f) {
  warp::with_window(sampling, [&]<int kAxes, int kTaps>() {
    if constexpr (kWith16Bits) {
      if (sampling.dtype == DType::kFloat16) {
        return f.template operator()<Sampler<Float16, float, kAxes, kTaps>>();
      }
      if (sampling.dtype == DType::kBFloat16) {
        return f.template operator()<Sampler<BFloat16, float, kAxes, kTaps>>();
      }
    }
    if (sampling.dtype == DType::kFloat64) {
      f.template operator()<Sampler<double, double, kAxes, kTaps>>();
    } else if (warp::needs_double(sampling, strides)) {
      f.template operator()<Sampler<float, double, kAxes, kTaps>>();
    } else {
      f.template operator()<Sampler<float, float, kAxes, kTaps>>();
    }
  });
}

}  // namespace tessera::internal::cuda
