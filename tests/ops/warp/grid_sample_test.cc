#include "tessera/ops/grid_sample.h"

#include <sys/mman.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/autograd/grad.h"
#include "tessera/autograd/gradcheck.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/sum.h"
#include "tessera/tests/harness/assertions.h"

namespace tessera::harness {
namespace {

constexpr std::array kModes = {GridSampleMode::kBilinear, GridSampleMode::kNearest,
                               GridSampleMode::kBicubic};

// Points of a single row, at y = 0.
Tensor points_at(const Floats& xs, DType dtype = DType::kFloat32) {
  return computed({1, 1, static_cast<std::int64_t>(xs.size()), 2},
                  [&](IntList at) -> Real { return at[3] == 0 ? xs[at[2]] : 0; })
      .make(dtype);
}

Tensor filled(IntList sizes, Real value) {
  return computed(sizes, [&](IntList) { return value; }).make();
}

// 0, 1, 0, 1, ...
Tensor stripes(std::int64_t width, DType dtype) {
  return computed({1, 1, 1, width}, [](IntList at) -> Real { return at[3] % 2; }).make(dtype);
}

TEST(GridSample, ChecksCoordinatesBeforeTheyBecomeIndices) {
  const Tensor row = tensor({{{{10.F, 20.F, 30.F, 40.F}}}});
  const Tensor grid = points_at({kNaN, kInf, -kInf, 3e38, -3e38});
  for_each_instruction_set([&] {
    for (const GridSampleMode mode : kModes) {
      const auto sample = [&](PaddingMode padding) {
        return grid_sample(row, grid, {.mode = mode, .padding_mode = padding});
      };
      EXPECT_TRUE(has_elements(sample(PaddingMode::kZeros), {{{{kNaN, 0, 0, 0, 0}}}}));
      EXPECT_TRUE(has_elements(sample(PaddingMode::kBorder), {{{{kNaN, 40, 10, 40, 10}}}}));
      const int middle = mode == GridSampleMode::kNearest ? 30 : 25;
      EXPECT_TRUE(
          has_elements(sample(PaddingMode::kReflection), {{{{kNaN, kNaN, kNaN, middle, middle}}}}));
    }
  });
}

TEST(GridSample, NanCoordinatesSpoilOnlyTheirOwnGradient) {
  for_each_instruction_set([] {
    const Tensor row = tensor({{{{10.F, 20.F, 30.F, 40.F}}}}).requires_grad_();
    const Tensor grid = points_at({kNaN, kInf, 0}).requires_grad_();
    sum(grid_sample(row, grid, {.padding_mode = PaddingMode::kBorder})).backward();
    EXPECT_TRUE(has_elements(row.grad(), {{{{0, 0.5, 0.5, 1}}}}));
    EXPECT_TRUE(has_elements(grid.grad(), {{{{kNaN, kNaN}, {0, 0}, {20, 0}}}}));
  });
}

TEST(GridSample, TermsOfWeightZeroAddZero) {
  const Tensor centres = points_at({-0.75, -0.25, 0.25, 0.75, 9});
  const auto repeated = [](std::int64_t channels, const Floats& row) {
    const Input rows = computed({1, channels, 1, static_cast<std::int64_t>(row.size())},
                                [&](IntList at) -> Real { return row[at[3]]; });
    return with_layout(rows.make(), Layout::kChannelsLast);
  };
  for_each_instruction_set([&] {
    for (const GridSampleMode mode : kModes) {
      for (const std::int64_t channels : {1, 19}) {
        const Tensor input = repeated(channels, {1, kInf, 3, kNaN}).requires_grad_();
        const Tensor output = grid_sample(input, centres, {.mode = mode});
        EXPECT_TRUE(is_identical(output, repeated(channels, {1, kInf, 3, kNaN, 0})));
        output.backward(repeated(channels, {-kInf, 2, kNaN, 4, kInf}));
        EXPECT_TRUE(is_identical(input.grad(), repeated(channels, {-kInf, 2, kNaN, 4})));
      }
    }
    const Tensor outside = points_at({9}).requires_grad_();
    grid_sample(repeated(1, {1, kInf}), outside).backward(filled({1, 1, 1, 1}, kInf));
    EXPECT_TRUE(has_elements(outside.grad(), {{{{0, 0}}}}));
  });
}

TEST(GridSample, BicubicOvershootsButDoesNotOverflowOnTheWay) {
  const GridSampleOptions options = {.mode = GridSampleMode::kBicubic,
                                     .padding_mode = PaddingMode::kBorder};
  EXPECT_TRUE(has_elements(grid_sample(tensor({{{{0.F, 1.F, 1.F, 0.F}}}}), points_at({0}), options),
                           {{{{1.1875}}}}));
  EXPECT_TRUE(has_elements(grid_sample(filled({1, 1, 4, 4}, 3.3e38), points_at({0}), options),
                           {{{{3.3e38}}}}, {.relative = 2}));
}

TEST(GridSample, CoordinatesStayAccurateOnLongAxes) {
  for_each_instruction_set([] {
    for (const DType dtype : {DType::kFloat16, DType::kBFloat16}) {
      EXPECT_TRUE(
          has_elements(grid_sample(stripes(1200, dtype), points_at({0.75}, dtype)), {{{{0.5}}}}));
    }
  });
  // Position 875000.375 + 2^-24 * 500000.5, where float32 has steps of 1/16.
  const Tensor row = stripes(1000001, DType::kFloat32);
  for_each_instruction_set([&] {
    EXPECT_TRUE(has_elements(grid_sample(row, points_at({0.75 + 0x1p-24})),
                             {{{{0.375 + 0x1p-24 * 500000.5}}}}, {.relative = 2}));
  });
}

TEST(GridSample, OffsetsMayExceed32Bits) {
  constexpr std::int64_t kRowStride = (std::int64_t{1} << 31) + 8;
  constexpr std::size_t kBytes = (2 * kRowStride + 2) * sizeof(float);
  void* const memory = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) GTEST_SKIP() << "needs 16 GiB of address space";
  auto* const data = static_cast<float*>(memory);
  data[kRowStride] = 8;
  data[2 * kRowStride + 1] = 4;
  const Tensor input = from_blob(
      data, {1, 1, 3, 2},
      {.strides = {0, 0, kRowStride, 1}, .deleter = [](void* mapped) { munmap(mapped, kBytes); }});
  for_each_instruction_set([&] {
    EXPECT_TRUE(has_elements(grid_sample(input, tensor({{{{0.F, 0.5F}}}}), {.align_corners = true}),
                             {{{{3}}}}));
  });
}

TEST(GridSample, LongSumsOfGradientsKeepTheirAccuracy) {
  const Tensor crowd = filled({1, 500, 500, 2}, 0);
  const Tensor tenths = filled({1, 1, 500, 500}, 0.1);
  const Tensor ramps = computed({1, 100000, 1, 2}, [](IntList at) { return at[3] * 0.1L; }).make();
  const Tensor ones = filled({1, 100000, 1, 1}, 1);
  for_each_instruction_set([&] {
    const Tensor input = filled({1, 1, 2, 2}, 1).requires_grad_();
    grid_sample(input, crowd).backward(tenths);
    EXPECT_TRUE(has_elements(input.grad(), {{{{6250, 6250}, {6250, 6250}}}}, {.relative = 32}));

    const Tensor point = points_at({0}).requires_grad_();
    grid_sample(ramps, point, {.padding_mode = PaddingMode::kBorder}).backward(ones);
    EXPECT_TRUE(has_elements(point.grad(), {{{{10000, 0}}}}, {.relative = 64}));
  });
}

TEST(GridSample, NearestRoundsHalvesToEvenPixels) {
  const Tensor row = tensor({{{{10.F, 20.F, 30.F, 40.F}}}});
  EXPECT_TRUE(has_elements(
      grid_sample(row, points_at({-1, -0.5, 0, 0.5, 1}), {.mode = GridSampleMode::kNearest}),
      {{{{10, 10, 30, 30, 0}}}}));
}

TEST(GridSample, ClampedCoordinatesHaveNoGradientFromTheEdgeOn) {
  const Tensor row = tensor({{{{10.F, 20.F, 35.F, 60.F}}}});
  const Tensor grid = points_at({-0.75, -0.25, 0.75, 1.75}).requires_grad_();
  sum(grid_sample(row, grid, {.padding_mode = PaddingMode::kReflection})).backward();
  EXPECT_TRUE(has_elements(grid.grad(), {{{{0, 0}, {30, 0}, {0, 0}, {-50, 0}}}}));
}

TEST(GridSample, ThirdDerivativesMatchFiniteDifferences) {
  const auto check = [](const Input& input, const Input& grid, const GridSampleOptions& options) {
    const auto gradients = [&](TensorList in) {
      const Tensor samples = grid_sample(in[0], in[1], options);
      return autograd::grad(sum(samples * samples), in, {.create_graph = true});
    };
    EXPECT_TRUE(autograd::gradgradcheck(gradients, {input.make(DType::kFloat64).requires_grad_(),
                                                    grid.make(DType::kFloat64).requires_grad_()}));
  };
  for (const PaddingMode padding : {PaddingMode::kZeros, PaddingMode::kReflection}) {
    check(uniform({1, 2, 3, 4}), uniform({1, 1, 5, 2}, -1.7, 1.7),
          {.mode = GridSampleMode::kBicubic, .padding_mode = padding});
    check(uniform({1, 1, 3, 2, 3}), uniform({1, 1, 1, 5, 3}, -1.5, 1.5), {.padding_mode = padding});
  }
}

}  // namespace
}  // namespace tessera::harness
