#include <cstdint>
#include <type_traits>

#include "tessera/core/math/vec.h"
#include "tessera/core/math/vec_shuffle.h"
#include "tessera/ops/warp/grid_axis.h"
#include "tessera/ops/warp/interleave.h"
#include "tessera/ops/warp/window_table.h"

namespace tessera::internal::warp {
inline namespace TESSERA_ISA {
namespace {

using math::convert;
using math::Vec;

// Offsets are summed in int32 beside float32 positions, and exactly in float64 otherwise.
template <typename Real>
using OffsetFor = std::conditional_t<std::is_same_v<Real, float>, std::int32_t, double>;

// An offset that stays negative whatever the remaining axes add.
template <typename Offset>
constexpr Offset kUntouched = static_cast<Offset>(std::is_integral_v<Offset> ? -0x1p31 : -0x1p50);

// Fills one axis's rows of a table, and adds that axis's part to `offsets`.
template <int kTaps, Purpose kPurpose, typename T, typename Real>
void locate_axis(const GridAxis<Real>& shared_axis, std::int64_t stride, const T* coordinates,
                 std::int64_t count, OffsetFor<Real>* offsets, PerPoint<T>* weights,
                 PerPoint<T>* slopes) {
  constexpr int kLanes = Vec<Real>::kLanes;
  using Offset = OffsetFor<Real>;
  const GridAxis<Real> axis = shared_axis;  // a copy that the stores below cannot alias
  for (std::int64_t i = 0; i < count; i += kLanes) {
    const auto window =
        window_at<kTaps>(axis, convert<Real>(Vec<T, kLanes>::load(coordinates + i)));
    auto offset = Vec<Offset>::load(offsets + i) + convert<Offset>(window.start) * stride;
    if (kPurpose == Purpose::kSplat) offset = select(window.touches, offset, kUntouched<Offset>);
    offset.store(offsets + i);
#pragma GCC unroll 4
    for (int tap = 0; tap < kTaps; ++tap) {
      convert<T>(window.weights[tap]).store(weights[tap] + i);
      if (kPurpose == Purpose::kSlope) convert<T>(window.slopes[tap]).store(slopes[tap] + i);
    }
  }
}

template <int kTaps, typename T, typename Real>
auto axis_locator(Purpose purpose) {
  if (purpose == Purpose::kSplat) return locate_axis<kTaps, Purpose::kSplat, T, Real>;
  if (purpose == Purpose::kSlope) return locate_axis<kTaps, Purpose::kSlope, T, Real>;
  return locate_axis<kTaps, Purpose::kSample, T, Real>;
}

// What window_at<1> gives for an order of 0, without a branch that depends on the coordinate.
template <typename V>
TESSERA_INLINE Window<V, 1> nearest_window_at(const GridAxis<typename V::Element>& axis,
                                              V coordinate) {
  if (V direction; axis.padding == PaddingMode::kReflection) {
    coordinate = reflect_coordinate(coordinate, direction);
  }
  const V pixel = round(pixel_position(axis, coordinate));
  const V nearest = max(min(V(axis.size - 1), pixel), 0);  // NaN becomes 0
  const V zero_or_nan = abs(pixel) * 0;
  const auto touches = axis.padding == PaddingMode::kZeros ? nearest == pixel : !is_nan(pixel);
  return {.start = nearest,
          .weights = {select(touches, 1, zero_or_nan)},
          .slopes = {0},
          .touches = touches};
}

// Fills a table for single taps, all axes at once. These take so few steps that branches on the
// padding would count, and that one axis alone would keep the processor waiting.
template <int kAxes, PaddingMode kPadding, typename T, typename Real>
void locate_nearest(const GridAxis<Real> (&shared_axes)[kMaxAxes],
                    const std::int64_t (&shared_strides)[kMaxAxes],
                    const PerPoint<T> (&coordinates)[kMaxAxes], std::int64_t count, Purpose purpose,
                    OffsetFor<Real>* offsets, PerPoint<T>* weights) {
  constexpr int kLanes = Vec<Real>::kLanes;
  using Offset = OffsetFor<Real>;
  GridAxis<Real> axes[kAxes];
  Vec<Offset> strides[kAxes];
#pragma GCC unroll 3
  for (int a = 0; a < kAxes; ++a) {
    axes[a] = shared_axes[a];
    axes[a].padding = kPadding;
    axes[a].fused = has_fused_positions(kAxes);
    strides[a] = shared_strides[a];
  }
  for (std::int64_t i = 0; i < count; i += kLanes) {
    Vec<Offset> offset = 0;
    auto touches = Vec<Real>::first(kLanes);
#pragma GCC unroll 3
    for (int a = 0; a < kAxes; ++a) {
      const auto window =
          nearest_window_at(axes[a], convert<Real>(Vec<T, kLanes>::load(coordinates[a] + i)));
      offset += convert<Offset>(window.start) * strides[a];
      touches = touches & window.touches;
      convert<T>(window.weights[0]).store(weights[a] + i);
    }
    if (purpose == Purpose::kSplat) offset = select(touches, offset, kUntouched<Offset>);
    offset.store(offsets + i);
  }
}

template <int kAxes, typename T, typename Real>
auto nearest_locator(PaddingMode padding) {
  if (padding == PaddingMode::kZeros) return locate_nearest<kAxes, PaddingMode::kZeros, T, Real>;
  return padding == PaddingMode::kBorder ? locate_nearest<kAxes, PaddingMode::kBorder, T, Real>
                                         : locate_nearest<kAxes, PaddingMode::kReflection, T, Real>;
}

void widen(const std::int32_t* from, std::int64_t count, std::int64_t* to) {
  constexpr int kLanes = Vec<std::int64_t>::kLanes;
  for (std::int64_t i = 0; i < count; i += 2 * kLanes) {
    const auto narrow = Vec<std::int32_t>::load(from + i);
    // Each number beside its sign.
    const auto sign = narrow >> 31;
    __builtin_bit_cast(Vec<std::int64_t>, interleave_low(narrow, sign)).store(to + i);
    __builtin_bit_cast(Vec<std::int64_t>, interleave_high(narrow, sign)).store(to + i + kLanes);
  }
}

void widen(const double* from, std::int64_t count, std::int64_t* to) {
  // Near this number, consecutive doubles are consecutive integers.
  const Vec<double> bias = 0x1.8p52;
  for (std::int64_t i = 0; i < count; i += Vec<double>::kLanes) {
    const Vec<double> biased = Vec<double>::load(from + i) + bias;
    (math::bit_cast<std::int64_t>(biased) - math::bit_cast<std::int64_t>(bias)).store(to + i);
  }
}

template <typename T>
std::int64_t whole_vectors(std::int64_t count) {
  return pieces(count, Vec<T>::kLanes) * Vec<T>::kLanes;
}

}  // namespace

template <typename T>
Locator<T>::Locator(const Sampling& sampling, const std::int64_t (&strides)[kMaxAxes],
                    Purpose purpose)
    : sampling_(sampling),
      purpose_(purpose),
      needs_double_(std::is_same_v<T, double> || needs_double(sampling, strides)) {
  for (int axis = 0; axis < sampling.axes; ++axis) {
    const std::int64_t size = sampling.sizes[axis];
    strides_[axis] = size > 1 ? strides[axis] : 0;
    for (int tap = 0; tap < sampling.taps; ++tap) {
      steps_.along[axis][tap] = least(tap, size - 1) * strides[axis];
    }
    axes_[axis] = make_grid_axis<T>(size, sampling.axes, sampling.taps, sampling.padding,
                                    sampling.align_corners, sampling.orders[axis]);
    double_axes_[axis] =
        make_grid_axis<double>(size, sampling.axes, sampling.taps, sampling.padding,
                               sampling.align_corners, sampling.orders[axis]);
  }
}

// Rows are filled to the end of a vector with copies of the last point.
template <typename T>
void Locator<T>::read_coordinates(const Block& block, PerPoint<T> (&coordinates)[kMaxAxes]) const {
  const PointArray& grid = sampling_.grid;
  const int axes = sampling_.axes;
  if (grid.channel_stride == 1 && grid.point_stride == axes) {
    const T* const first = start_of<T>(grid, block, 0);
    const auto split = axes == 2 ? deinterleave<2, T> : deinterleave<3, T>;
    split(first, block.count, {coordinates[0], axes, kBlockPitch<T>});
    // The next block arrives while this one is worked on.
    const std::int64_t length = block.count * axes;
    const std::int64_t left = (sampling_.images - block.image) * sampling_.points - block.first;
    const std::int64_t following = least(block.count, left - block.count) * axes;
    for (std::int64_t i = 0; i < following; i += kCacheLineBytes / sizeof(T)) {
      __builtin_prefetch(first + length + i, 0, 2);
    }
  } else {
    for (int axis = 0; axis < axes; ++axis) {
      interleave<1, T>({start_of<T>(grid, block, axis), 1, 0, grid.point_stride}, block.count,
                       coordinates[axis]);
    }
  }
  if (block.count % Vec<T>::kLanes == 0) return;
  for (int axis = 0; axis < axes; ++axis) {
    Vec<T>(coordinates[axis][block.count - 1]).store(coordinates[axis] + block.count);
  }
}

template <typename T>
template <typename Real>
void Locator<T>::locate_in(const GridAxis<Real> (&axes)[kMaxAxes], const Block& block,
                           WindowTable<T>& table) const {
  alignas(kCacheLineBytes) PerPoint<T> coordinates[kMaxAxes];
  read_coordinates(block, coordinates);

  const std::int64_t count = whole_vectors<T>(block.count);
  alignas(kCacheLineBytes) PerPoint<OffsetFor<Real>> offsets;
  if (const int taps = sampling_.taps; taps == 1) {
    const auto fill = sampling_.axes == 2 ? nearest_locator<2, T, Real>(sampling_.padding)
                                          : nearest_locator<3, T, Real>(sampling_.padding);
    fill(axes, strides_, coordinates, count, purpose_, offsets, table.weights);
  } else {
    __builtin_memset(offsets, 0, count * sizeof(offsets[0]));
    const auto fill =
        taps == 2 ? axis_locator<2, T, Real>(purpose_) : axis_locator<4, T, Real>(purpose_);
    for (int axis = 0, row = 0; axis < sampling_.axes; ++axis, row += taps) {
      fill(axes[axis], strides_[axis], coordinates[axis], count, offsets, table.weights + row,
           table.slopes + row);
    }
  }
  widen(offsets, count, table.offsets);
}

template <typename T>
void Locator<T>::locate(const Block& block, WindowTable<T>& table) const {
  if (needs_double_) {
    locate_in(double_axes_, block, table);
  } else {
    locate_in(axes_, block, table);
  }
}

template <typename T>
Span Locator<T>::outer_span(const Block& block) const {
  using V = Vec<T>;
  alignas(kCacheLineBytes) PerPoint<T> coordinates[kMaxAxes];
  read_coordinates(block, coordinates);

  const int outer = sampling_.axes - 1;
  V lowest = math::kInfinity;
  V highest = -math::kInfinity;
  for (std::int64_t i = 0; i < block.count; i += V::kLanes) {
    V coordinate = V::load(coordinates[outer] + i);
    if (V direction; sampling_.padding == PaddingMode::kReflection) {
      coordinate = reflect_coordinate(coordinate, direction);
    }
    lowest = min(coordinate, lowest);  // these drop NaN
    highest = max(coordinate, highest);
  }
  const auto pixel_at = [&](T coordinate) {
    const GridAxis<double>& axis = double_axes_[outer];
    const auto position = pixel_position(axis, Vec<double>(coordinate));
    return static_cast<std::int64_t>(clamp(position, 0, axis.size - 1)[0]);
  };
  // A window ends within `taps - 1` of its point, and one more pixel allows for rounding.
  return {.low = pixel_at(reduce_min(lowest)) - sampling_.taps,
          .high = pixel_at(reduce_max(highest)) + sampling_.taps};
}

template class Locator<float>;
template class Locator<double>;

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::warp
