#include "tessera/tests/ops/warp/reference.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

namespace tessera::harness {
namespace {

// A pixel's weight for a point, and the derivatives of that weight by x, y and z.
struct Tap {
  std::int64_t pixel = 0;
  Real weight = 1;
  std::array<Real, 3> slopes = {};
};

// A position in pixels, and its derivative by the coordinate.
struct Position {
  Real value;
  Real slope;
};

Position pad(Position position, Real size, const Sampler& sampler) {
  if (sampler.padding_mode == "zeros") return position;
  const Real low = sampler.align_corners ? 0 : -0.5L;
  const Real span = size - 1 - 2 * low;
  if (sampler.padding_mode == "reflection" && span > 0) {
    Real phase = std::fmod(position.value - low, 2 * span);
    if (phase < 0) phase += 2 * span;
    position = phase > span ? Position{low + 2 * span - phase, -position.slope}
                            : Position{low + phase, position.slope};
  }
  const bool inside = position.value > 0 && position.value < size - 1;
  return inside ? position : Position{std::clamp<Real>(position.value, 0, size - 1), 0};
}

// Keys' kernel with a = -3/4 at a distance in [0, 2], and its derivative.
Position cubic(Real d) {
  if (d <= 1) return {(1.25L * d - 2.25L) * d * d + 1, (3.75L * d - 4.5L) * d};
  return {-0.75L * (d - 1) * (d - 2) * (d - 2), -0.75L * (d - 2) * (3 * d - 4)};
}

// The taps along one axis, with the slope in `slopes[0]`.
std::vector<Tap> axis_taps(Real coordinate, Real size, const Sampler& sampler) {
  const Real scale = (sampler.align_corners ? size - 1 : size) / 2;
  if (std::isinf(coordinate)) coordinate = std::copysign(1e30L, coordinate);
  Position position = {coordinate * scale + (size - 1) / 2, scale};
  if (sampler.mode != "bicubic") position = pad(position, size, sampler);

  std::vector<Tap> taps;
  const auto add = [&](Real pixel, Real weight, Real slope) {
    if (pixel < 0 || pixel >= size) return;
    taps.push_back({static_cast<std::int64_t>(pixel), weight, {slope * position.slope}});
  };
  const Real below = std::floor(position.value);
  const Real t = position.value - below;
  if (sampler.mode == "nearest") {
    add(std::nearbyint(position.value), 1, 0);
  } else if (sampler.mode == "bilinear") {
    add(below, 1 - t, -1);
    add(below + 1, t, 1);
  } else {
    for (int step = -1; step <= 2; ++step) {
      const Position kernel = cubic(std::abs(t - step));
      add(pad({below + step, 0}, size, sampler).value, kernel.value,
          step > 0 ? -kernel.slope : kernel.slope);
    }
  }
  return taps;
}

// The taps of the `point`th point of the whole grid. Pixels are numbered within a channel.
std::vector<Tap> taps_of(const Array& input, const Array& grid, std::int64_t point,
                         const Sampler& sampler) {
  const std::int64_t axes = grid.size(-1);
  std::vector<Tap> taps = {Tap()};
  for (std::int64_t axis = axes - 1; axis >= 0; --axis) {
    const Real coordinate = grid[point * axes + axis];
    const bool reflects = sampler.padding_mode == "reflection";
    if (std::isnan(coordinate) || (std::isinf(coordinate) && reflects)) return {{.weight = kNaN}};
    const std::int64_t size = input.size(-1 - axis);
    std::vector<Tap> products;
    for (const Tap& inner : axis_taps(coordinate, size, sampler)) {
      for (const Tap& outer : taps) {
        Tap product = {outer.pixel * size + inner.pixel, outer.weight * inner.weight, outer.slopes};
        for (Real& slope : product.slopes) slope *= inner.weight;
        product.slopes[axis] = outer.weight * inner.slopes[0];
        products.push_back(product);
      }
    }
    taps = products;
  }
  return taps;
}

// Calls `visit(point, output element, input element, tap)` for every term of grid_sample.
template <typename Visit>
void for_each_term(const Array& input, const Array& grid, const Sampler& sampler,
                   const Visit& visit) {
  if (input.numel() == 0) return;
  const std::int64_t channels = input.size(1);
  const std::int64_t pixels = input.numel() / input.size(0) / channels;
  const std::int64_t points = grid.numel() / grid.size(0) / grid.size(-1);
  for (std::int64_t point = 0; point < grid.size(0) * points; ++point) {
    for (const Tap& tap : taps_of(input, grid, point, sampler)) {
      for (std::int64_t channel = 0; channel < channels; ++channel) {
        const std::int64_t plane = point / points * channels + channel;
        visit(point, plane * points + point % points, plane * pixels + tap.pixel, tap);
      }
    }
  }
}

}  // namespace

Array reference_grid_sample(const Array& input, const Array& grid, const Sampler& sampler) {
  Ints sizes = {input.size(0), input.size(1)};
  for (std::int64_t dim = 1; dim < grid.dim() - 1; ++dim) sizes.push_back(grid.size(dim));
  Array output(sizes, input.dtype());
  for_each_term(input, grid, sampler,
                [&](std::int64_t, std::int64_t to, std::int64_t from, const Tap& tap) {
                  if (tap.weight != 0) output[to] += tap.weight * input[from];
                });
  return output;
}

SampleGradients reference_gradients(const Array& grad, const Array& input, const Array& grid,
                                    const Sampler& sampler) {
  SampleGradients gradients = {Array(input.sizes(), input.dtype()),
                               Array(grid.sizes(), grid.dtype())};
  const std::int64_t axes = grid.size(-1);
  for_each_term(input, grid, sampler,
                [&](std::int64_t point, std::int64_t to, std::int64_t from, const Tap& tap) {
                  gradients.input[from] += tap.weight * grad[to];
                  for (std::int64_t axis = 0; axis < axes; ++axis) {
                    gradients.grid[point * axes + axis] +=
                        tap.slopes[axis] * grad[to] * input[from];
                  }
                });
  return gradients;
}

Array reference_affine_grid(const Array& theta, IntList size, bool align_corners) {
  const std::int64_t axes = theta.size(1);
  Ints sizes = {size[0]};
  for (const std::int64_t length : size.drop_first(2)) sizes.push_back(length);
  sizes.push_back(axes);
  return generate(sizes, theta.dtype(), [&](IntList at) {
    Real sum = theta(at[0], at.back(), axes);
    for (std::int64_t axis = 0; axis < axes; ++axis) {
      const Real length = sizes[axes - axis];
      const Real index = at[axes - axis];
      if (length == 1) continue;
      const Real share = align_corners ? index / (length - 1) : (index + 0.5L) / length;
      sum += theta(at[0], at.back(), axis) * (2 * share - 1);
    }
    return sum;
  });
}

}  // namespace tessera::harness
