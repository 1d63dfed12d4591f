#include "tessera/examples/stn/shapes.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "tessera/ops/rand.h"
#include "tessera/ops/randint.h"
#include "tessera/ops/zeros.h"

namespace stn {
namespace {

using alignment::Affine;
using alignment::Point;

struct Stroke {
  Point from;
  Point to;
};

// All have three strokes, so the amount of ink says little.
constexpr std::array<std::array<Stroke, 3>, kClasses> kFigures = {{
    {{{{-1, 1}, {0, -1}}, {{0, -1}, {1, 1}}, {{1, 1}, {-1, 1}}}},     // a triangle
    {{{{-1, -1}, {-1, 1}}, {{-1, 1}, {1, 1}}, {{1, 1}, {1, -1}}}},    // U
    {{{{-1, -1}, {-1, 1}}, {{-1, 0}, {1, 0}}, {{1, -1}, {1, 1}}}},    // H
    {{{{-1, -1}, {1, -1}}, {{1, -1}, {-1, 1}}, {{-1, 1}, {1, 1}}}},   // Z
    {{{{-1, -1}, {-1, 1}}, {{-1, -1}, {1, -1}}, {{-1, 0}, {1, 0}}}},  // F
    {{{{-1, -1}, {0, 0}}, {{1, -1}, {0, 0}}, {{0, 0}, {0, 1}}}},      // Y
}};

// The distance from a stroke, in pixels, at which its ink has faded away.
constexpr double kInkRadius = 1.5;

constexpr std::int64_t kDrawsPerDistortion = 6;

// `draws` are from 0 to 1.
Affine distortion(const float* draws) {
  const auto between = [&](int i, double least, double most) {
    return std::lerp(least, most, draws[i]);
  };
  constexpr double kLargestTurn = std::numbers::pi / 4;
  return Affine::shift(between(0, -0.4, 0.4), between(1, -0.4, 0.4)) *
         Affine::rotation(between(2, -kLargestTurn, kLargestTurn)) *
         Affine{.xy = between(3, -0.2, 0.2)} *
         Affine::stretch(between(4, 0.25, 0.45), between(5, 0.25, 0.45));
}

// The ends are in pixels.
void paint(Point from, Point to, float* image) {
  const auto pixel = [](double position) {
    return std::clamp<std::int64_t>(std::llround(position), 0, kImageSide - 1);
  };
  const std::int64_t left = pixel(std::min(from.x, to.x) - kInkRadius);
  const std::int64_t right = pixel(std::max(from.x, to.x) + kInkRadius);
  const std::int64_t top = pixel(std::min(from.y, to.y) - kInkRadius);
  const std::int64_t bottom = pixel(std::max(from.y, to.y) + kInkRadius);
  const Point span = {to.x - from.x, to.y - from.y};
  for (std::int64_t y = top; y <= bottom; ++y) {
    for (std::int64_t x = left; x <= right; ++x) {
      const Point p = {static_cast<double>(x) - from.x, static_cast<double>(y) - from.y};
      const double along =
          std::clamp((p.x * span.x + p.y * span.y) / (span.x * span.x + span.y * span.y), 0.0, 1.0);
      const Point away = {p.x - along * span.x, p.y - along * span.y};
      const double ink = 1 - (away.x * away.x + away.y * away.y) / (kInkRadius * kInkRadius);
      image[y * kImageSide + x] = std::max(image[y * kImageSide + x], static_cast<float>(ink));
    }
  }
}

}  // namespace

Samples draw_samples(std::int64_t count, const tessera::Generator& generator) {
  Samples samples = {.images = tessera::zeros({count, 1, kImageSide, kImageSide}),
                     .labels = tessera::randint(kClasses, {count}, {.generator = generator}),
                     .distortions = {}};
  const tessera::Tensor draws =
      tessera::rand({count, kDrawsPerDistortion}, {.generator = generator});
  for (std::int64_t i = 0; i < count; ++i) {
    samples.distortions.push_back(distortion(draws.data<float>() + i * kDrawsPerDistortion));
    const Affine place = alignment::to_pixels({kImageSide, kImageSide}) * samples.distortions[i];
    for (const auto& [from, to] : kFigures[samples.labels.data<std::int64_t>()[i]]) {
      paint(place(from), place(to), samples.images.data<float>() + i * kImageSide * kImageSide);
    }
  }
  return samples;
}

}  // namespace stn
