#include "tessera/examples/alignment/before_and_after.h"

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "tessera/ops/add.h"
#include "tessera/ops/affine_grid.h"
#include "tessera/ops/cat.h"
#include "tessera/ops/clamp.h"
#include "tessera/ops/div.h"
#include "tessera/ops/full.h"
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

constexpr double kLongestPanelSide = 1024;
constexpr std::int64_t kGap = 8;
constexpr double kTiny = 1e-12;

// `image` as `transform` shows it in a panel.
Image view(const Image& image, const Affine& transform, Size panel) {
  // Shrinking the image to the panel's scale first keeps fine patterns from aliasing.
  const double covered = image.size().area() * std::abs(transform.determinant());
  const Size shrunk = image.size().scaled(std::min(std::sqrt(panel.area() / covered), 1.0));
  const Tensor grid = affine_grid(transform.theta(), {1, 1, panel.height, panel.width});
  const auto sample = [&](const Tensor& plane) {
    return grid_sample(
        interpolate(plane, {shrunk.height, shrunk.width},
                    {.mode = tessera::InterpolateMode::kBilinear, .antialias = true}),
        grid);
  };
  return {.brightness = sample(image.brightness), .opacity = sample(image.opacity)};
}

// Gives the part of `image` that `other` covers a standard exposure and contrast.
Tensor exposed(const Image& image, const Image& other) {
  const Tensor area = mean(image.opacity * other.opacity) + kTiny;
  const Tensor centred =
      image.brightness - image.opacity * (mean(image.brightness * other.opacity) / area);
  const Tensor variance = mean(square(centred) * other.opacity) / area;
  return clamp(0.5 * image.opacity + centred * (0.2 * rsqrt(variance + kTiny)),
               {.min = 0, .max = 1});
}

Tensor overlay(const Image& fixed, const Image& moving) {
  const Tensor magenta = exposed(fixed, moving);
  return tessera::cat({magenta, exposed(moving, fixed), magenta}, 1);
}

}  // namespace

Tensor before_and_after(const Image& fixed, const Image& moving, const Affine& transform) {
  const auto longest = static_cast<double>(std::max(fixed.size().width, fixed.size().height));
  const Size panel = fixed.size().scaled(std::min(kLongestPanelSide / longest, 1.0));
  const Image reference = view(fixed, {}, panel);
  return tessera::cat(
      {overlay(reference, view(moving, {}, panel)), tessera::full({1, 3, panel.height, kGap}, 1.0),
       overlay(reference, view(moving, transform, panel))},
      3);
}

}  // namespace alignment
