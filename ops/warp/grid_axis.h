// The coordinate arithmetic of grid_sample, one axis at a time, for every back end.
//
// A coordinate becomes a window: `kTaps` neighbouring pixels (1 for nearest, 2 for linear, 4 for
// cubic) with a weight each. Padding is folded into the weights, so a window always lies inside
// the image and kernels need neither masks nor bounds checks. Forward and backward kernels use the
// same windows, which makes one the exact adjoint of the other.

#pragma once

#include "tessera/core/math/vocabulary.h"
#include "tessera/ops/enums/padding_mode.h"

#ifdef __CUDA_ARCH__
#define TESSERA_UNROLL_TAPS _Pragma("unroll")
#elif defined(__CUDACC__)
#define TESSERA_UNROLL_TAPS
#else
#define TESSERA_UNROLL_TAPS _Pragma("GCC unroll 4")
#endif

namespace tessera::internal::warp {
inline namespace TESSERA_ISA {

template <typename Real>
struct GridAxis {
  // The weight of each tap as a polynomial in the distance past the pixel below the point:
  // [tap][power].
  using Polynomials = Real[4][4];

  Real size;
  Real scale;  // pixels per unit of the coordinate
  Real shift;
  PaddingMode padding;
  bool align_corners;
  bool fused;  // whether the position is rounded once
  int order;   // how many times `weights` is differentiated by the coordinate
  Polynomials weights;
  Polynomials slopes;  // the derivatives of `weights` by the position in pixels
};

template <typename V, int kTaps>
struct Window {
  V start;  // the first pixel; on an axis shorter than the window, the taps past its end weigh 0
  V weights[kTaps];  // NaN for a coordinate that is nowhere
  V slopes[kTaps];
  typename V::Mask touches;  // whether the point has any part in the image
};

// `rank` is the number of axes. PyTorch rounds positions once in images and twice in volumes, and
// following it picks the same pixels where a point lies on a boundary.
[[gnu::always_inline]] constexpr bool has_fused_positions(int rank) { return rank == 2; }

template <typename Real>
[[gnu::always_inline]] constexpr GridAxis<Real> make_grid_axis(long long size, int rank, int taps,
                                                               PaddingMode padding,
                                                               bool align_corners, int order) {
  constexpr Real kA = -0.75;  // of Keys' cubic convolution kernel
  constexpr typename GridAxis<Real>::Polynomials kBases[] = {{{1}},
                                                             {{1, -1}, {0, 1}},
                                                             {{0, kA, -2 * kA, kA},
                                                              {1, 0, -kA - 3, kA + 2},
                                                              {0, -kA, 2 * kA + 3, -kA - 2},
                                                              {0, 0, kA, -kA}}};
  GridAxis<Real> axis = {.size = static_cast<Real>(size),
                         .scale = static_cast<Real>(align_corners ? size - 1 : size) / 2,
                         .shift = static_cast<Real>(align_corners ? 0 : -0.5),
                         .padding = padding,
                         .align_corners = align_corners,
                         .fused = has_fused_positions(rank),
                         .order = order,
                         .weights = {},
                         .slopes = {}};
  for (int tap = 0; tap < taps; ++tap) {
    for (int power = 0; power + order < taps; ++power) {
      Real coefficient = kBases[taps / 2][tap][power + order];
      for (int i = 1; i <= order; ++i) coefficient *= static_cast<Real>(power + i) * axis.scale;
      axis.weights[tap][power] = coefficient;
      if (power > 0) axis.slopes[tap][power - 1] = coefficient * static_cast<Real>(power);
    }
  }
  return axis;
}

// Reflects `coordinate` about -1 and 1 until it lies between them, without rounding. Infinity
// becomes NaN. Sets `direction` to the derivative, 1 or -1.
template <typename V>
TESSERA_INLINE V reflect_coordinate(V coordinate, V& direction) {
  const V wrapped = coordinate - 4 * round(coordinate * 0.25);
  const auto mirrored = abs(wrapped) > 1;
  direction = select(mirrored, V(-1), 1);
  return select(mirrored, copysign(V(2), wrapped) - wrapped, wrapped);
}

// The position of `coordinate` in pixels, which is finite or NaN.
template <typename V>
TESSERA_INLINE V pixel_position(const GridAxis<typename V::Element>& axis, V coordinate) {
  // Far outside any image and a whole number of pixels, yet no product with it overflows.
  constexpr double kFar = 0x1p60;
  const V from_edge = clamp(coordinate, -kFar, kFar) + 1;
  return axis.fused ? fma(from_edge, axis.scale, axis.shift) : from_edge * axis.scale + axis.shift;
}

// The pixel that stands in for `tap`, or -1 if none does.
template <typename V>
TESSERA_INLINE V padded_pixel(const GridAxis<typename V::Element>& axis, V tap) {
  const V last = axis.size - 1;
  if (axis.padding == PaddingMode::kZeros) return select(tap > last, -1, tap);
  if (axis.padding == PaddingMode::kReflection) {
    // The coordinate has been reflected already, so a tap is at most two pixels outside.
    const V gap = axis.align_corners ? 0 : 1;
    tap = min(tap, 2 * last + gap - tap);
    tap = max(tap, -gap - tap);
  }
  return clamp(tap, 0, last);
}

// Moves a window that sticks out of the image inside, and each weight to the pixel that its tap
// stands for.
template <typename V, int kTaps>
TESSERA_INLINE Window<V, kTaps> fold_padding(const GridAxis<typename V::Element>& axis,
                                             const Window<V, kTaps>& window) {
  const auto nowhere = is_nan(window.start);
  Window<V, kTaps> folded;
  folded.start = max(min(V(axis.size - kTaps), window.start), 0);  // NaN becomes 0
  folded.touches = axis.padding == PaddingMode::kZeros
                       ? (window.start > -kTaps) & (window.start < axis.size)
                       : !nowhere;
  V slots[kTaps];
  TESSERA_UNROLL_TAPS
  for (int tap = 0; tap < kTaps; ++tap) {
    slots[tap] = padded_pixel(axis, window.start + tap) - folded.start;
  }
  TESSERA_UNROLL_TAPS
  for (int slot = 0; slot < kTaps; ++slot) {
    folded.weights[slot] = folded.slopes[slot] = select(nowhere, window.start, 0);
    TESSERA_UNROLL_TAPS
    for (int tap = 0; tap < kTaps; ++tap) {
      folded.weights[slot] += select(slots[tap] == slot, window.weights[tap], 0);
      folded.slopes[slot] += select(slots[tap] == slot, window.slopes[tap], 0);
    }
  }
  return folded;
}

template <int kTerms, typename V>
TESSERA_INLINE V tap_polynomial(const typename V::Element* coefficients, V t) {
  if constexpr (kTerms <= 1) {
    return coefficients[0];
  } else {
    return fma(tap_polynomial<kTerms - 1>(coefficients + 1, t), t, coefficients[0]);
  }
}

template <int kTaps, typename V>
TESSERA_INLINE Window<V, kTaps> window_at(const GridAxis<typename V::Element>& axis, V coordinate) {
  const bool padded = axis.padding != PaddingMode::kZeros;
  V direction = 1;  // of the position as the coordinate grows
  if (axis.padding == PaddingMode::kReflection) {
    coordinate = reflect_coordinate(coordinate, direction);
  }
  V position = pixel_position(axis, coordinate);
  if (kTaps < 4 && padded) {  // cubic pads each tap instead
    direction = select((position > 0) & (position < axis.size - 1), direction, 0);
    position = clamp(position, 0, axis.size - 1);
  }

  V pixel = kTaps == 1 ? round(position) : floor(position);
  // A position on the last pixel ends the last window, which then needs no folding.
  if (kTaps == 2 && padded) pixel = min(V(axis.size - 2), pixel);
  Window<V, kTaps> window;
  window.start = kTaps == 4 ? pixel - 1 : pixel;
  TESSERA_UNROLL_TAPS
  for (int tap = 0; tap < kTaps; ++tap) {
    window.weights[tap] = tap_polynomial<kTaps>(axis.weights[tap], position - pixel);
    window.slopes[tap] = tap_polynomial<kTaps - 1>(axis.slopes[tap], position - pixel);
    if (padded) {  // the chain rule, once per derivative
      const bool odd = axis.order % 2 == 1;
      if (axis.order > 0) window.weights[tap] *= odd ? direction : abs(direction);
      window.slopes[tap] *= odd ? abs(direction) : direction;
    }
  }
  window.touches = (window.start >= 0) & (window.start <= axis.size - kTaps);
  return all(window.touches) ? window : fold_padding(axis, window);
}

}  // namespace TESSERA_ISA
}  // namespace tessera::internal::warp

#undef TESSERA_UNROLL_TAPS
