// A resize as two products with banded matrices, in one pass over memory.
//
// A strip is one band of rows of the result, or as much of it as shared memory holds. A row of the
// block's threads makes a strip in two steps. First it resamples along depth and height, from
// global into shared memory, and then along width, from there into the result. In both steps a
// thread loads four pixels at a time, and applies them to the four rows of a band of the table.
//
// With channels last, a strip has a group of channels, and its columns run through them fastest.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "tessera/cuda/kernels/begin.h"
#include "tessera/cuda/kernels/block.h"
#include "tessera/cuda/kernels/lanes.h"
#include "tessera/cuda/kernels/pieces.h"
#include "tessera/cuda/kernels/resize/pixel.h"
#include "tessera/cuda/kernels/resize/resample.h"

namespace tessera::internal::cuda {
namespace {

constexpr int kThreads = 256;

// Short strips share a block of this size. In a larger one they would wait longer for each other.
constexpr std::int64_t kSharedThreads = 64;

constexpr int kLanes = kBandRows;

// With fewer registers than this leaves, ptxas keeps only half of a thread's loads in flight.
template <typename T>
constexpr int kLeastBlocks = std::is_same_v<T, double> ? 1 : 3;

// The columns of a strip in the source: a pack for each thread, which is 18 KiB of float32.
constexpr std::int64_t kMaxColumns = kThreads * kLanes;

// The most bands that a thread stores, so that the threads are many when an image grows a great
// deal.
constexpr std::int64_t kStores = 4;

// The float32 elements in a sector, and in a cache line, which makes a group of channels.
constexpr std::int64_t kSector = 8;
constexpr std::int64_t kMaxChannels = 32;

// A thread walks all the taps of its band, be their weights zero, and adds them up in one run.
// Beyond these limits a pass for each axis is quicker, or more accurate.
constexpr double kMaxStep = 8;
constexpr std::int64_t kMaxBandTaps = 64;
constexpr std::int64_t kMaxTerms = 256;

struct Tiling {
  Table depth;
  Bands height;
  Bands width;
  int strips;       // of all planes, not counting those side by side
  int strip_bands;  // of the width's table
  int strip_packs;  // of the source, at most
  int strip_slots;  // of shared memory
  Divider across;
  Divider down;
  Divider depths;
  Divider per_image;
  Divider channels;  // of a group
  int inner;

  std::int64_t image_stride;
  std::int64_t plane_stride;
  int inner_stride;
  int strides[kResizedAxes];
  bool loads_packs;
  int left_mask;  // rounds a strip's first pixel down to the start of a pack

  std::int64_t to_image_stride;
  std::int64_t to_plane_stride;
  int to_height;
  int to_width;
  bool stores_bands;  // whether a thread that stores a whole band of pixels fills sectors
};

struct Strip {
  int z;
  int band;   // of the height's table
  int begin;  // its pixels in the result
  int end;
  int left;      // its first pixel in the source
  int columns;   // of the source
  int channels;  // that exist
};

// Where a column lies in shared memory. The gaps keep threads 2, 4 or 8 columns apart off each
// other's banks.
constexpr int slot_of(int column) { return column + (column >> 3); }

// Four lines of pixels, resampled to kRows rows of a table.
template <typename C, int kRows>
struct Patch {
  // Adds `count` taps, each of which `load(tap)` gives for all four lines. `weights` are those of
  // a band. The quick way has kAtOnce loads in flight, and multiplies by the zeros as well.
  template <bool kCareful, int kAtOnce, typename Load>
  TESSERA_INLINE void add(const C* weights, int pitch, C scale, int count, const Load& load) {
    constexpr int kStep = kCareful ? 1 : kAtOnce;
    static_assert(kBandTaps % kStep == 0);
#pragma unroll 1
    for (int first = 0; first < count; first += kStep) {
      decltype(load(0)) taps[kStep];
#pragma unroll
      for (int k = 0; k < kStep; ++k)
        taps[k] = load(k == 0 ? first : std::min(first + k, count - 1));
#pragma unroll
      for (int k = 0; k < kStep; ++k, weights += pitch) {
        add_tap<kCareful>(load_pack<kRows>(weights), scale, cast_pack<C>(taps[k]));
      }
    }
  }

  template <bool kCareful>
  TESSERA_INLINE void add_tap(const Pack<C, kRows>& weights, C scale, const Pack<C, kLanes>& tap) {
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      const C weight = weights[r] * scale;
      if (kCareful && weight == 0) continue;
#pragma unroll
      for (int i = 0; i < kLanes; ++i) sums[r][i] = std::fma(weight, tap[i], sums[r][i]);
    }
  }

  // A pixel that is not finite spoils every row of its line, so one row tells.
  TESSERA_INLINE bool needs_care() const {
    return !std::isfinite((sums[0][0] + sums[0][1]) + (sums[0][2] + sums[0][3]));
  }

  TESSERA_INLINE Pack<C, kRows> line(int i) const {
    Pack<C, kRows> result;
#pragma unroll
    for (int r = 0; r < kRows; ++r) result[r] = sums[r][i];
    return result;
  }

  C sums[kRows][kLanes] = {};
};

// `load(row)` gives four pixels of a row, whose place it gets as `from` moved to that row.
template <bool kCareful, int kAtOnce, typename C, typename T, typename Load>
TESSERA_INLINE Patch<C, kBandRows> sum_rows(const Tiling& tiling, const Strip& strip, const T* from,
                                            const Load& load) {
  const resize::Span slices = tiling.depth.spans[strip.z];
  const BandSpan rows = tiling.height.spans[strip.band];
  const C* const scales = tiling.depth.weights_of<C>(strip.z);
  const C* const weights = static_cast<const C*>(tiling.height.weights) + strip.band * kBandRows;
  const int row_bytes = tiling.strides[Planes::kHeight] * int{sizeof(T)};
  Patch<C, kBandRows> patch;
#pragma unroll 1
  for (int s = 0; s < static_cast<int>(slices.count); ++s) {
    const int slice = (static_cast<int>(slices.first) + s) * tiling.strides[Planes::kDepth];
    const auto* const top = reinterpret_cast<const char*>(from + slice);
    patch.template add<kCareful, kAtOnce>(
        weights, tiling.height.pitch(), scales[s], rows.count, [&](int k) {
          // In bytes, an address takes one instruction.
          return load(reinterpret_cast<const T*>(top + std::int64_t{rows.first + k} * row_bytes));
        });
  }
  return patch;
}

// Fills four columns of `shared`. They are a pack if the source has packs. Otherwise they lie far
// apart, so that each load of a warp is of neighbours.
template <typename T, typename C>
TESSERA_INLINE void resample_columns(const Tiling& tiling, const Strip& strip, const T* from,
                                     Pack<C, kBandRows>* shared) {
  const auto pack = static_cast<int>(threadIdx.x);
  const int first = tiling.loads_packs ? pack * kLanes : pack;
  const int step = tiling.loads_packs ? 1 : tiling.strip_packs;
  if (pack >= tiling.strip_packs || first >= strip.columns) return;
  const auto offset_of = [&](int column) {
    const auto [x, channel] = tiling.channels.divide(column);
    return (strip.left + x) * tiling.strides[Planes::kWidth] +
           std::min(channel, strip.channels - 1) * tiling.inner_stride;
  };
  const auto gather = [&](auto careful) {
    int offsets[kLanes];
#pragma unroll
    for (int i = 0; i < kLanes; ++i) {
      offsets[i] = offset_of(std::min(first + i * step, strip.columns - 1));
    }
    return sum_rows<decltype(careful)::value, kBandTaps / 2, C>(
        tiling, strip, from, [&](const T* row) {
          return Pack<T, kLanes>{
              {row[offsets[0]], row[offsets[1]], row[offsets[2]], row[offsets[3]]}};
        });
  };

  Patch<C, kBandRows> patch;
  if (tiling.loads_packs) {
    if (tiling.channels.divide(first).remainder >= strip.channels) return;
    patch = sum_rows<false, kBandTaps, C>(tiling, strip, from + offset_of(first),
                                          [](const T* row) { return load_pack<kLanes>(row); });
  } else {
    patch = gather(std::false_type{});
  }
  if (!std::is_integral_v<T> && patch.needs_care()) patch = gather(std::true_type{});
#pragma unroll
  for (int i = 0; i < kLanes; ++i) shared[slot_of(first + i * step)] = patch.line(i);
}

// Stores kPixels neighbouring pixels at a time, in one channel and all rows of the strip.
template <int kPixels, typename T, typename C>
TESSERA_INLINE void resample_rows(const Tiling& tiling, const Strip& strip,
                                  const Pack<C, kBandRows>* shared, T* to) {
  constexpr int kAtOnce = 2;  // shared memory is near, and the common filters have even bands
  const int row_length = tiling.to_width * tiling.inner;
  const int rows = tiling.to_height - strip.band * kBandRows;
  const int channels = tiling.channels.divisor();
  to += (strip.z * tiling.to_height + strip.band * kBandRows) * row_length;
#pragma unroll 1
  for (auto item = static_cast<int>(threadIdx.x);; item += static_cast<int>(blockDim.x)) {
    const auto [place, channel] = tiling.channels.divide(item);
    const int x = strip.begin + place * kPixels;
    if (x >= strip.end) return;
    if (channel >= strip.channels) continue;
    const BandSpan taps = tiling.width.spans[static_cast<unsigned>(x) / kBandRows];
    const C* const weights = static_cast<const C*>(tiling.width.weights) + x;
    const int first = (taps.first - strip.left) * channels + channel;
    const auto load = [&](int k) { return shared[slot_of(first + k * channels)]; };

    Patch<C, kPixels> patch;
    patch.template add<false, kAtOnce>(weights, tiling.width.pitch(), 1, taps.count, load);
    if (!std::is_integral_v<T> && patch.needs_care()) {
      patch = {};
      patch.template add<true, kAtOnce>(weights, tiling.width.pitch(), 1, taps.count, load);
    }
#pragma unroll
    for (int r = 0; r < kBandRows; ++r) {
      if (r >= rows) break;
      Pack<T, kPixels> pixels;
#pragma unroll
      for (int i = 0; i < kPixels; ++i) pixels[i] = to_pixel<T>(patch.sums[i][r]);
      store_lanes(to + (r * row_length + x * tiling.inner + channel), tiling.inner, strip.end - x,
                  kPixels == 1 || tiling.inner == 1, pixels);
    }
  }
}

template <typename T>
__global__ void __launch_bounds__(kThreads, kLeastBlocks<T>)
    resample_strips(const __grid_constant__ Tiling tiling, T* to, const T* from) {
  begin_kernel();
  const auto [block, across] = tiling.across.divide(static_cast<int>(blockIdx.x));
  const auto number = static_cast<int>(block * blockDim.y + threadIdx.y);
  const bool exists = number < tiling.strips;
  const auto [slice, band] = tiling.down.divide(number);
  const auto [plane, z] = tiling.depths.divide(slice);
  const auto [image, group] = tiling.per_image.divide(plane);

  const int first_band = across * tiling.strip_bands;
  const int end_band = std::min(first_band + tiling.strip_bands, tiling.width.count);
  const int left = tiling.width.spans[first_band].first & tiling.left_mask;
  const BandSpan last = tiling.width.spans[end_band - 1];
  const int channels = tiling.channels.divisor();
  const Strip strip = {
      .z = z,
      .band = band,
      .begin = first_band * kBandRows,
      .end = std::min(end_band * kBandRows, tiling.to_width),
      .left = left,
      .columns = (last.first + last.count - left) * channels,
      .channels = tiling.inner == 1 ? 1 : std::min(channels, tiling.inner - group * channels)};
  auto* const shared =
      shared_memory<Pack<Weight<T>, kBandRows>>() + threadIdx.y * tiling.strip_slots;

  if (exists) {
    from += image * tiling.image_stride + group * tiling.plane_stride;
    resample_columns(tiling, strip, from, shared);
  }
  __syncthreads();
  if (!exists) return;
  to += image * tiling.to_image_stride + group * tiling.to_plane_stride;
  tiling.stores_bands ? resample_rows<kBandRows>(tiling, strip, shared, to)
                      : resample_rows<1>(tiling, strip, shared, to);
}

// The channels of a group: all, or whole sectors that share them out evenly. One band must fit.
std::int64_t channels_of(const Planes& planes) {
  static_assert((kMaxBandTaps + kLanes) * kSector <= kMaxColumns);
  const std::int64_t pixels = planes.axes[Planes::kWidth].reach_of(kBandRows) + kLanes;
  const std::int64_t groups =
      blocks_for(planes.inner, pixels * kMaxChannels <= kMaxColumns ? kMaxChannels : kSector);
  return groups == 1 ? planes.inner : blocks_for(planes.inner, groups * kSector) * kSector;
}

std::int64_t strips_of(const Planes& planes) {
  return planes.count * blocks_for(planes.inner, channels_of(planes)) *
         planes.axes[Planes::kDepth].to_size() *
         blocks_for(planes.axes[Planes::kHeight].to_size(), kBandRows);
}

// Whether every four columns of a strip are an aligned pack, if its first ones are.
bool has_packs(const Tensor& from, const Planes& planes) {
  const std::int64_t pixel_stride = planes.strides[Planes::kWidth];
  std::int64_t steps = planes.count > planes.per_image ? planes.image_stride : 0;
  if (planes.per_image > 1) steps |= planes.plane_stride;
  for (const int axis : {Planes::kDepth, Planes::kHeight}) {
    if (planes.axes[axis].from_size() > 1) steps |= planes.strides[axis];
  }
  const bool is_one_run = pixel_stride == planes.inner && planes.inner == channels_of(planes);
  steps |= is_one_run ? planes.axes[Planes::kWidth].from_size() * planes.inner
                      : planes.inner | pixel_stride;
  return (planes.inner == 1 || planes.inner_stride == 1) && steps % kLanes == 0 &&
         reinterpret_cast<std::uintptr_t>(from.data_ptr()) % (kLanes * from.element_size()) == 0;
}

}  // namespace

bool fits_tiles(const Planes& planes) {
  std::int64_t last_offset = (planes.inner - 1) * planes.inner_stride;
  std::int64_t plane_size = planes.inner;
  for (int a = 0; a < kResizedAxes; ++a) {
    const ResizedAxis& axis = planes.axes[a];
    if (axis.step() > kMaxStep || axis.reach_of(kBandRows) > kMaxBandTaps ||
        axis.from_size() > kPieceLimit) {
      return false;
    }
    last_offset += (axis.from_size() - 1) * planes.strides[a];
    plane_size *= axis.to_size();
  }
  return planes.axes[Planes::kDepth].max_taps() * planes.axes[Planes::kHeight].max_taps() <=
             kMaxTerms &&
         std::max({last_offset, planes.strides[Planes::kHeight] * std::int64_t{sizeof(double)},
                   plane_size, strips_of(planes)}) <= kPieceLimit;
}

void resample_tiles(const Tensor& to, const Tensor& from, const Planes& planes) {
  const auto& [depth, height, width] = planes.axes;
  const std::int64_t channels = channels_of(planes);
  const bool loads_packs = has_packs(from, planes);
  const int lead = loads_packs && channels % kLanes != 0 ? kLanes - 1 : 0;
  const auto columns_for = [&, &axis = width](std::int64_t bands) {
    return std::min(axis.reach_of(bands * kBandRows) + lead, axis.from_size()) * channels;
  };

  const std::int64_t all_bands = blocks_for(width.to_size(), kBandRows);
  std::int64_t bands = std::min(all_bands, kThreads * kStores / channels);
  while (bands > 1 && columns_for(bands) > kMaxColumns) bands -= blocks_for(bands, 8);
  const std::int64_t across = blocks_for(all_bands, bands);
  bands = blocks_for(all_bands, across);

  // A thread for each pack, and enough to store whole sectors.
  const std::int64_t packs = blocks_for(columns_for(bands), kLanes);
  const std::int64_t stores = bands * channels;
  const std::int64_t threads =
      std::max({packs, std::min(stores, kSector), blocks_for(stores, kStores)});
  const std::int64_t strips = strips_of(planes);
  const std::int64_t strips_at_once = std::clamp<std::int64_t>(kSharedThreads / threads, 1, strips);
  const int slots = slot_of(static_cast<int>(packs * kLanes));

  const Tables tables = tables_for(planes.axes, to.options(), TableForm::kRowsAndBands);
  const bool is_planar = planes.inner == 1;
  const std::int64_t plane_size = depth.to_size() * height.to_size() * planes.row_length();
  const auto stride = [&](int axis) { return static_cast<int>(planes.strides[axis]); };
  const Tiling tiling = {
      .depth = tables.axes[Planes::kDepth],
      .height = tables.bands[Planes::kHeight],
      .width = tables.bands[Planes::kWidth],
      .strips = static_cast<int>(strips),
      .strip_bands = static_cast<int>(bands),
      .strip_packs = static_cast<int>(packs),
      .strip_slots = slots,
      .across = Divider(across),
      .down = Divider(tables.bands[Planes::kHeight].count),
      .depths = Divider(depth.to_size()),
      .per_image = Divider(planes.per_image * blocks_for(planes.inner, channels)),
      .channels = Divider(channels),
      .inner = static_cast<int>(planes.inner),
      .image_stride = planes.image_stride,
      .plane_stride = is_planar ? planes.plane_stride : channels * planes.inner_stride,
      .inner_stride = is_planar ? 0 : static_cast<int>(planes.inner_stride),
      .strides = {stride(0), stride(1), stride(2)},
      .loads_packs = loads_packs,
      .left_mask = ~lead,
      .to_image_stride = planes.per_image * plane_size,
      .to_plane_stride = is_planar ? plane_size : channels,
      .to_height = static_cast<int>(height.to_size()),
      .to_width = static_cast<int>(width.to_size()),
      .stores_bands = is_planar ? width.to_size() % kBandRows == 0 : channels >= kSector};
  visit_pixel(to.dtype(), [&]<typename T>(T) {
    launch(resample_strips<T>,
           {.device = to.device(),
            .blocks = across * blocks_for(strips, strips_at_once),
            .threads = {threads, strips_at_once},
            .shared_bytes = sizeof(Pack<Weight<T>, kBandRows>) * strips_at_once * slots},
           tiling, to.data<T>(), from.data<T>());
  });
}

}  // namespace tessera::internal::cuda
