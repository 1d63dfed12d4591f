// Under a smooth grid, the bilinear windows of a vector of points lie in a patch of a few rows, two
// vectors wide. AVX-512 loads those rows whole and picks the taps by permutations, in a third of
// the instructions that a load per point takes. For `cpu_srcs` only.

#pragma once

#include <cstdint>

#include "tessera/core/math/vec.h"
#include "tessera/core/math/vec_shuffle.h"
#include "tessera/ops/warp/image_reader.h"
#include "tessera/ops/warp/window_sum.h"
#include "tessera/ops/warp/window_table.h"

namespace tessera::internal::warp {
inline namespace TESSERA_ISA {

// The windows of a block, a vector of points at a time, in any plane.
template <typename T, int kAxes, int kTaps, bool kAdjacent>
class PlaneWindows {
 public:
  using V = math::Vec<T>;

  TESSERA_INLINE explicit PlaneWindows(const Reading<T>& reading)
      : table_(reading.table), steps_(reading.locator.steps()) {}

  TESSERA_INLINE Jet<V> sum(const T* plane, std::int64_t point) const {
    return window_sum<kAxes>(AcrossPoints<T, kTaps, kAdjacent>{table_, steps_, point}, plane);
  }

 private:
  const WindowTable<T>& table_;
  TapSteps steps_;
};

#ifdef __AVX512F__

template <>
class PlaneWindows<float, 2, 2, true> {
 public:
  using V = math::Vec<float>;

  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): only the patches in use are filled.
  explicit PlaneWindows(const Reading<float>& reading)
      : table_(reading.table), steps_(reading.locator.steps()) {
    const Sampling& sampling = reading.sampling;
    const std::int64_t pixels = sampling.sizes[0] * sampling.sizes[1];
    const bool suits = sampling.channels >= kFewestChannels && pitch() == sampling.sizes[0] &&
                       pitch() >= kWidth && pixels <= INT32_MAX;
    for (std::int64_t point = 0; point < reading.count; point += kLanes) {
      Patch& patch = patches_[point / kLanes];
      patch.height = 0;
      if (suits) find_patch(table_.offsets + point, pixels, patch);
    }
  }

  TESSERA_INLINE Jet<V> sum(const float* plane, std::int64_t point) const {
    const Patch& patch = patches_[point / kLanes];
    if (patch.height == 0) {
      return window_sum<2>(AcrossPoints<float, 2, true>{table_, steps_, point}, plane);
    }
    const float* row = plane + patch.corner;
    const auto pick_next = [&](V* pair) __attribute__((always_inline)) {
      const V low = V::load(row);
      const V high = V::load(row + kLanes);
      pair[0] = permute(low, high, patch.columns);
      pair[1] = permute(low, high, patch.columns + 1);
      row += pitch();
    };
    V taps[4];  // the upper two of each window, and the lower two
    pick_next(taps);
    pick_next(taps + 2);
    for (int first = 1; first + 1 < patch.height; ++first) {
      V next[2];
      pick_next(next);
      const auto is_lower = patch.rows >= first;
#pragma GCC unroll 2
      for (int i = 0; i < 2; ++i) {
        taps[i] = select(is_lower, taps[i + 2], taps[i]);
        taps[i + 2] = select(is_lower, next[i], taps[i + 2]);
      }
    }
    return window_sum<2>(Picked{table_, point}, taps);
  }

 private:
  using Ints = math::Vec<std::int32_t>;
  static constexpr std::int64_t kLanes = V::kLanes;
  static constexpr std::int64_t kWidth = 2 * kLanes;
  static constexpr int kMostRows = 5;

  // Fewer do not repay finding the patches.
  static constexpr std::int64_t kFewestChannels = 4;

  struct Patch {
    Ints columns;  // of each window's first pixel, from the corner
    Ints rows;
    std::int64_t corner;
    int height;  // zero if the windows are too far apart
  };

  // What window_sum takes, for taps that are in an array of vectors.
  struct Picked {
    using V = PlaneWindows::V;
    static constexpr int kTaps = 2;
    static constexpr TapSteps steps = {{{0, 1}, {0, 2}}};  // NOLINT(readability-identifier-naming)

    TESSERA_INLINE V factor(const PerPoint<float>& row) const { return V::load(row + point); }
    TESSERA_INLINE static void load_row(const V* pair, V (&taps)[kTaps]) {
      taps[0] = pair[0];
      taps[1] = pair[1];
    }

    const WindowTable<float>& table;
    std::int64_t point;
  };

  std::int64_t pitch() const { return steps_.along[1][1]; }

  // Any split of an offset into a row and a column will do, if the patch is inside the plane.
  void find_patch(const std::int64_t* offsets, std::int64_t pixels, Patch& patch) const {
    using Wide = math::Vec<std::int64_t>;
    if (__builtin_labs(offsets[kLanes - 1] - offsets[0]) > kMostRows * pitch()) return;
    const Ints distances =
        concatenate(math::convert<std::int32_t>(Wide::load(offsets)),
                    math::convert<std::int32_t>(Wide::load(offsets + Wide::kLanes))) -
        offsets[kLanes / 2];
    const V nearest = round(math::convert<float>(distances) / pitch());
    if (any(abs(nearest) > kMostRows)) return;
    const Ints rows = math::convert<std::int32_t>(nearest);
    const Ints columns = distances - rows * pitch();
    const std::int32_t top = reduce_min(rows);
    const std::int32_t left = reduce_min(columns);
    patch.rows = rows - top;
    patch.columns = columns - left;
    patch.corner = offsets[kLanes / 2] + top * pitch() + left;
    const int height = reduce_max(patch.rows) + 2;
    const bool is_inside =
        patch.corner >= 0 && patch.corner + (height - 1) * pitch() + kWidth <= pixels;
    if (is_inside && height <= kMostRows && all(patch.columns + 1 < kWidth)) patch.height = height;
  }

  const WindowTable<float>& table_;
  TapSteps steps_;
  Patch patches_[kBlockPoints / kLanes];
};

#endif

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::warp
