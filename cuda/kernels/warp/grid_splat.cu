// images[image, channel, pixel] += weight * values[channel, point], with atomics.
//
// Bilinear windows that lie close together meet in shared memory first (patch.h). Otherwise, where
// the windows of neighbouring lanes are one pixel apart, the lanes add up their terms for each
// pixel. A row of a window then takes one atomic, not one per tap. From sm_90 on one atomic can add
// a pack, so large windows go to a copy in packs of channels (channel_packs.h).
//
// A float32 sum loses accuracy when a great many points fall together. So a first kernel counts the
// points of each cell, the pixel at which a window starts. Crowded cells, of which there can only
// be few, get float64 sums of their own, which a last kernel adds to the images.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/cuda/kernels/begin.h"
#include "tessera/cuda/kernels/block.h"
#include "tessera/cuda/kernels/lanes.h"
#include "tessera/cuda/kernels/warp/patch.h"
#include "tessera/cuda/kernels/warp/sampler.h"
#include "tessera/ops/warp/grid_sample_gpu.h"

namespace tessera::internal::cuda {
namespace {

// A cell with more points is crowded. The CPU moves its sums to float64 at the same count.
constexpr unsigned kCrowd = 256;

// Of the compute capability.
constexpr int kFirstWithPackedAtomics = 9;

// Cells are numbered through all images. With no `counts`, none is crowded.
struct Crowds {
  unsigned* counts = nullptr;     // by cell
  unsigned* numbers = nullptr;    // by cell, for those that are crowded
  unsigned* found = nullptr;      // how many are
  std::int64_t* cells = nullptr;  // by crowd
  double* sums = nullptr;         // [crowd][channel][pixel of the window]
};

template <typename S>
__global__ void __launch_bounds__(kPointThreads)
    find_crowds(const __grid_constant__ S sampler, std::int64_t pixels, Crowds crowds) {
  begin_kernel();
  const PointTask task = sampler.task();
  const auto window = sampler.locate(task);
  if (!task.exists || !window.touches) return;
  const std::int64_t cell = task.image * pixels + window.offset;
  if (atomicAdd(crowds.counts + cell, 1U) != kCrowd) return;
  const unsigned number = atomicAdd(crowds.found, 1U);
  crowds.numbers[cell] = number;
  crowds.cells[number] = cell;
}

// Atomically, where any of `terms` is not zero.
template <typename T, int kLanes>
TESSERA_INLINE void add_terms(T* to, const Pack<T, kLanes>& terms) {
#pragma unroll
  for (int i = 0; i < kLanes; ++i) {
    if (terms[i] != 0) atomicAdd(to + i, terms[i]);
  }
}

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
TESSERA_INLINE void add_terms(float* to, const Pack<float, 4>& terms) {
  if (terms[0] == 0 && terms[1] == 0 && terms[2] == 0 && terms[3] == 0) return;
  atomicAdd(reinterpret_cast<float4*>(to), make_float4(terms[0], terms[1], terms[2], terms[3]));
}
#endif

// A lane's window `follows` that of the lane before it, and `leads` that of the next.
struct Neighbours {
  bool follows;
  bool leads;
};

// Adds one channel of the windows of a warp, or one pack of them. Terms of weight zero are zero.
template <typename S, typename T, int kLanes>
TESSERA_INLINE void add_window(const S& sampler, const T (&weights)[S::kPixels],
                               const Pack<T, kLanes>& values, Neighbours neighbours, T* first) {
#pragma unroll
  for (int row = 0; row < S::kPixels; row += S::kTaps) {
    Pack<T, kLanes> terms = {};
#pragma unroll
    for (int pixel = row + S::kTaps - 1; pixel >= row; --pixel) {
#pragma unroll
      for (int i = 0; i < kLanes; ++i) {
        if (weights[pixel] != 0) terms[i] = std::fma(weights[pixel], values[i], terms[i]);
      }
      if (pixel == row || !neighbours.leads)
        add_terms(first + sampler.steps[pixel] * kLanes, terms);
      if (pixel == row) break;
      const Pack<T, kLanes> offered = shuffle_up(terms, 1);
#pragma unroll
      for (int i = 0; i < kLanes; ++i) terms[i] = neighbours.follows ? offered[i] : 0;
    }
  }
}

template <typename S, int kLanes>
constexpr bool kTakesPatches = std::is_same_v<S, Sampler<float, float, 2, 2>> && kLanes == 1;

// Calls `add(channel, count, group)` for each group of the task's channels. The next one's loads
// are in flight meanwhile.
template <typename T, typename Add>
TESSERA_INLINE void for_each_group(const PointTask& task, const T* values, std::int64_t stride,
                                   const Add& add) {
  const auto count_from = [&](std::int64_t channel) {
    return static_cast<int>(std::min(task.channels - channel, std::int64_t{kGroupChannels}));
  };
  auto next = load_lanes<kGroupChannels>(values, stride, count_from(0), false);
#pragma unroll 1
  for (std::int64_t channel = 0; channel < task.channels; channel += kGroupChannels) {
    const Pack<T, kGroupChannels> group = next.unpacked();
    values += kGroupChannels * stride;
    next = load_lanes<kGroupChannels>(values, stride, count_from(channel + kGroupChannels), false);
    add(channel, count_from(channel), group);
  }
}

// A pixel of `images` has kLanes channels: one, or a group. A `width` of 1 rules out patches.
template <typename S, int kLanes, typename T = typename S::Element>
__global__ void __launch_bounds__(kPointThreads, kLeastPointBlocks<S>)
    splat_points(const __grid_constant__ S sampler, warp::PointArray array, const T* values,
                 std::int64_t pixels, Divider width, Crowds crowds, T* images) {
  begin_kernel();
  const PointTask task = sampler.task();
  const auto window = sampler.locate(task);
  const std::int64_t cell = task.image * pixels + window.offset;
  values = start_of(values, array, task);
  const std::int64_t channels = blocks_for(sampler.channels, kLanes) * kLanes;
  images += (task.image * channels + task.first_channel) * pixels;

  bool is_live = task.exists && window.touches;
  if (is_live && crowds.counts != nullptr && crowds.counts[cell] > kCrowd) {
    is_live = false;
    double* const sums =
        crowds.sums + (crowds.numbers[cell] * sampler.channels + task.first_channel) * S::kPixels;
#pragma unroll 1
    for (std::int64_t i = 0; i < task.channels * S::kPixels; ++i) {
      const double weight = S::template weight_of<double>(window, static_cast<int>(i % S::kPixels));
      if (weight != 0) atomicAdd(sums + i, weight * values[i / S::kPixels * array.channel_stride]);
    }
  }

  T weights[S::kPixels];
#pragma unroll
  for (int pixel = 0; pixel < S::kPixels; ++pixel) {
    weights[pixel] = is_live ? S::template weight_of<T>(window, pixel) : 0;
  }
  if constexpr (kTakesPatches<S, kLanes>) {
    if (width.divisor() > 1) {
      if (const SharedPatch patch(width, window.offset, is_live); patch.fits()) {
        return for_each_group(task, values, array.channel_stride,
                              [&](std::int64_t channel, int count, const auto& group) {
                                patch.add(weights, group, count, pixels, images + channel * pixels);
                              });
      }
    }
  }
  if (__ballot_sync(kFullWarp, is_live) == 0) return;

  images += window.offset * kLanes;
  // The first lane gets its own cell back, and so follows none.
  const bool follows = shuffle_up(cell, 1) + 1 == cell;
  const bool leads = (__ballot_sync(kFullWarp, follows) >> threadIdx.x % kWarpSize & 2U) != 0;
  for_each_group(task, values, array.channel_stride,
                 [&](std::int64_t channel, int count, Pack<T, kGroupChannels> group) {
                   if constexpr (kLanes == kGroupChannels) {
                     add_window(sampler, weights, group, {follows, leads},
                                images + channel * pixels);
                   } else {
#pragma unroll 1
                     for (int i = 0; i < count; ++i) {
                       add_window(sampler, weights, Pack<T, 1>{{group[0]}}, {follows, leads},
                                  images + (channel + i) * pixels);
                       group = {{group[1], group[2], group[3], 0}};
                     }
                   }
                 });
}

// The blocks take turns at the crowds.
template <typename S>
__global__ void __launch_bounds__(kPointThreads, kLeastPointBlocks<S>)
    add_crowds(const __grid_constant__ S sampler, std::int64_t pixels, Crowds crowds,
               float* images) {
  begin_kernel();
  const std::int64_t count = sampler.channels * S::kPixels;
  for (std::int64_t crowd = blockIdx.x; crowd < *crowds.found; crowd += gridDim.x) {
    const std::int64_t cell = crowds.cells[crowd];
    float* const first = images + cell / pixels * sampler.channels * pixels + cell % pixels;
    for (std::int64_t i = threadIdx.x; i < count; i += kPointThreads) {
      atomicAdd(first + i / S::kPixels * pixels + sampler.steps[i % S::kPixels],
                static_cast<float>(crowds.sums[crowd * count + i]));
    }
  }
}

// Fills `images` with all but the crowds.
template <typename S>
void add_points(const S& sampler, const warp::Sampling& sampling, const warp::PointArray& values,
                std::int64_t pixels, const Crowds& crowds, const Tensor& images) {
  using T = typename S::Element;
  const Device device = images.device();
  const bool has_patches = kTakesPatches<S, 1> && sampler.order.is_tiled() && sampling.sizes[1] > 1;
  LaunchConfig config = sampler.config(device);
  if (has_patches) config.shared_bytes = SharedPatch::kSharedBytes;
  const auto add_to = [&](auto* kernel, const Tensor& sums) {
    fill_elements(sums, 0);
    launch(kernel, config, sampler, values, static_cast<const T*>(values.data), pixels,
           Divider(has_patches ? sampling.sizes[0] : 1), crowds, sums.data<T>());
  };
  if constexpr (std::is_same_v<typename S::Offset, int> && S::kPixels >= kLeastPackedWindow) {
    if (limits_of(device).major >= kFirstWithPackedAtomics && prefers_packs(sampling, device)) {
      const Tensor packs = allocate(
          {sampling.images, blocks_for(sampling.channels, kGroupChannels), pixels, kGroupChannels},
          images.options());
      add_to(splat_points<S, kGroupChannels>, packs);
      return unpack_channels(sampling, packs.data<float>(), images);
    }
  }
  add_to(splat_points<S, 1>, images);
}

template <typename S>
void splat(const warp::Sampling& sampling, const S& sampler, const warp::PointArray& values,
           const Tensor& images) {
  const Device device = images.device();
  const std::int64_t cells = images.numel() / sampler.channels;
  const std::int64_t pixels = cells / images.size(0);
  if constexpr (std::is_same_v<typename S::Element, float>) {
    const std::int64_t most = sampler.points / (kCrowd + 1) * images.size(0);
    if (most == 0) return add_points(sampler, sampling, values, pixels, {}, images);

    // All parts are counted in float64 elements, and cleared by one launch.
    const std::int64_t sums = most * sampler.channels * S::kPixels;
    const Tensor scratch = allocate_zeros(sums + most + cells + 1, {DType::kFloat64, device});
    Crowds crowds = {.sums = scratch.data<double>()};
    crowds.cells = reinterpret_cast<std::int64_t*>(crowds.sums + sums);
    crowds.counts = reinterpret_cast<unsigned*>(crowds.cells + most);
    crowds.numbers = crowds.counts + cells;
    crowds.found = crowds.numbers + cells;
    LaunchConfig config = sampler.config(device);
    config.blocks.y = 1;
    launch(find_crowds<S>, config, sampler, pixels, crowds);
    add_points(sampler, sampling, values, pixels, crowds, images);
    config.blocks.x = std::min<std::int64_t>(most, limits_of(device).multiprocessors);
    launch(add_crowds<S>, config, sampler, pixels, crowds, images.data<float>());
  } else {
    add_points(sampler, sampling, values, pixels, {}, images);
  }
}

}  // namespace

void grid_splat(const warp::Sampling& sampling, const warp::PointArray& values,
                const Tensor& images) {
  const std::int64_t strides[] = {1, sampling.sizes[0], sampling.sizes[0] * sampling.sizes[1]};
  visit_sampler<false>(sampling, strides, [&]<typename S>() {
    splat(sampling, S(sampling, strides, slices_wanted(sampling, images.device())), values, images);
  });
}

}  // namespace tessera::internal::cuda
