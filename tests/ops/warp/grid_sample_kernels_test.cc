// The kernels choose among several ways through memory, by channel count, strides and the shape of
// the grid. These cases reach each of them, forward and backward.

#include <cmath>
#include <cstdint>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/autograd/grad.h"
#include "tessera/core/threads.h"
#include "tessera/ops/grid_sample.h"
#include "tessera/tests/harness/assertions.h"
#include "tessera/tests/ops/warp/reference.h"

namespace tessera::harness {
namespace {

struct Variant {
  Sampler sampler;
  GridSampleOptions options;
};

std::vector<Variant> variants_for(IntList input_size) {
  std::vector<Variant> variants = {
      {{"bilinear", "zeros", false}, {}},
      {{"bilinear", "reflection", true},
       {.padding_mode = PaddingMode::kReflection, .align_corners = true}},
      {{"nearest", "zeros", false}, {.mode = GridSampleMode::kNearest}},
      {{"nearest", "border", false},
       {.mode = GridSampleMode::kNearest, .padding_mode = PaddingMode::kBorder}}};
  if (input_size.size() == 4) {
    variants.push_back({{"bicubic", "zeros", false}, {.mode = GridSampleMode::kBicubic}});
  }
  return variants;
}

// Coordinates with few bits make every position exact in float32, so that the kernels and the
// reference agree on each point's pixels.
Real with_few_bits(Real coordinate) { return std::round(coordinate * 1024) / 1024; }

Input scattered(IntList size) { return uniform(size, -1.2, 1.2).mapped(with_few_bits); }

// A tilt and a slight zoom, whose rim falls outside the image.
Input tilted(IntList size, Real tilt = 0.02) {
  const std::int64_t axes = size.back();
  return computed(size, [&](IntList at) {
    const auto along = [&](std::int64_t axis) {
      return (2 * at[axes - axis] + 1.0L) / size[axes - axis] - 1;
    };
    return with_few_bits(1.05L * along(at.back()) + tilt * along((at.back() + 1) % axes));
  });
}

// The samples, the gradient of `input` and that of `grid`.
std::vector<Tensor> run(const Tensor& input, const Tensor& grid, const Tensor& grad,
                        const GridSampleOptions& options) {
  const std::vector<Tensor> leaves = {input.detach().requires_grad_(),
                                      grid.detach().requires_grad_()};
  const Tensor samples = grid_sample(leaves[0], leaves[1], options);
  const std::vector<Tensor> gradients = autograd::grad(samples, leaves, {.grad_outputs = {grad}});
  return {samples, gradients[0], gradients[1]};
}

Tensor random_gradient(const Tensor& input, const Tensor& grid) {
  return uniform(grid_sample(input, grid).sizes()).make(input.dtype(), 1);
}

void expect_reference_results(const Tensor& input, const Tensor& grid, const Tensor& grad) {
  constexpr Tolerance kTolerance = {.absolute = 16};
  for (const Variant& variant : variants_for(input.sizes())) {
    SCOPED_TRACE(variant.sampler.mode + ", " + variant.sampler.padding_mode + ", " +
                 to_string(input.sizes()));
    const Array samples = reference_grid_sample(Array(input), Array(grid), variant.sampler);
    const SampleGradients gradients =
        reference_gradients(Array(grad), Array(input), Array(grid), variant.sampler);
    for_each_instruction_set([&] {
      for (const Layout layout : {Layout::kContiguous, Layout::kChannelsLast, Layout::kGaps}) {
        SCOPED_TRACE(to_string(layout));
        const std::vector<Tensor> results =
            run(with_layout(input, layout), with_layout(grid, layout), with_layout(grad, layout),
                variant.options);
        EXPECT_TRUE(is_close(results[0], samples, kTolerance));
        EXPECT_TRUE(is_close(results[1], gradients.input, kTolerance));
        EXPECT_TRUE(is_close(results[2], gradients.grid, kTolerance));
      }
    });
  }
}

void expect_reference_results(const Input& input, const Input& grid) {
  for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
    const Tensor images = input.make(dtype);
    const Tensor points = grid.make(dtype);
    expect_reference_results(images, points, random_gradient(images, points));
  }
}

TEST(GridSampleKernels, EveryRemainderOfChannels) {
  for (const std::int64_t channels : {1, 2, 3, 4, 7, 16, 19}) {
    expect_reference_results(uniform({2, channels, 6, 19}), scattered({2, 7, 11, 2}));
    expect_reference_results(uniform({1, channels, 3, 4, 5}), scattered({1, 3, 5, 5, 3}));
  }
}

TEST(GridSampleKernels, HundredsOfChannels) {
  expect_reference_results(uniform({1, 259, 4, 4}), scattered({1, 3, 3, 2}));
}

TEST(GridSampleKernels, SmoothGridsOfSeveralBlocks) {
  expect_reference_results(uniform({2, 1, 40, 64}), tilted({2, 35, 61, 2}));
  expect_reference_results(uniform({1, 2, 20, 9, 16}), tilted({1, 18, 10, 15, 3}));
}

// Vectors of points whose windows span from two rows to too many, and from a few columns to too
// many.
TEST(GridSampleKernels, SmoothGridsOverSeveralChannels) {
  for (const Real tilt : {0.0L, -0.15L, 0.4L}) {
    for (const std::int64_t points : {23, 26, 90}) {
      expect_reference_results(uniform({1, 4, 20, 48}), tilted({1, 7, points, 2}, tilt));
    }
  }
  expect_reference_results(uniform({2, 4, 2, 32}), tilted({2, 19, 32, 2}));
}

TEST(GridSampleKernels, LargePlanesUnderRandomAndTurnedGrids) {
  expect_reference_results(uniform({1, 5, 66, 64}), scattered({1, 30, 41, 2}));
  expect_reference_results(uniform({2, 3, 17, 16, 16}), tilted({2, 9, 10, 13, 3}, 0.8));
}

TEST(GridSampleKernels, ExpandedArguments) {
  const Tensor input = expanded_along(uniform({2, 5, 6, 7}).make(), 0);
  const Tensor grid = expanded_along(scattered({2, 5, 9, 2}).make(), 0);
  const Tensor grad = expanded_along(expanded_along(random_gradient(input, grid), 2), 3);
  for (const Layout layout : {Layout::kContiguous, Layout::kChannelsLast}) {
    const std::vector<Tensor> dense = run(with_layout(input, layout), with_layout(grid, layout),
                                          with_layout(grad, Layout::kContiguous), {});
    for (const Tensor& images : {input, with_layout(input, layout)}) {
      const std::vector<Tensor> results = run(images, grid, grad, {});
      for (int i = 0; i < 3; ++i) EXPECT_TRUE(is_close(results[i], dense[i], {.absolute = 4}));
    }
  }
}

// The gradient of a single image is cut into bands, and their number follows that of the threads.
TEST(GridSampleKernels, OneImageHasTheSameBitsOnAnyThreads) {
  const int threads = get_num_threads();
  const auto expect_same_bits = [](const Input& images, const Input& points) {
    const Tensor input = images.make();
    const Tensor grid = points.make();
    const Tensor grad = random_gradient(input, grid);
    for (const Variant& variant : variants_for(input.sizes())) {
      set_num_threads(1);
      const std::vector<Tensor> alone = run(input, grid, grad, variant.options);
      for (const int count : {2, 7}) {
        set_num_threads(count);
        const std::vector<Tensor> shared = run(input, grid, grad, variant.options);
        for (int i = 0; i < 3; ++i) EXPECT_TRUE(is_identical(shared[i], alone[i]));
      }
    }
  };
  expect_same_bits(uniform({1, 1, 300, 256}), tilted({1, 200, 200, 2}));
  expect_same_bits(uniform({1, 3, 64, 2}), uniform({1, 200, 200, 2}, -1.3, 1.3));  // crowded
  expect_same_bits(uniform({1, 9, 30, 8, 8}), uniform({1, 20, 20, 20, 3}, -1.3, 1.3));
  set_num_threads(threads);
}

}  // namespace
}  // namespace tessera::harness
