// Affine maps of the plane, and the two systems of coordinates that images have.
//
// In pixel coordinates, (0, 0) is the centre of the top left pixel and y points down. In the
// normalised coordinates of affine_grid, an image spans [-1, 1] both ways at every resolution.

#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "tessera/core/tensor.h"

namespace alignment {

struct Size {
  double area() const { return static_cast<double>(width * height); }

  // Rounded to whole pixels, of which there is at least one.
  Size scaled(double factor) const {
    const auto scale = [&](std::int64_t length) {
      return std::max<std::int64_t>(1, std::llround(static_cast<double>(length) * factor));
    };
    return {.width = scale(width), .height = scale(height)};
  }

  std::int64_t width;
  std::int64_t height;
};

struct Point {
  double x;
  double y;
};

// (x, y) becomes (xx x + xy y + x0, yx x + yy y + y0).
struct Affine {
  static Affine shift(double x, double y) { return {.x0 = x, .y0 = y}; }
  static Affine stretch(double x, double y) { return {.xx = x, .yy = y}; }

  // Clockwise, as y points down.
  static Affine rotation(double radians) {
    const double cosine = std::cos(radians);
    const double sine = std::sin(radians);
    return {.xx = cosine, .xy = -sine, .yx = sine, .yy = cosine};
  }

  Point operator()(Point p) const { return {xx * p.x + xy * p.y + x0, yx * p.x + yy * p.y + y0}; }

  // First `inner`, then this.
  Affine operator*(const Affine& inner) const {
    const Point origin = (*this)({inner.x0, inner.y0});
    return {xx * inner.xx + xy * inner.yx, xx * inner.xy + xy * inner.yy, origin.x,
            yx * inner.xx + yy * inner.yx, yx * inner.xy + yy * inner.yy, origin.y};
  }

  double determinant() const { return xx * yy - xy * yx; }

  Affine inverse() const {
    const double d = determinant();
    return Affine{.xx = yy / d, .xy = -xy / d, .yx = -yx / d, .yy = xx / d} * shift(-x0, -y0);
  }

  // As affine_grid takes it: [1, 2, 3].
  tessera::Tensor theta() const { return tessera::tensor({{{xx, xy, x0}, {yx, yy, y0}}}); }

  double xx = 1;
  double xy = 0;
  double x0 = 0;
  double yx = 0;
  double yy = 1;
  double y0 = 0;
};

// From the normalised coordinates of an image to its pixel coordinates.
inline Affine to_pixels(Size size) {
  return Affine::shift(-0.5, -0.5) *
         Affine::stretch(static_cast<double>(size.width) / 2,
                         static_cast<double>(size.height) / 2) *
         Affine::shift(1, 1);
}

// A map between the normalised coordinates of two images, as one between their pixels.
inline Affine in_pixels(const Affine& normalised, Size from, Size to) {
  return to_pixels(to) * normalised * to_pixels(from).inverse();
}

// How far apart two maps in pixel coordinates put any point of an image of `size`.
inline double largest_distance(const Affine& a, const Affine& b, Size size) {
  double largest = 0;
  for (const Point normalised : {Point{-1, -1}, {1, -1}, {-1, 1}, {1, 1}}) {
    const Point corner = to_pixels(size)(normalised);
    largest = std::max(largest, std::hypot(a(corner).x - b(corner).x, a(corner).y - b(corner).y));
  }
  return largest;
}

}  // namespace alignment
