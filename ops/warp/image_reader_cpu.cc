// Planar images are read in place while neighbouring points fall on neighbouring pixels. When they
// do not, as in a random or rotated grid, every channel of every point costs cache misses of its
// own. It then pays to stage images with their channels side by side, so that those share lines.

#include <cstdint>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/ops/warp/image_reader.h"
#include "tessera/ops/warp/interleave.h"
#include "tessera/ops/warp/window_table.h"

namespace tessera::internal::warp {
inline namespace TESSERA_ISA {
namespace {

// With fewer channels, most of a staged pixel would be padding.
constexpr std::int64_t kMinStagedChannels = 3;

// Staging copies the whole image, which sparser points do not repay.
constexpr std::int64_t kMaxStagedPixelsPerPoint = 4;

// In a small image, staging a pixel costs as much as loading this many taps one by one.
constexpr std::int64_t kStagingCost = 3;

// Small images are staged several at a time, up to what the threads' second-level caches hold.
constexpr std::int64_t kStagedBytes = 1 << 20;

// A plane of this size stays in the first-level cache, wherever points fall.
constexpr std::int64_t kCachedPlaneBytes = 16 << 10;

// The first block of a thread's chunk is not prefetched. So chunks have this many blocks, as long
// as that leaves enough of them for the threads to share evenly.
constexpr std::int64_t kPrefetchedBlocks = 16;
constexpr std::int64_t kMinChunks = 64;

// Points that jump further than this miss the cache whatever the layout. With few channels, one
// small plane at a time then does about as well as staging, and needs no memory.
constexpr double kJumpLines = 8;
constexpr std::int64_t kMaxChannelsForJumps = 4;

// Estimates, from a few pairs of consecutive points of `image`, the share of points that need a
// cache line which the point before did not, and that staging would help.
template <typename T>
double scatter_of(const Sampling& sampling, std::int64_t image) {
  constexpr int kPairs = 16;
  constexpr double kGoldenRatio = 0.6180339887;  // spreads the pairs over rows and columns alike
  double total = 0;
  for (int pair = 1; pair <= kPairs; ++pair) {
    const double place = pair * kGoldenRatio - static_cast<int>(pair * kGoldenRatio);
    const auto point = static_cast<std::int64_t>(place * static_cast<double>(sampling.points - 1));
    double lines = 0;
    for (int axis = 0; axis < sampling.axes; ++axis) {
      const T* const at = start_of<T>(sampling.grid, {image, point, 2}, axis);
      const double pixels = __builtin_fabs(at[sampling.grid.point_stride] - at[0]) *
                            static_cast<double>(sampling.sizes[axis]) / 2;
      lines += axis == 0 ? pixels * sizeof(T) / kCacheLineBytes : pixels;
    }
    if (lines > kJumpLines && sampling.channels <= kMaxChannelsForJumps) continue;
    total += lines < 1 ? lines : 1;
  }
  return total / kPairs;
}

template <typename T>
class ImageReader {
 public:
  ImageReader(const Sampling& sampling, const ImageArray& input, Purpose purpose,
              ReadFunction<T> read, const void* context)
      : sampling_(sampling),
        input_(input),
        purpose_(purpose),
        read_(read),
        context_(context),
        pixels_(sampling.sizes[0] * sampling.sizes[1] * sampling.sizes[2]) {}

  void run() const {
    const std::int64_t channels = sampling_.channels;
    if (input_.channel_stride == 1 && channels >= kNarrowPixel<T>) {
      read_in_place(channels >= kWidePixel<T> ? Access::kWidePixels : Access::kNarrowPixels);
    } else if (!staging_pays()) {
      read_in_place(taps_are_adjacent() ? Access::kAdjacentTaps : Access::kStridedTaps);
    } else if (channels <= kNarrowPixel<T>) {
      read_staged<kNarrowPixel<T>>(Access::kNarrowPixels);
    } else {
      read_staged<kWidePixel<T>>(Access::kWidePixels);
    }
  }

 private:
  bool taps_are_adjacent() const {
    return sampling_.taps == 1 || (input_.strides[0] == 1 && sampling_.sizes[0] >= sampling_.taps);
  }

  bool staging_pays() const {
    constexpr double kMinScatter = 0.25;  // a rotation by about 10 degrees
    constexpr std::int64_t kProbedImages = 4;
    if (sampling_.channels < kMinStagedChannels || sampling_.points < 2 ||
        sampling_.points * kMaxStagedPixelsPerPoint < pixels_) {
      return false;
    }
    // A single tap repays it only with many channels, and if each pixel is used.
    if (sampling_.taps == 1 &&
        (sampling_.channels <= kMaxChannelsForJumps || sampling_.points < pixels_)) {
      return false;
    }
    const bool is_cached = pixels_ * std::int64_t{sizeof(T)} <= kCachedPlaneBytes;
    if (!taps_are_adjacent()) {
      const std::int64_t window = sampling_.taps * sampling_.taps * (sampling_.axes - 1);
      return !is_cached || sampling_.points * window > kStagingCost * pixels_;
    }
    if (is_cached) return false;
    const std::int64_t probes = least(sampling_.images, kProbedImages);
    double scatter = 0;
    for (std::int64_t i = 0; i < probes; ++i) {
      scatter += scatter_of<T>(sampling_, i * sampling_.images / probes);
    }
    return scatter > kMinScatter * static_cast<double>(probes);
  }

  void read_in_place(Access access) const {
    const Locator<T> locator(sampling_, input_.strides, purpose_);
    read_images(locator, access, input_, sampling_.channels, 0, sampling_.images);
  }

  template <int kWidth>
  void read_staged(Access access) const {
    const std::int64_t pixel = pieces(sampling_.channels, kWidth) * kWidth;
    const std::int64_t row = unaliased_pitch(sampling_.sizes[0], pixel * sizeof(T)) * pixel;
    const std::int64_t slice = row * sampling_.sizes[1];
    const std::int64_t image = slice * sampling_.sizes[2];
    const std::int64_t batch =
        least(sampling_.images, pieces(kStagedBytes, image * std::int64_t{sizeof(T)}));
    const Scratch scratch(batch * image * std::int64_t{sizeof(T)});
    const ImageArray staged = {.data = scratch.as<T>(),
                               .image_stride = image,
                               .channel_stride = 1,
                               .strides = {pixel, row, slice}};
    const Locator<T> locator(sampling_, staged.strides, purpose_);
    for (std::int64_t first = 0; first < sampling_.images; first += batch) {
      const std::int64_t count = least(batch, sampling_.images - first);
      stage<kWidth>(first, count, scratch.as<T>(), pixel, row);
      read_images(locator, access, staged, pixel, first, count);
    }
  }

  template <int kWidth>
  void stage(std::int64_t first_image, std::int64_t images, T* staged, std::int64_t pixel_pitch,
             std::int64_t row_pitch) const {
    const auto [width, height, depth] = sampling_.sizes;
    const auto stage_rows = [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t row = begin; row < end; ++row) {
        const std::int64_t slice = row / height;
        const T* const from = static_cast<const T*>(input_.data) +
                              (first_image + slice / depth) * input_.image_stride +
                              slice % depth * input_.strides[2] + row % height * input_.strides[1];
        for (std::int64_t channel = 0; channel < sampling_.channels; channel += kWidth) {
          interleave<kWidth, T>(
              {from + channel * input_.channel_stride, sampling_.channels - channel,
               input_.channel_stride, input_.strides[0]},
              width, staged + row * row_pitch + channel, pixel_pitch);
        }
      }
    };
    parallel_for(images * depth * height, grain_for(row_pitch), stage_rows);
  }

  // `source` starts at `first_image`.
  void read_images(const Locator<T>& locator, Access access, const ImageArray& source,
                   std::int64_t readable_channels, std::int64_t first_image,
                   std::int64_t images) const {
    const std::int64_t blocks = pieces(sampling_.points, kBlockPoints);
    const auto read_blocks = [&](std::int64_t begin, std::int64_t end) {
      // Each block is located one turn early, so that its pixels can be prefetched.
      WindowTable<T> tables[2];
      Block next = block_of(sampling_, first_image + begin / blocks, begin % blocks);
      locator.locate(next, tables[begin % 2]);
      for (std::int64_t index = begin; index < end; ++index) {
        const Block block = next;
        const WindowTable<T>& table = tables[index % 2];
        const std::int64_t* next_offsets = table.offsets;
        if (const std::int64_t later = index + 1; later < end) {
          next = block_of(sampling_, first_image + later / blocks, later % blocks);
          locator.locate(next, tables[later % 2]);
          if (next.first > 0 && next.count == block.count) next_offsets = tables[later % 2].offsets;
        }
        const T* const data =
            static_cast<const T*>(source.data) + (block.image - first_image) * source.image_stride;
        read_({block, sampling_, locator, table, next_offsets, access, data, source.channel_stride,
               readable_channels},
              context_);
      }
    };
    const std::int64_t block_cost =
        least(sampling_.points, kBlockPoints) * cost_per_point(sampling_, sampling_.channels);
    parallel_for_evenly(
        images * blocks,
        most(grain_for(block_cost), least(images * blocks / kMinChunks, kPrefetchedBlocks)),
        read_blocks);
  }

  const Sampling& sampling_;
  const ImageArray& input_;
  Purpose purpose_;
  ReadFunction<T> read_;
  const void* context_;
  std::int64_t pixels_;  // per image
};

}  // namespace

template <typename T>
void for_each_reading(const Sampling& sampling, const ImageArray& input, Purpose purpose,
                      ReadFunction<T> read, const void* context) {
  ImageReader<T>(sampling, input, purpose, read, context).run();
}

template void for_each_reading(const Sampling&, const ImageArray&, Purpose, ReadFunction<float>,
                               const void*);
template void for_each_reading(const Sampling&, const ImageArray&, Purpose, ReadFunction<double>,
                               const void*);

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::warp
