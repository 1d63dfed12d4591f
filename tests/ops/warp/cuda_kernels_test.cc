// Cases that reach each path of the GPU kernels, with atomics and in a fixed order. The judge is
// the CPU in float64, which the other tests here hold to the plain reference.

#include <cmath>
#include <cstdint>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/autograd/grad.h"
#include "tessera/core/determinism.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/cuda/device.h"
#include "tessera/ops/affine_grid.h"
#include "tessera/ops/grid_sample.h"
#include "tessera/tests/harness/assertions.h"
#include "tessera/tests/harness/on_gpu.h"

namespace tessera::harness {
namespace {

using enum GridSampleMode;

Tensor widened(const Tensor& tensor) { return internal::as_dtype(tensor, DType::kFloat64); }

Input filled(IntList sizes, Real value) {
  return computed(sizes, [=](IntList) { return value; });
}

// Coordinates with few bits make every position exact in float32.
Real with_few_bits(Real coordinate) { return std::round(coordinate * 1024) / 1024; }

Input scattered(IntList size) { return uniform(size, -1.2, 1.2).mapped(with_few_bits); }

// A tilt and a slight zoom, whose rim falls outside the image.
Input tilted(IntList size) {
  const std::int64_t axes = size.back();
  return computed(size, [&](IntList at) {
    const auto along = [&](std::int64_t axis) {
      return (2 * at[axes - axis] + 1.0L) / size[axes - axis] - 1;
    };
    return with_few_bits(1.1L * along(at.back()) + 0.05L * along((at.back() + 1) % axes));
  });
}

// Points of a single row, at y = 0.
Input points_at(const Floats& xs) {
  return computed({1, 1, std::ssize(xs), 2},
                  [&](IntList at) -> Real { return at[3] == 0 ? xs[at[2]] : 0; });
}

// The samples, the gradient of `input` and that of `grid`, with each tensor passed through `place`.
std::vector<Tensor> run(Tensor (*place)(const Tensor&), const Tensor& input, const Tensor& grid,
                        const Tensor& grad, const GridSampleOptions& options = {}) {
  const std::vector<Tensor> leaves = {place(input).detach().requires_grad_(),
                                      place(grid).detach().requires_grad_()};
  const Tensor samples = grid_sample(leaves[0], leaves[1], options);
  const std::vector<Tensor> gradients =
      autograd::grad(samples, leaves, {.grad_outputs = {place(grad)}});
  return {samples, gradients[0], gradients[1]};
}

// The parameter is whether results are deterministic.
class GridSampleOnGpu : public ::testing::TestWithParam<bool> {
 protected:
  void SetUp() override { set_deterministic(GetParam()); }
  void TearDown() override { set_deterministic(false); }

  static void expect_cpu_results(const Tensor& input, const Tensor& grid, const Tensor& grad) {
    std::vector<GridSampleOptions> variants = {
        {},
        {.padding_mode = PaddingMode::kReflection, .align_corners = true},
        {.mode = kNearest, .padding_mode = PaddingMode::kBorder}};
    if (input.dim() == 4) variants.push_back({.mode = kBicubic});
    for (const GridSampleOptions& options : variants) {
      SCOPED_TRACE(::testing::Message() << input.dtype() << input.sizes() << input.strides()
                                        << ", mode " << static_cast<int>(options.mode));
      const std::vector<Tensor> expected = run(widened, input, grid, grad, options);
      const std::vector<Tensor> actual = run(on_gpu, input, grid, grad, options);
      for (int i = 0; i < 3; ++i)
        EXPECT_TRUE(is_close(actual[i], expected[i], {.absolute = 16})) << i;
      if (GetParam()) {
        EXPECT_TRUE(is_identical(run(on_gpu, input, grid, grad, options)[1], actual[1]));
      }
    }
  }

  static void expect_cpu_results(const Input& input, const Input& grid,
                                 DTypeSet dtypes = DType::kFloat32,
                                 Layout layout = Layout::kContiguous) {
    for (const DType dtype : dtypes.to_vector()) {
      const Tensor images = with_layout(input.make(dtype), layout);
      const Tensor points = grid.make(dtype);
      const Tensor grad = uniform(grid_sample(images, points).sizes()).make(dtype, 1);
      expect_cpu_results(images, points, with_layout(grad, layout));
    }
  }
};

TEST_P(GridSampleOnGpu, SlicesAndPacksOfChannels) {
  for (const std::int64_t channels : {3, 8, 22}) {
    for (const Layout layout : {Layout::kContiguous, Layout::kChannelsLast}) {
      expect_cpu_results(uniform({2, channels, 6, 9}), scattered({2, 3, 7, 2}), kFloating, layout);
      expect_cpu_results(uniform({1, channels, 3, 4, 5}), scattered({1, 2, 3, 3, 3}), kFloating,
                         layout);
    }
  }
  expect_cpu_results(uniform({1, 1030, 4, 4}), scattered({1, 3, 3, 2}));
  expect_cpu_results(uniform({1, 20, 30, 30}), scattered({1, 60, 70, 2}), DType::kFloat32,
                     Layout::kChannelsLast);  // so many points that slices are long
}

TEST_P(GridSampleOnGpu, NeighboursUnderASmoothGrid) {
  expect_cpu_results(uniform({2, 2, 12, 45}), tilted({2, 11, 47, 2}));
  expect_cpu_results(uniform({1, 2, 5, 6, 16}), tilted({1, 5, 6, 17, 3}));
  expect_cpu_results(uniform({3, 1, 40, 1}), tilted({3, 40, 1, 2}));  // rows are one pixel apart
}

// Tiles that are cut short both ways, whose windows fit a patch, lie too far apart, or all miss.
TEST_P(GridSampleOnGpu, TilesOfTheGrid) {
  const Ints grid = {2, 15, 60, 2};
  const Input turned = computed(grid, [](IntList at) {
    const Real x = (at[2] - 30) / 32.0L;
    const Real y = (at[1] - 8) / 32.0L;
    return with_few_bits(at[3] == 0 ? 0.75L * (x - y) : 0.75L * (x + y));
  });
  expect_cpu_results(uniform({2, 6, 16, 55}), tilted(grid), kFloating);
  expect_cpu_results(uniform({2, 3, 57, 58}), turned);
  expect_cpu_results(uniform({2, 1, 40, 40}), scattered(grid));
  expect_cpu_results(uniform({2, 1, 2, 2}), tilted(grid).mapped([](Real x) { return 8 * x; }));
  expect_cpu_results(uniform({2, 1, 1, 9}), tilted(grid));
  expect_cpu_results(uniform({1, 2, 3, 4, 9}), tilted({1, 3, 5, 31, 3}));
}

TEST_P(GridSampleOnGpu, TermsOfWeightZeroAddZeroInATile) {
  const Input centres = computed({1, 4, 32, 2}, [](IntList at) -> Real {
    return at[3] == 0 ? (2 * at[2] + 1) / 32.0L - 1 : (2 * at[1] + 1) / 4.0L - 1;
  });
  const Tensor grad = computed({1, 1, 4, 32}, [](IntList at) -> Real {
                        return at[2] == 1 && at[3] % 5 == 0 ? kInf : at[3];
                      }).make();
  EXPECT_TRUE(
      is_identical(run(on_gpu, filled(grad.sizes(), 1).make(), centres.make(), grad)[1], grad));
}

// There are enough points to repay such a copy, and the last pack lacks a channel.
TEST_P(GridSampleOnGpu, CopiesInPacksOfChannels) {
  const std::int64_t rows = cuda::device_properties().multiprocessors;
  expect_cpu_results(uniform({2, 7, rows, 4, 20}), scattered({2, rows, 5, 31, 3}),
                     DTypeSet(DType::kFloat32) | DType::kBFloat16);
  expect_cpu_results(uniform({2, 7, 3 * rows, 48}), tilted({2, 3 * rows, 50, 2}));
}

TEST_P(GridSampleOnGpu, CrowdedCellsBesideOthers) {
  // The power draws the points to the middle, and the rim sends some outside.
  const auto huddled = [](Real x) { return with_few_bits(x * x * x * x * x); };
  const DTypeSet dtypes = DTypeSet(DType::kFloat32) | DType::kFloat64;
  expect_cpu_results(uniform({2, 5, 6, 6}), uniform({2, 40, 41, 2}, -1.1, 1.1).mapped(huddled),
                     dtypes);
  expect_cpu_results(uniform({1, 1, 4, 4, 4}),
                     uniform({1, 9, 12, 20, 3}, -1.1, 1.1).mapped(huddled));
}

TEST_P(GridSampleOnGpu, LongAxesTakeFloat64Positions) {
  expect_cpu_results(uniform({1, 1, 2, 5001}), uniform({1, 5, 9, 2}, -1.1, 1.1),
                     kFloating - DType::kFloat16);
  const Input stripes = computed({1, 1, 1, 1200}, [](IntList at) -> Real { return at[3] % 2; });
  EXPECT_TRUE(has_elements(grid_sample(on_gpu(stripes.make(DType::kFloat16)),
                                       on_gpu(points_at({0.75}).make(DType::kFloat16))),
                           {{{{0.5}}}}));
}

TEST_P(GridSampleOnGpu, OffsetsMayExceed31Bits) {
  constexpr std::int64_t kFar = (std::int64_t{1} << 31) + 8;
  const Tensor near = uniform({2, 2, 2, 3}).make(DType::kFloat16);
  const Tensor grid = scattered({2, 3, 3, 2}).make(DType::kFloat16);
  const Tensor memory = internal::allocate(kFar + near.numel(), {DType::kFloat16, kCUDA});
  for (const Ints& strides : {Ints{kFar, 6, 3, 1}, Ints{6, kFar, 3, 1}, Ints{6, 3, kFar, 1}}) {
    const Tensor far = internal::make_alias(memory, near.sizes(), strides, 0);
    internal::copy_elements(far, on_gpu(near));
    EXPECT_TRUE(is_close(grid_sample(far, on_gpu(grid)), grid_sample(widened(near), widened(grid)),
                         {.absolute = 16}));
  }
}

TEST_P(GridSampleOnGpu, TermsOfWeightZeroAddZero) {
  const Tensor centres = points_at({-0.75, -0.25, 0.25, 0.75, 9}).make();
  for (const GridSampleMode mode : {kBilinear, kNearest, kBicubic}) {
    const std::vector<Tensor> results =
        run(on_gpu, literal({{{{1, kInf, 3, kNaN}}}}).make(), centres,
            literal({{{{-kInf, 2, kNaN, 4, kInf}}}}).make(), {.mode = mode});
    EXPECT_TRUE(has_elements(results[0], {{{{1, kInf, 3, kNaN, 0}}}}));
    EXPECT_TRUE(has_elements(results[1], {{{{-kInf, 2, kNaN, 4}}}}));
  }
  EXPECT_TRUE(has_elements(run(on_gpu, literal({{{{1, kInf}}}}).make(), points_at({9}).make(),
                               filled({1, 1, 1, 1}, kInf).make())[2],
                           {{{{0, 0}}}}));
}

TEST_P(GridSampleOnGpu, BicubicDoesNotOverflowOnTheWay) {
  EXPECT_TRUE(has_elements(
      grid_sample(on_gpu(filled({1, 1, 4, 4}, 3.3e38).make()), on_gpu(points_at({0}).make()),
                  {.mode = kBicubic, .padding_mode = PaddingMode::kBorder}),
      {{{{3.3e38}}}}, {.relative = 2}));
}

TEST_P(GridSampleOnGpu, LongSumsOfGradientsKeepTheirAccuracy) {
  const Tensor crowded =
      run(on_gpu, filled({1, 1, 2, 2}, 1).make(), filled({1, 200, 200, 2}, 0).make(),
          filled({1, 1, 200, 200}, 0.1).make())[1];
  EXPECT_TRUE(has_elements(crowded, {{{{1000, 1000}, {1000, 1000}}}}, {.relative = 32}));

  const Tensor ramps = computed({1, 100000, 1, 2}, [](IntList at) { return at[3] * 0.1L; }).make();
  const Tensor slope =
      run(on_gpu, ramps, points_at({0}).make(), filled({1, 100000, 1, 1}, 1).make(),
          {.padding_mode = PaddingMode::kBorder})[2];
  EXPECT_TRUE(has_elements(slope, {{{{10000, 0}}}}, {.relative = 64}));
}

TEST_P(GridSampleOnGpu, SixteenBitGradientsAddUpInFloat32) {
  const auto ones = [](IntList sizes) { return filled(sizes, 1).make(DType::kFloat16); };
  const Tensor grid = filled({1, 16, 16, 2}, 0).make(DType::kFloat16);
  const Tensor grad = filled({1, 1, 16, 16}, 1 + 0x1p-10).make(DType::kFloat16);
  EXPECT_TRUE(has_elements(run(on_gpu, ones({1, 1, 1, 1}), grid, grad)[1], {{{{256.25}}}}));
}

INSTANTIATE_TEST_SUITE_P(Deterministic, GridSampleOnGpu, ::testing::Bool());

TEST(AffineGridOnGpu, TilesOfEveryShapeMatchTheCpu) {
  for (const Ints& size : {Ints{2, 1, 70, 45}, Ints{1, 1, 1, 9000}, Ints{1, 1, 2500, 1},
                           Ints{2, 1, 3, 300}, Ints{2, 1, 9, 11, 37}, Ints{515, 1, 2, 3}}) {
    SCOPED_TRACE(to_string(IntList(size)));
    const std::int64_t axes = std::ssize(size) - 2;
    const Tensor theta = uniform({size[0], axes, axes + 1}).make();
    const Tensor grad = uniform(affine_grid(theta, size).sizes(), 0, 1).make();
    const auto both_ways = [&](Tensor (*place)(const Tensor&)) {
      const Tensor leaf = place(theta).requires_grad_();
      const Tensor grid = affine_grid(leaf, size);
      return std::vector{grid, autograd::grad(grid, leaf, {.grad_outputs = {place(grad)}})[0]};
    };
    const std::vector<Tensor> expected = both_ways(widened);
    const std::vector<Tensor> actual = both_ways(on_gpu);
    for (int i = 0; i < 2; ++i) EXPECT_TRUE(is_close(actual[i], expected[i], {.absolute = 4}));
  }
}

}  // namespace
}  // namespace tessera::harness
