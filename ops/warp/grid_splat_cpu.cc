// images[channel, pixel] = the sum, over the points whose window holds the pixel, of their weight
// for it times values[channel, point].
//
// Any point may fall anywhere, so the work is cut by destination. A task owns one group of channels
// in one band of rows of one image. It goes through the points in order, adds those that reach its
// band to a canvas with the channels side by side, and copies the canvas out. Every pixel thus gets
// its terms in the same order however the bands are cut, and no two threads write to one.

#include <cstdint>
#include <type_traits>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/in_batches.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/core/math/vec.h"
#include "tessera/core/threads.h"
#include "tessera/ops/warp/grid_sample_cpu.h"
#include "tessera/ops/warp/interleave.h"
#include "tessera/ops/warp/window_table.h"

namespace tessera::internal::warp {
namespace {

using math::Vec;

// A canvas of this size stays in the second-level cache.
constexpr std::int64_t kCachedCanvasBytes = 256 << 10;

// A band is at least this many times as tall as what a block covers, so most blocks reach only one.
constexpr std::int64_t kSpansPerBand = 3;

// Beyond this size, an image gets a few bands even if every block reaches all of them.
constexpr std::int64_t kLargeCanvasBytes = 16 << 20;
constexpr std::int64_t kMaxScatteredBands = 4;

// Sums of `kWidth` channels for a range of pixels.
//
// A float32 sum of many terms drifts. So each pixel counts the windows that start on it, and at
// every 256th the sums under that window move to a second canvas of float64.
template <typename T, int kWidth>
class Canvas {
 public:
  explicit Canvas(std::int64_t pixels)
      : pixels_(pixels), memory_(pixels * (kWidth * std::int64_t{sizeof(T)} + 1)) {
    __builtin_memset(sums(), 0, pixels * (kWidth * sizeof(T) + 1));
  }
  Canvas(const Canvas&) = delete;
  Canvas& operator=(const Canvas&) = delete;
  ~Canvas() {
    if (totals_ != nullptr) free_memory(totals_, total_bytes());
  }

  T* sums() const { return memory_.as<T>(); }
  std::uint8_t* counts() const {
    return reinterpret_cast<std::uint8_t*>(sums() + pixels_ * kWidth);
  }

  // Moves the sums of `count` pixels to the totals.
  [[gnu::noinline]] void spill(std::int64_t first, std::int64_t count) {
    if (totals_ == nullptr) {
      totals_ = static_cast<double*>(allocate_memory(total_bytes()));
      __builtin_memset(totals_, 0, total_bytes());
    }
    for (std::int64_t i = first * kWidth; i < (first + count) * kWidth; ++i) {
      totals_[i] += sums()[i];
      sums()[i] = 0;
    }
  }

  // Leaves the complete sums in `sums()`.
  void finish() {
    if (totals_ == nullptr) return;
    T* const all = sums();
    for (std::int64_t i = 0; i < pixels_ * kWidth; ++i)
      all[i] = static_cast<T>(totals_[i] + all[i]);
  }

 private:
  std::int64_t total_bytes() const { return pixels_ * kWidth * std::int64_t{sizeof(double)}; }

  std::int64_t pixels_;
  Scratch memory_;
  double* totals_ = nullptr;
};

// The points of a block that reach a band.
struct Selection {
  std::int64_t count;
  std::int16_t points[kBlockPoints];
};

// Adds `value`, times the weights of `point` along the first `kAxes` axes, to a window.
template <int kAxes, int kTaps, int kWidth, typename T, typename V>
TESSERA_INLINE void add_window(const V (&weights)[WindowTable<T>::kRows],
                               const std::int64_t (&strides)[kMaxAxes], V value, T* window) {
  constexpr int kAxis = kAxes - 1;
#pragma GCC unroll 4
  for (int tap = 0; tap < kTaps; ++tap) {
    const V weight = weights[kAxis * kTaps + tap];
    if constexpr (kAxis > 0) {
      add_window<kAxis, kTaps, kWidth>(weights, strides, weight * value,
                                       window + tap * strides[kAxis] * kWidth);
    } else if constexpr (kWidth == 1) {
      window[tap] += weight * value;
    } else {
      fma(weight, value, V::load(window + tap * kWidth)).store(window + tap * kWidth);
    }
  }
}

template <typename T, int kWidth>
class Splatter {
 public:
  Splatter(const Sampling& sampling, const PointArray& values, T* images)
      : sampling_(sampling),
        values_(values),
        images_(images),
        outer_(sampling.axes - 1),
        blocks_(pieces(sampling.points, kBlockPoints)),
        groups_(pieces(sampling.channels, kWidth)),
        // A canvas holds whole windows, even along an axis that is shorter than one.
        pitch_(unaliased_pitch(most(sampling.sizes[0], sampling.taps), kWidth * sizeof(T))),
        locator_(sampling, strides_, Purpose::kSplat) {}

  void run() const {
    const std::int64_t rows = sampling_.sizes[outer_];
    const std::int64_t elements = rows * strides_[outer_] * kWidth;
    const std::int64_t cost = sampling_.points * cost_per_point(sampling_, kWidth) + elements;
    const std::int64_t bytes = elements * std::int64_t{sizeof(T)};
    const std::int64_t max_bands = least(cost / kGrainElements, rows / (2 * sampling_.taps));
    std::int64_t bands = balanced(1, max_bands);

    // Knowing where each block falls lets a band skip most of them.
    const bool may_cut = bands > 1 || bytes > kCachedCanvasBytes;
    const std::int64_t span_count = may_cut ? sampling_.images * blocks_ : 0;
    const Scratch scratch(span_count * std::int64_t{sizeof(Span)});
    Span* const spans = scratch.as<Span>();
    parallel_for(span_count, grain_for(2 * kBlockPoints),
                 [&](std::int64_t begin, std::int64_t end) {
                   for (std::int64_t i = begin; i < end; ++i) {
                     spans[i] = locator_.outer_span(block_of(sampling_, i / blocks_, i % blocks_));
                   }
                 });
    if (may_cut) bands = balanced(bands_for_memory(bytes, spans, span_count), max_bands);

    const auto run_tasks = [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t task = begin; task < end; ++task) {
        const std::int64_t band = task / groups_ % bands;
        const std::int64_t image = task / groups_ / bands;
        splat_band(image, task % groups_ * kWidth,
                   {.low = rows * band / bands, .high = rows * (band + 1) / bands - 1},
                   may_cut ? spans + image * blocks_ : nullptr);
      }
    };
    parallel_for(sampling_.images * bands * groups_, grain_for(cost / bands), run_tasks);
  }

 private:
  // How many bands an image of `bytes` should have for its canvases to be small. A block is
  // located again for every band that it reaches, which limits them.
  std::int64_t bands_for_memory(std::int64_t bytes, const Span* spans, std::int64_t count) const {
    std::int64_t spanned = 0;
    for (std::int64_t i = 0; i < count; ++i) spanned += most(spans[i].high - spans[i].low, 1);
    const std::int64_t affordable =
        sampling_.sizes[outer_] / pieces(kSpansPerBand * spanned, count);
    return most(least(pieces(bytes, kCachedCanvasBytes), affordable),
                least(pieces(bytes, kLargeCanvasBytes), kMaxScatteredBands));
  }

  // Raises `bands` until every thread gets the same number of tasks, or plenty of them.
  std::int64_t balanced(std::int64_t bands, std::int64_t max_bands) const {
    constexpr std::int64_t kPlenty = 4;
    const std::int64_t threads = get_num_threads();
    const std::int64_t tasks = sampling_.images * groups_;
    while (bands < max_bands && tasks * bands % threads != 0 && tasks * bands < kPlenty * threads) {
      ++bands;
    }
    return most(least(bands, max_bands), 1);
  }

  void splat_band(std::int64_t image, std::int64_t channel, Span band, const Span* spans) const {
    // The canvas holds every window that reaches the band, so it has a margin that is thrown away.
    const int taps = sampling_.taps;
    const std::int64_t first_start = most(band.low - taps + 1, 0);
    const std::int64_t last_start = least(band.high, most(sampling_.sizes[outer_] - taps, 0));
    const std::int64_t origin = first_start * strides_[outer_];
    const std::int64_t starts = (last_start - first_start + 1) * strides_[outer_];
    Canvas<T, kWidth> canvas(starts + (taps - 1) * strides_[outer_]);

    WindowTable<T> table;
    Selection selection;
    alignas(kCacheLineBytes) T values[kBlockPitch<T> * kWidth];
    for (std::int64_t index = 0; index < blocks_; ++index) {
      if (spans != nullptr && (spans[index].high < band.low || spans[index].low > band.high)) {
        continue;
      }
      const Block block = block_of(sampling_, image, index);
      locator_.locate(block, table);
      select_points(block.count, origin, starts, table, selection);
      if (selection.count == 0) continue;
      interleave<kWidth, T>({start_of<T>(values_, block, channel), sampling_.channels - channel,
                             values_.channel_stride, values_.point_stride},
                            block.count, values);
      if (!all_finite(values, block.count * kWidth))
        add_non_finite(table, selection, values, canvas);
      with_window(sampling_, [&]<int kAxes, int kTaps> {
        add_points<kAxes, kTaps>(table, selection, values, canvas);
      });
    }
    canvas.finish();
    copy_out(canvas.sums() + (band.low - first_start) * strides_[outer_] * kWidth, image, channel,
             band);
  }

  // Makes the offsets of `table` relative to `origin`, and selects those in [0, starts).
  static void select_points(std::int64_t count, std::int64_t origin, std::int64_t starts,
                            WindowTable<T>& table, Selection& selection) {
    // In a smooth grid, most runs of points are selected whole or not at all.
    constexpr int kRun = 8;
    using Offsets = Vec<std::int64_t>;
    std::int64_t selected = 0;
    for (std::int64_t run = 0; run < count; run += kRun) {
      const std::int64_t end = least(run + kRun, count);
      auto every = Offsets::first(Offsets::kLanes);
      auto some = !every;
      for (std::int64_t i = run; i < end; i += Offsets::kLanes) {
        const Offsets offsets = Offsets::load(table.offsets + i) - origin;
        offsets.store(table.offsets + i);
        const auto inside = (offsets > -1) & (offsets < starts);
        every = every & inside;
        some = some | inside;
      }
      if (all(every)) {
        (Vec<std::int16_t, kRun>::iota() + run).store(selection.points + selected);
        selected += end - run;
      } else if (any(some)) {
        for (std::int64_t i = run; i < end; ++i) {
          selection.points[selected] = static_cast<std::int16_t>(i);
          const auto offset = static_cast<std::uint64_t>(table.offsets[i]);
          selected += offset < static_cast<std::uint64_t>(starts) ? 1 : 0;
        }
      }
    }
    selection.count = selected;
  }

  // Fills `values` to the end of a vector.
  static bool all_finite(T* values, std::int64_t count) {
    using V = Vec<T>;
    V(0).store(values + count);
    FiniteCheck<V> finite;
    for (std::int64_t i = 0; i < count; i += V::kLanes) finite.show(V::load(values + i));
    return finite.passed();
  }

  // Adds each infinity and NaN of `values` where its weight is not zero, and replaces it by zero.
  [[gnu::noinline]] void add_non_finite(const WindowTable<T>& table, const Selection& selection,
                                        T* values, const Canvas<T, kWidth>& canvas) const {
    for (std::int64_t i = 0; i < selection.count; ++i) {
      const std::int64_t point = selection.points[i];
      for (int lane = 0; lane < kWidth; ++lane) {
        T& value = values[point * kWidth + lane];
        if (__builtin_isfinite(value)) continue;
        for_each_weighted_tap(
            sampling_, table, locator_.steps(), point, -1, [&](std::int64_t offset, double weight) {
              canvas.sums()[offset * kWidth + lane] += static_cast<T>(weight * value);
            });
        value = 0;
      }
    }
  }

  template <int kAxes, int kTaps>
  void add_points(const WindowTable<T>& table, const Selection& selection, const T* values,
                  Canvas<T, kWidth>& canvas) const {
    using V = std::conditional_t<kWidth == 1, T, Vec<T, kWidth>>;
    const std::int64_t strides[kMaxAxes] = {1, strides_[1], strides_[2]};
    T* const sums = canvas.sums();
    std::uint8_t* const counts = canvas.counts();
    struct Located {
      std::int64_t point;
      std::int64_t offset;
    };
    const auto locate = [&](std::int64_t i) {
      const std::int64_t point = selection.points[i];
      return Located{point, table.offsets[point]};
    };
    const auto add = [&](Located located) __attribute__((always_inline)) {
      const auto [point, offset] = located;
      V weights[WindowTable<T>::kRows];
#pragma GCC unroll 8
      for (int row = 0; row < kAxes * kTaps; ++row) weights[row] = table.weights[row][point];
      V value;
      __builtin_memcpy(&value, values + point * kWidth, sizeof(V));
      add_window<kAxes, kTaps, kWidth>(weights, strides, value, sums + offset * kWidth);
      if (++counts[offset] == 0) [[unlikely]] {
        spill_window(offset, canvas);
      }
    };
    // The stores of a larger window outlast the wait for its address.
    if constexpr (kTaps == 1 || (kAxes == 2 && kTaps == 2)) {
      for_each_in_batches(0, selection.count, locate, add);
    } else {
      for (std::int64_t i = 0; i < selection.count; ++i) add(locate(i));
    }
  }

  [[gnu::noinline]] void spill_window(std::int64_t offset, Canvas<T, kWidth>& canvas) const {
    const int taps = sampling_.taps;
    for (int z = 0; z < (sampling_.axes == 3 ? taps : 1); ++z) {
      for (int y = 0; y < taps; ++y) canvas.spill(offset + y * strides_[1] + z * strides_[2], taps);
    }
  }

  // `sums` starts at the band's first row.
  void copy_out(const T* sums, std::int64_t image, std::int64_t channel, Span band) const {
    const auto [width, height, depth] = sampling_.sizes;
    const std::int64_t plane = width * height * depth;
    const std::int64_t rows = sampling_.axes == 3 ? height : 1;  // per step along the last axis
    T* to = images_ + (image * sampling_.channels + channel) * plane + band.low * rows * width;
    for (std::int64_t step = 0; step <= band.high - band.low; ++step) {
      for (std::int64_t row = 0; row < rows; ++row, to += width) {
        deinterleave<kWidth, T>(sums + (step * strides_[outer_] + row * pitch_) * kWidth, width,
                                {to, sampling_.channels - channel, plane});
      }
    }
  }

  const Sampling& sampling_;
  const PointArray& values_;
  T* images_;
  int outer_;  // the last axis, which is cut into bands
  std::int64_t blocks_;
  std::int64_t groups_;
  std::int64_t pitch_;
  // Of a canvas, in pixels.
  std::int64_t strides_[kMaxAxes] = {1, pitch_, most(sampling_.sizes[1], sampling_.taps) * pitch_};
  Locator<T> locator_;
};

template <typename T>
void splat(const Sampling& sampling, const PointArray& values, T* images) {
  if (sampling.channels == 1) {
    Splatter<T, 1>(sampling, values, images).run();
  } else if (sampling.channels <= kNarrowPixel<T>) {
    Splatter<T, kNarrowPixel<T>>(sampling, values, images).run();
  } else {
    Splatter<T, kWidePixel<T>>(sampling, values, images).run();
  }
}

}  // namespace

template <typename Isa>
void grid_splat_cpu(Isa, const Sampling& sampling, const PointArray& values, void* images) {
  if (sampling.dtype == DType::kFloat32) {
    splat(sampling, values, static_cast<float*>(images));
  } else {
    splat(sampling, values, static_cast<double*>(images));
  }
}

template void grid_splat_cpu(ThisIsa, const Sampling&, const PointArray&, void*);

}  // namespace tessera::internal::warp
