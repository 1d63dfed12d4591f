// Coarse to fine. A search over thumbnails proposes candidates, and each stage refines them by
// gradient descent, drops the worse ones and doubles the resolution. affine_grid's coordinates mean
// the same at every resolution, so a transform passes from stage to stage unchanged.

#include "tessera/examples/alignment/registration.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <functional>
#include <numbers>
#include <vector>

#include "tessera/examples/alignment/minimize.h"
#include "tessera/examples/alignment/pyramid.h"
#include "tessera/examples/alignment/search.h"
#include "tessera/ops/add.h"
#include "tessera/ops/affine_grid.h"
#include "tessera/ops/div.h"
#include "tessera/ops/grid_sample.h"
#include "tessera/ops/mean.h"
#include "tessera/ops/mm.h"
#include "tessera/ops/mse_loss.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/reshape.h"
#include "tessera/ops/rsqrt.h"
#include "tessera/ops/square.h"
#include "tessera/ops/sub.h"
#include "tessera/ops/sum.h"

namespace alignment {
namespace {

using tessera::Tensor;

struct Stage {
  int side;  // the images are compared at about this many pixels squared
  std::size_t candidates;
  double radius;     // of the detail that is compared, in those pixels
  double tolerance;  // likewise
};

// Thumbnails are best told apart by their finest detail, and large images have mostly noise there.
// The second search is slower, and runs only if the first leads nowhere.
constexpr std::array<Stage, 2> kSearches = {
    {{.side = 24, .candidates = 48, .radius = 2, .tolerance = 0.03},
     {.side = 36, .candidates = 128, .radius = 2, .tolerance = 0.03}}};

// A million pixels fix six numbers to a small fraction of a pixel, however large the images are.
constexpr std::array<Stage, 6> kRefinements = {
    {{.side = 48, .candidates = 16, .radius = 2.5, .tolerance = 0.03},
     {.side = 80, .candidates = 4, .radius = 3, .tolerance = 0.02},
     {.side = 128, .candidates = 2, .radius = 5, .tolerance = 0.02},
     {.side = 256, .candidates = 1, .radius = 5, .tolerance = 0.01},
     {.side = 512, .candidates = 1, .radius = 5, .tolerance = 0.005},
     {.side = 1024, .candidates = 1, .radius = 5, .tolerance = 0.005}}};

// From this size on, a convincing correlation is no accident.
constexpr int kTellingSide = 128;

// The radius, in pixels, over which disagreement is averaged.
constexpr double kMisfitRadius = 5;

// Keeps divisions finite where images are blank or do not overlap.
constexpr double kTiny = 1e-6;

// Beyond its edge, an image continues as it ends. That makes the loss change smoothly.
Tensor warp(const Tensor& image, const Tensor& grid) {
  return grid_sample(image, grid, {.padding_mode = tessera::PaddingMode::kBorder});
}

// Between two images like this, the mean squared error is 2 - 2 * their correlation.
Tensor standardized(const Tensor& image) { return image * rsqrt(mean(square(image)) + kTiny); }

// The pixels that both levels show, from 0 to 1.
Tensor shared_pixels(const Level& fixed, const Level& moving, const Tensor& grid) {
  return fixed.trust * grid_sample(moving.trust, grid);
}

// Moves `start` to the nearest transform under which the levels agree best.
Affine descend(const Level& fixed, const Level& moving, const Affine& start, double tolerance) {
  const tessera::IntList size = fixed.detail.sizes();
  const Tensor start_theta = start.theta();

  // Where the images disagree, something has probably moved or is hidden, and pixels count less.
  const Tensor start_grid = affine_grid(start_theta, size);
  const Tensor shared = shared_pixels(fixed, moving, start_grid);
  const Tensor misfit =
      blur(square(shared * (fixed.detail - warp(moving.detail, start_grid))), kMisfitRadius);
  const Tensor weights = shared * rsqrt(misfit + (0.5 * mean(misfit) + kTiny));
  const Tensor target = standardized(weights * fixed.detail);

  // Each parameter is scaled to move the pixels of `fixed` by one, on average.
  const double x_unit = 2 / static_cast<double>(fixed.size().width);
  const double y_unit = 2 / static_cast<double>(fixed.size().height);
  const Tensor units = tessera::tensor(
      {{start.xx * x_unit, start.xy * y_unit}, {start.yx * x_unit, start.yy * y_unit}});
  const Tensor levers = tessera::tensor({std::numbers::sqrt3, std::numbers::sqrt3, 1});
  const auto as_tensor = [](const Parameters& parameters) {
    return reshape(tessera::tensor(parameters, {.dtype = tessera::DType::kFloat32}), {2, 3});
  };
  const auto theta_for = [&](const Tensor& step) { return start_theta + mm(units, step * levers); };

  const auto evaluate = [&](const Parameters& parameters) {
    const Tensor step = as_tensor(parameters).detach().requires_grad_();
    const Tensor warped = warp(moving.detail, affine_grid(theta_for(step), size));
    const Tensor loss = mse_loss(standardized(weights * warped), target);
    loss.backward();

    Evaluation evaluation = {.loss = loss.item<double>(), .gradient = {}};
    std::ranges::copy(step.grad().to_vector<double>(), evaluation.gradient.begin());
    return evaluation;
  };
  const std::vector<double> t =
      theta_for(as_tensor(minimize(evaluate, tolerance))).to_vector<double>();
  return {t[0], t[1], t[2], t[3], t[4], t[5]};
}

Registration assess(const Level& fixed, const Level& moving, const Affine& transform) {
  const Tensor grid = affine_grid(transform.theta(), fixed.detail.sizes());
  const Tensor shared = shared_pixels(fixed, moving, grid);
  const Tensor products =
      standardized(shared * fixed.detail) * standardized(shared * warp(moving.detail, grid));
  return {.transform = transform,
          .correlation = mean(products).item<double>(),
          .overlap = (sum(shared) / (sum(square(fixed.trust)) + kTiny)).item<double>(),
          .resolution = fixed.size()};
}

// Works in the frame of the image that shows less of the scene, at a resolution that both have.
Registration refine(Pyramid& fixed, Pyramid& moving, const Affine& start, const Stage& stage) {
  const bool swapped = std::abs(start.determinant()) > 1;
  Pyramid& inner = swapped ? moving : fixed;
  Pyramid& outer = swapped ? fixed : moving;
  const Affine guess = swapped ? start.inverse() : start;

  const double covered = outer.size().area() * std::abs(guess.determinant());
  const int inner_step = Pyramid::step_for(inner.size().area(), stage.side);
  const int outer_step = Pyramid::step_for(std::max(covered, 1.0), stage.side);
  const int excess = std::min({inner_step, outer_step, 0});
  const Level& inner_level = inner.level(inner_step - excess, stage.radius);
  const Level& outer_level = outer.level(outer_step - excess, stage.radius);

  Registration result =
      assess(inner_level, outer_level, descend(inner_level, outer_level, guess, stage.tolerance));
  if (swapped) result.transform = result.transform.inverse();
  return result;
}

// How many pixels the coarser image has for the area of the one that shows less.
double pixels_in_common(Size fixed, Size moving, const Affine& transform) {
  const double zoom = std::abs(transform.determinant());
  return std::min(fixed.area() / std::max(zoom, 1.0), moving.area() * std::min(zoom, 1.0));
}

// The best of `guesses`, without those that have arrived within a pixel of a better one.
std::vector<Guess> shortlist(std::vector<Guess> guesses, const Stage& stage) {
  std::ranges::stable_sort(guesses, std::greater(), &Guess::score);
  const Size frame = {stage.side, stage.side};
  std::vector<Guess> kept;
  for (const Guess& guess : guesses) {
    const auto is_close = [&](const Guess& better) {
      return largest_distance(in_pixels(guess.transform, frame, frame),
                              in_pixels(better.transform, frame, frame), frame) < 1;
    };
    if (kept.size() < stage.candidates && std::ranges::none_of(kept, is_close))
      kept.push_back(guess);
  }
  return kept;
}

// A small overlap correlates well by chance, so a candidate is judged by both.
double score_of(const Registration& found) { return found.correlation * std::sqrt(found.overlap); }

// Refines the best of `guesses`, which it replaces. Returns the very best.
Registration run_stage(Pyramid& fixed, Pyramid& moving, const Stage& stage,
                       std::vector<Guess>& guesses, const Progress& progress) {
  guesses = shortlist(guesses, stage);
  std::vector<Registration> refined;
  for (Guess& guess : guesses) {
    refined.push_back(refine(fixed, moving, guess.transform, stage));
    guess = {.transform = refined.back().transform, .score = score_of(refined.back())};
  }
  const Registration best = std::ranges::max(refined, {}, score_of);
  if (progress) progress(static_cast<int>(refined.size()), best);
  return best;
}

Registration coarse_to_fine(Pyramid& fixed, Pyramid& moving, const Stage& first,
                            const Progress& progress) {
  std::vector<Guess> guesses = search(fixed, moving, first.side, first.radius);
  guesses.push_back({.transform = {}, .score = 1});  // pictures are often nearly aligned already
  Registration best = run_stage(fixed, moving, first, guesses, progress);
  for (const Stage& stage : kRefinements) {
    const Registration finer = run_stage(fixed, moving, stage, guesses, progress);
    // Past the resolution of what the images have in common, there is only noise to fit.
    if (stage.side > kTellingSide && !finer.is_convincing()) break;
    best = finer;
    const double available = pixels_in_common(fixed.size(), moving.size(), best.transform);
    if (Pyramid::step_for(available, stage.side) <= 0) break;
  }
  return best;
}

}  // namespace

Registration register_images(const Image& fixed, const Image& moving, const Progress& progress) {
  Pyramid fixed_levels(fixed);
  Pyramid moving_levels(moving);
  std::vector<Registration> attempts;
  for (const Stage& first : kSearches) {
    attempts.push_back(coarse_to_fine(fixed_levels, moving_levels, first, progress));
    if (attempts.back().is_convincing()) return attempts.back();
  }
  return std::ranges::max(attempts, {}, score_of);
}

}  // namespace alignment
