#include "tessera/examples/alignment/drawn_pair.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <random>
#include <utility>

#include "tessera/core/generator.h"
#include "tessera/ops/add.h"
#include "tessera/ops/full.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/randn.h"

namespace alignment {
namespace {

constexpr Point kSceneCentre = {.x = 320, .y = 240};
constexpr double kSceneRadius = 700;
constexpr int kDiscs = 2500;
constexpr double kLargestRadius = 260;
constexpr double kEdgeWidth = 2;  // over which a disc fades out

struct Disc {
  Point centre;
  double radius;
  double brightness;
};

void paint(const Disc& disc, const Affine& view, const Image& image) {
  const Affine to_image = view.inverse();
  const Point centre = to_image(disc.centre);
  const double outer = disc.radius + kEdgeWidth / 2;
  const auto range = [](double middle, double reach, std::int64_t size) {
    return std::pair(std::max<std::int64_t>(std::llround(middle - reach), 0),
                     std::min<std::int64_t>(std::llround(middle + reach), size - 1));
  };
  const Size size = image.size();
  const auto [left, right] =
      range(centre.x, outer * std::hypot(to_image.xx, to_image.xy), size.width);
  const auto [top, bottom] =
      range(centre.y, outer * std::hypot(to_image.yx, to_image.yy), size.height);

  auto* const pixels = image.brightness.data<float>();
  const Affine from_centre = Affine::shift(-disc.centre.x, -disc.centre.y) * view;
  for (std::int64_t y = top; y <= bottom; ++y) {
    for (std::int64_t x = left; x <= right; ++x) {
      const Point p = from_centre({static_cast<double>(x), static_cast<double>(y)});
      const double cover =
          std::clamp((outer - std::sqrt(p.x * p.x + p.y * p.y)) / kEdgeWidth, 0.0, 1.0);
      float& pixel = pixels[y * size.width + x];
      pixel += static_cast<float>(cover * (disc.brightness - pixel));
    }
  }
}

}  // namespace

Image draw_scene(Size size, const Affine& view) {
  Image image = {.brightness = tessera::full({1, 1, size.height, size.width}, 0.5)};
  std::mt19937 bits;  // NOLINT(bugprone-random-generator-seed): always the same scene
  const auto uniform = [&] { return static_cast<double>(bits()) / std::mt19937::max(); };
  for (int i = 1; i <= kDiscs; ++i) {
    const double x = kSceneCentre.x + kSceneRadius * (2 * uniform() - 1);
    const double y = kSceneCentre.y + kSceneRadius * (2 * uniform() - 1);
    paint({.centre = {x, y}, .radius = kLargestRadius / std::sqrt(i), .brightness = uniform()},
          view, image);
  }
  return image;
}

DrawnPair draw_pair() {
  const Affine shear = {.xx = 1.16, .xy = 0.06, .yy = 1.1};
  const Affine transform = Affine::shift(321, 236) * Affine::rotation(std::numbers::pi / 6) *
                           shear * Affine::shift(-kSceneCentre.x, -kSceneCentre.y);
  const tessera::Tensor clean = draw_scene({600, 520}, transform.inverse()).brightness;
  const tessera::Tensor noise = tessera::randn(clean.sizes(), {.generator = tessera::Generator(1)});
  return {.fixed = draw_scene({640, 480}, {}),
          .moving = {.brightness = 0.7 * clean + 0.1 + 0.01 * noise},
          .transform = transform};
}

}  // namespace alignment
