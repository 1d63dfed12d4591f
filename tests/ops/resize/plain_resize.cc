#include "tessera/tests/ops/resize/plain_resize.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <numbers>
#include <vector>

namespace tessera::harness {
namespace {

// The weight of each input pixel in one output pixel.
using Row = std::map<std::int64_t, Real>;

Real sinc(Real x) {
  if (x == std::round(x)) return x == 0 ? 1 : 0;
  return std::sin(std::numbers::pi_v<Real> * x) / (std::numbers::pi_v<Real> * x);
}

Real cubic(Real x, Real a) {
  if (x <= 1) return (a + 2) * x * x * x - (a + 3) * x * x + 1;
  return x < 2 ? a * x * x * x - 5 * a * x * x + 8 * a * x - 4 * a : 0;
}

Real filter(const PlainResize& resize, Real x) {
  if (resize.mode == "bicubic") return cubic(x, resize.antialias ? -0.5L : -0.75L);
  if (resize.mode == "lanczos") return x < 3 ? sinc(x) * sinc(x / 3) : 0;
  return std::max<Real>(1 - x, 0);
}

struct Axis {
  Axis(const PlainResize& options, std::size_t axis, std::int64_t input_size)
      : resize(options), in(input_size) {
    const bool scaled = resize.size.empty();
    const double scale = scaled ? resize.scale_factor[axis % resize.scale_factor.size()] : 0;
    out = scaled ? static_cast<std::int64_t>(static_cast<double>(in) * scale)
                 : resize.size[axis % resize.size.size()];
    const bool keeps_scale = in != out || resize.mode.starts_with("nearest") || repeats_border();
    step = scaled && !resize.recompute_scale_factor && keeps_scale ? 1 / Real{scale}
                                                                   : static_cast<Real>(in) / out;
    if (resize.align_corners) step = out > 1 ? static_cast<Real>(in - 1) / (out - 1) : 0;
  }

  bool repeats_border() const { return resize.mode == "bicubic" && !resize.antialias; }

  Row row(std::int64_t i) const {
    if (resize.mode == "area") return area_row(i);
    if (!resize.mode.starts_with("nearest")) return filtered_row(i);
    const auto scale = static_cast<float>(step);
    const auto index = static_cast<float>(i);
    const float source =
        resize.mode == "nearest" ? index * scale : std::fma(index + 0.5F, scale, -0.5F) + 0.5F;
    return {{std::min(static_cast<std::int64_t>(source), in - 1), 1}};
  }

  Row area_row(std::int64_t i) const {
    const std::int64_t begin = i * in / out;
    const std::int64_t end = ((i + 1) * in + out - 1) / out;
    Row weights;
    for (std::int64_t j = begin; j < end; ++j) weights[j] = Real{1} / (end - begin);
    return weights;
  }

  Row filtered_row(std::int64_t i) const {
    const Real centre = resize.align_corners ? i * step : (i + 0.5L) * step - 0.5L;
    const Real width = resize.antialias ? std::max<Real>(step, 1) : 1;
    Row weights;
    Real total = 0;
    for (auto j = std::llround(centre - 3 * width); j <= centre + 3 * width; ++j) {
      const Real weight = filter(resize, std::abs(j - centre) / width);
      const std::int64_t inside = std::clamp<std::int64_t>(j, 0, in - 1);
      // Below this, a weight is the rounding error of a zero.
      if (std::abs(weight) < 1e-15L || (inside != j && !repeats_border())) continue;
      weights[inside] += weight;
      total += weight;
    }
    for (auto& [j, weight] : weights) weight /= total;
    return weights;
  }

  // Multiplies dimension `dim` of `from` by the matrix of these rows, or by its transpose.
  Array multiply(const Array& from, std::int64_t dim, bool transposed) const {
    Ints sizes = from.sizes();
    sizes[dim] = transposed ? in : out;
    Array to(sizes, from.dtype());
    std::int64_t inner = 1;
    for (std::int64_t d = dim + 1; d < from.dim(); ++d) inner *= from.size(d);
    if (to.numel() == 0) return to;
    const std::int64_t outer = to.numel() / inner / sizes[dim];
    for (std::int64_t i = 0; i < out; ++i) {
      for (const auto& [j, weight] : row(i)) {
        for (std::int64_t block = 0; block < outer; ++block) {
          const std::int64_t input = (block * in + j) * inner;
          const std::int64_t output = (block * out + i) * inner;
          for (std::int64_t k = 0; k < inner; ++k) {
            to[(transposed ? input : output) + k] +=
                weight * from[(transposed ? output : input) + k];
          }
        }
      }
    }
    return to;
  }

  const PlainResize& resize;
  std::int64_t in;
  std::int64_t out;
  Real step;  // from one output pixel to the next, in input pixels
};

}  // namespace

Array PlainResize::apply(const Array& input) const {
  Array result = input;
  for (std::int64_t dim = 2; dim < input.dim(); ++dim) {
    result = Axis(*this, dim - 2, input.size(dim)).multiply(result, dim, false);
  }
  return result;
}

Array PlainResize::apply_adjoint(const Array& gradient, IntList input_sizes) const {
  Array result = gradient;
  for (std::int64_t dim = 2; dim < gradient.dim(); ++dim) {
    result = Axis(*this, dim - 2, input_sizes[dim]).multiply(result, dim, true);
  }
  return result;
}

}  // namespace tessera::harness
