#include "tessera/ops/affine_grid.h"

#include <cstdint>
#include <string>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/ops/grid_sample.h"
#include "tessera/ops/sum.h"
#include "tessera/tests/harness/assertions.h"

namespace tessera::harness {
namespace {

// One scene, which is linear so that sampling it is exact, at any resolution.
Tensor ramp(std::int64_t height, std::int64_t width) {
  const auto brightness = [&](IntList at) {
    return 3 * (at[3] + 0.5L) / width - 2 * (at[2] + 0.5L) / height;
  };
  return computed({1, 1, height, width}, brightness).make(DType::kFloat64);
}

// The means of squares of `factor` by `factor` pixels.
Array shrink(const Tensor& image, std::int64_t factor) {
  const Array pixels(image);
  Array means({1, 1, image.size(2) / factor, image.size(3) / factor}, image.dtype());
  for_each_index(image.sizes(), [&](IntList at) {
    means(0, 0, at[2] / factor, at[3] / factor) += pixels.at(at) / (factor * factor);
  });
  return means;
}

TEST(AffineGrid, WarpsAreIndependentOfResolutionUnlessCornersAreAligned) {
  const Tensor theta = tensor({{{0.5, -0.2, 0.1}, {0.15, 0.6, -0.05}}}, {.dtype = DType::kFloat64});
  const auto warp = [&](const Tensor& image, bool align) {
    const Tensor grid = affine_grid(theta, image.sizes(), {.align_corners = align});
    return grid_sample(image, grid, {.align_corners = align});
  };
  for (const std::int64_t factor : {2, 3, 8}) {
    const Tensor coarse = ramp(6, 10);
    const Tensor fine = ramp(6 * factor, 10 * factor);
    EXPECT_TRUE(is_close(warp(coarse, false), shrink(warp(fine, false), factor), {.absolute = 8}));
    EXPECT_FALSE(
        is_close(warp(coarse, true), shrink(warp(fine, true), factor), {.absolute = 1e12}));
  }
}

TEST(AffineGrid, WarnsOnceAboutAligningTheCornersOfOnePixel) {
  const Tensor theta = tensor({{{1.F, 0.F, 0.F}, {0.F, 1.F, 0.F}}}, {.dtype = DType::kFloat64});
  const auto line = [](TensorList in) {
    return affine_grid(in[0], {1, 1, 1, 3}, {.align_corners = true});
  };
  const std::vector<std::string> warnings = warnings_of([&] {
    const Tensor grid = line(theta.requires_grad_());
    EXPECT_TRUE(has_elements(grid, {{{{-1, 0}, {0, 0}, {1, 0}}}}));
    sum(grid).backward();
  });
  ASSERT_EQ(warnings.size(), 1);
  EXPECT_TRUE(warnings[0].starts_with("affine_grid: with align_corners, an axis of size 1"));
  EXPECT_TRUE(warnings_of([&] { affine_grid(theta, {1, 1, 1, 3}); }).empty());
  EXPECT_TRUE(
      warnings_of([&] { affine_grid(theta, {1, 1, 2, 3}, {.align_corners = true}); }).empty());
}

TEST(AffineGrid, LongSumsOfGradientsKeepTheirAccuracy) {
  for (const Ints& size : {Ints{1, 1, 500, 500}, Ints{1, 1, 1, 250000}, Ints{1, 1, 250000, 1}}) {
    const Tensor tenths = computed({1, size[2], size[3], 2}, [](IntList) { return 0.1L; }).make();
    for_each_instruction_set([&] {
      const Tensor theta = uniform({1, 2, 3}).make().requires_grad_();
      affine_grid(theta, size).backward(tenths);
      EXPECT_TRUE(has_elements(theta.grad(), {{{0, 0, 25000}, {0, 0, 25000}}}, {.absolute = 32}));
    });
  }
}

}  // namespace
}  // namespace tessera::harness
