#include "tessera/examples/alignment/pyramid.h"

#include <algorithm>
#include <cmath>

#include "tessera/ops/add.h"
#include "tessera/ops/affine_grid.h"
#include "tessera/ops/clamp.h"
#include "tessera/ops/div.h"
#include "tessera/ops/grid_sample.h"
#include "tessera/ops/interpolate.h"
#include "tessera/ops/mean.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/rsqrt.h"
#include "tessera/ops/square.h"
#include "tessera/ops/sub.h"

namespace alignment {
namespace {

using tessera::Tensor;

// Contrast is raised to at least this share of the image's mean, or flat areas would turn into
// their noise.
constexpr double kContrastFloor = 0.03;

// Keeps divisions finite where an image is transparent or blank.
constexpr double kTiny = 1e-12;

Tensor resize(const Tensor& image, Size size) {
  return interpolate(image, {size.height, size.width},
                     {.mode = tessera::InterpolateMode::kBilinear, .antialias = true});
}

// 0 at the edge of what is opaque, and 1 from about `radius` inside it.
Tensor away_from_edges(const Tensor& opacity, double radius) {
  const Tensor coarse = resize(opacity, size_of(opacity).scaled(0.5 / radius));
  const Tensor faded = grid_sample(coarse, affine_grid(Affine().theta(), opacity.sizes()));
  return clamp(2 * faded - 1, {.min = 0});
}

Level make_level(const Image& image, double radius) {
  const Tensor opacity = resize(image.opacity, image.size());
  const Tensor coverage = blur(opacity, radius) + kTiny;
  const Tensor detail = image.brightness - opacity * blur(image.brightness, radius) / coverage;
  const Tensor energy = square(detail);
  const Tensor contrast = blur(energy, radius) / coverage + (kContrastFloor * mean(energy) + kTiny);
  return {.detail = detail * rsqrt(contrast), .trust = opacity * away_from_edges(opacity, radius)};
}

}  // namespace

Tensor blur(const Tensor& image, double radius) {
  const Size size = size_of(image);
  return resize(resize(image, size.scaled(1 / radius)), size);
}

int Pyramid::step_for(double area, double side) {
  return static_cast<int>(std::lround(kStepsPerOctave * std::log2(std::sqrt(area) / side)));
}

const Level& Pyramid::level(int step, double radius) {
  const std::pair key(step, radius);
  if (!levels_.contains(key)) levels_[key] = make_level(image(step), radius);
  return levels_[key];
}

const Image& Pyramid::image(int step) {
  if (!images_.contains(step)) {
    // Whole octaves are made from one another, and the steps between from the octave above.
    const Image& larger = image(std::max(step - 1, 0) / kStepsPerOctave * kStepsPerOctave);
    const Size shrunk = size().scaled(std::exp2(-static_cast<double>(step) / kStepsPerOctave));
    images_[step] = {
        .brightness = resize(larger.brightness, shrunk),
        .opacity = larger.opacity.numel() == 1 ? larger.opacity : resize(larger.opacity, shrunk)};
  }
  return images_[step];
}

}  // namespace alignment
