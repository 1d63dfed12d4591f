// The image that shows less of the scene is a patch to be found in the other. One grid_sample turns
// it to every angle, and one matrix product correlates all of those with every window of the other.

#include "tessera/examples/alignment/search.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <numbers>
#include <vector>

#include "tessera/ops/add.h"
#include "tessera/ops/affine_grid.h"
#include "tessera/ops/as_strided.h"
#include "tessera/ops/expand.h"
#include "tessera/ops/grid_sample.h"
#include "tessera/ops/linear.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/reshape.h"
#include "tessera/ops/rsqrt.h"
#include "tessera/ops/square.h"
#include "tessera/ops/sum.h"

namespace alignment {
namespace {

using tessera::Tensor;

// Halfway between two angles, the rim of a patch is off by about a pixel.
constexpr std::int64_t kAngles = 36;

// One image may show up to 2^(5/3), or 3.2, times as much of the scene across as the other.
constexpr int kScaleSteps = 5;

// From the normalised coordinates of a canvas to those of an image whose pixels are as large, and
// that is turned about their common centre.
Affine centred(Size canvas, Size image, double radians) {
  const auto stretch = [](Size size) {
    return Affine::stretch(static_cast<double>(size.width), static_cast<double>(size.height));
  };
  return stretch(image).inverse() * Affine::rotation(radians) * stretch(canvas);
}

// `image` under each of `transforms`, with zeros around it.
Tensor draw(const Tensor& image, const std::vector<Affine>& transforms, Size canvas) {
  std::vector<double> entries;
  for (const Affine& t : transforms)
    entries.insert(entries.end(), {t.xx, t.xy, t.x0, t.yx, t.yy, t.y0});
  const auto count = static_cast<std::int64_t>(transforms.size());
  const Tensor theta = reshape(tessera::tensor(entries, {.dtype = image.dtype()}), {count, 2, 3});
  return grid_sample(expand(image, {count, -1, -1, -1}),
                     affine_grid(theta, {count, 1, canvas.height, canvas.width}));
}

// The factor that gives each row unit length, or less for a row that is all but blank.
Tensor normalizers(const Tensor& rows) { return rsqrt(sum(square(rows), 1) + 1); }

// Transforms lead from `patch` to `scene`.
std::vector<Guess> find(const Level& patch, const Level& scene, std::int64_t side) {
  const Size window = {side, side};
  std::vector<Affine> turns;
  for (std::int64_t i = 0; i < kAngles; ++i) {
    const double share = static_cast<double>(i) / kAngles;
    turns.push_back(centred(window, patch.size(), 2 * std::numbers::pi * share));
  }
  const Tensor turned = reshape(draw(patch.detail, turns, window), {kAngles, -1});

  // With this margin, a window may stick out of the scene by up to a third of its side.
  const std::int64_t margin = side / 3;
  const Size padded = {std::max(scene.size().width + 2 * margin, side),
                       std::max(scene.size().height + 2 * margin, side)};
  const Affine padded_to_scene = centred(padded, scene.size(), 0);
  const std::int64_t columns = padded.width - side + 1;
  const std::int64_t places = columns * (padded.height - side + 1);
  const Tensor windows = reshape(
      as_strided(draw(scene.detail, {padded_to_scene}, padded),
                 {places / columns, columns, side, side}, {padded.width, 1, padded.width, 1}),
      {places, -1});

  const Tensor cosines =
      linear(turned * reshape(normalizers(turned), {-1, 1}), windows) * normalizers(windows);
  std::vector<Guess> guesses;
  for (std::int64_t i = 0; i < kAngles; ++i) {
    const float* const row = cosines.data<float>() + i * places;
    const std::int64_t best = std::max_element(row, row + places) - row;
    const auto [y, x] = std::div(best, columns);
    const Affine window_to_padded = to_pixels(padded).inverse() *
                                    Affine::shift(static_cast<double>(x), static_cast<double>(y)) *
                                    to_pixels(window);
    guesses.push_back({padded_to_scene * window_to_padded * turns[i].inverse(), row[best]});
  }
  return guesses;
}

}  // namespace

std::vector<Guess> search(Pyramid& fixed, Pyramid& moving, int side, double radius) {
  const auto thumbnail = [&](Pyramid& image, int zoom) {
    return image.level(Pyramid::step_for(image.size().area(), side) - zoom, radius);
  };
  std::vector<Guess> guesses = find(thumbnail(fixed, 0), thumbnail(moving, 0), side);
  for (int zoom = 1; zoom <= kScaleSteps; ++zoom) {
    for (const Guess& guess : find(thumbnail(fixed, 0), thumbnail(moving, zoom), side)) {
      guesses.push_back(guess);
    }
    for (const Guess& guess : find(thumbnail(moving, 0), thumbnail(fixed, zoom), side)) {
      guesses.push_back({guess.transform.inverse(), guess.score});
    }
  }
  return guesses;
}

}  // namespace alignment
