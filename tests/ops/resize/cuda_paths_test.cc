// Shapes that reach each way in which the GPU kernels cut a resize, forward and adjoint. The judge
// is the CPU in float64, which paths_test.cc holds to the plain reference.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <ostream>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/cuda/memory.h"
#include "tessera/cuda/stream.h"
#include "tessera/ops/internal/interpolate_backward.h"
#include "tessera/ops/interpolate.h"
#include "tessera/tests/harness/assertions.h"
#include "tessera/tests/harness/on_gpu.h"

namespace tessera::harness {
namespace {

using enum InterpolateMode;

Tensor widened(const Tensor& tensor) { return internal::as_dtype(tensor, DType::kFloat64); }

struct Path {
  Tensor forward(const Tensor& input) const { return interpolate(input, size, options); }

  Tensor adjoint(const Tensor& gradient) const {
    return internal::interpolate_backward(gradient, shape, size, options.scale_factor, options.mode,
                                          options.align_corners, std::nullopt, options.antialias);
  }

  const char* name;
  Ints shape;
  Ints size;
  InterpolateOptions options;
  Layout layout = Layout::kContiguous;
};

std::ostream& operator<<(std::ostream& stream, const Path& path) { return stream << path.name; }

std::vector<Path> paths() {
  constexpr Layout kLast = Layout::kChannelsLast;
  constexpr Layout kGaps = Layout::kGaps;
  return {
      {"TilesOfPacks", {1, 2, 100, 70}, {200, 140}, {.mode = kBicubic}},
      {"RaggedTiles", {1, 1, 131, 70}, {257, 67}, {.mode = kBilinear, .align_corners = true}},
      {"TilesThatShrink", {1, 2, 230, 90}, {31, 47}, {.mode = kBilinear, .antialias = true}, kGaps},
      {"TilesOfAVolume", {1, 2, 5, 40, 12}, {9, 70, 20}, {.mode = kTrilinear}},
      {"TilesOfPixels", {2, 19, 9, 6}, {14, 11}, {.mode = kLanczos}, kLast},
      {"StripsSideBySide", {1, 1, 3, 1100}, {5, 2300}, {.mode = kBicubic}},
      {"PacksOfThreeChannels", {1, 3, 5, 400}, {7, 332}, {.mode = kBilinear}, kLast},
      {"GroupsOfChannels", {2, 44, 5, 50}, {3, 70}, {.mode = kBicubic}, kLast},
      {"RaggedGroupsOfChannels", {1, 37, 3, 2, 5}, {4, 5, 7}, {.mode = kTrilinear}, kLast},
      {"WideBandsTakeFewerChannels",
       {1, 32, 2, 100},
       {2, 13},
       {.mode = kBicubic, .antialias = true},
       kLast},
      {"SmallPlanesShareABlock", {3, 23, 3, 2}, {5, 3}, {.mode = kBicubic}},
      {"ChannelsOfASignalAreRows", {2, 70, 50}, {101}, {.mode = kLinear}},
      {"UnusedPixels", {1, 1, 99, 9}, {}, {.scale_factor = 0.37, .mode = kBilinear}},
      {"FewRowsToMany", {1, 1, 2, 2}, {300, 70}, {.mode = kBilinear}},
      {"SparseRows", {1, 2, 150, 60}, {7, 9}, {.mode = kBicubic}, Layout::kPaddedRows},
      {"SparseCorners", {2, 3, 9, 14, 40}, {11, 3, 9}, {.mode = kTrilinear}, kLast},
      {"CornersOfALongSignal", {1, 2, 300}, {701}, {.mode = kLinear}},
      {"LongWindows", {1, 2, 90, 300}, {5, 7}, {.mode = kLanczos, .antialias = true}},
      {"LongWindowsOfPixels", {2, 9, 3, 80, 5}, {4, 2, 5}, {.mode = kArea}, kLast},
      {"WindowsOfAWholeBlock", {1, 1, 9000}, {2}, {.mode = kArea}},
      {"PickedPacks", {2, 3, 13, 37}, {29, 80}, {}},
      {"PickedElements", {1, 3, 50, 90}, {33, 17}, {.mode = kNearestExact}, kGaps},
      {"PickedPixels", {2, 3, 3, 4, 5}, {4, 3, 8}, {}, kLast},
      {"PickedPacksOfChannels", {2, 16, 4, 5}, {7, 9}, {}, kLast},
      {"PickedByScale", {1, 1, 170, 4}, {}, {.scale_factor = 1.2}},
  };
}

class ResizeOnGpu : public ::testing::TestWithParam<Path> {
 protected:
  // `values` makes a tensor of the sizes that it is given.
  template <typename Values>
  static void expect_cpu_results(DTypeSet dtypes, const Values& values) {
    const Path& path = GetParam();
    const Input input = values(path.shape);
    const Tensor result = path.forward(input.make(DType::kFloat64));
    const Input gradient = values(result.sizes());
    const Tensor input_gradient = path.adjoint(gradient.make(DType::kFloat64));
    for (const DType dtype : dtypes.to_vector()) {
      SCOPED_TRACE(to_string(dtype));
      // As in paths_test.cc: a coordinate is as exact as a double of its magnitude.
      const auto longest = static_cast<double>(std::ranges::max(path.shape));
      const Tolerance tolerance = {.absolute = dtype == DType::kFloat64 ? 8 + 2 * longest : 8};
      const Tensor x = with_layout(input.make(dtype), path.layout);
      const Tensor y = path.forward(on_gpu(x));
      EXPECT_TRUE(is_close(y, result, tolerance));
      EXPECT_EQ(y.strides(), path.forward(x).strides());
      const Tensor g = on_gpu(with_layout(gradient.make(dtype), path.layout));
      EXPECT_TRUE(is_close(path.adjoint(g), input_gradient, tolerance));
    }
  }
};

TEST_P(ResizeOnGpu, MatchesTheCpuBothWays) {
  expect_cpu_results(kFloating, [](IntList sizes) {  // the same integers in every dtype
    return uniform(sizes, -100, 100).mapped([](Real x) { return std::rint(x); });
  });
}

TEST_P(ResizeOnGpu, SpreadsInfinityOnlyThroughItsWeights) {
  expect_cpu_results(DType::kFloat32, [](IntList sizes) {
    return uniform(sizes, 0, 256).mapped([](Real x) { return x < 1 ? kInf : std::rint(x); });
  });
}

TEST_P(ResizeOnGpu, RoundsAndSaturatesBytesOnce) {
  const Path& path = GetParam();
  const Tensor input = with_layout(uniform(path.shape, 0, 255).make(DType::kUInt8), path.layout);
  const Array exact(path.forward(widened(input)));
  const Array actual(path.forward(on_gpu(input)));
  ASSERT_EQ(actual.sizes(), exact.sizes());
  Real worst = 0;
  for (std::int64_t i = 0; i < exact.numel(); ++i) {
    worst = std::max(worst, std::abs(actual[i] - std::clamp<Real>(exact[i], 0, 255)));
  }
  EXPECT_LE(worst, 0.5002);
}

INSTANTIATE_TEST_SUITE_P(Interpolate, ResizeOnGpu, ::testing::ValuesIn(paths()),
                         ::testing::PrintToStringParamName());

// The host bounds the taps of a transposed table, and the rows of a tile, without seeing them.
TEST(InterpolateOnGpu, NoRatioOfSizesOutgrowsItsBounds) {
  const std::vector<InterpolateOptions> modes = {{},
                                                 {.mode = kNearestExact},
                                                 {.mode = kArea},
                                                 {.mode = kBilinear, .align_corners = true},
                                                 {.mode = kBicubic},
                                                 {.mode = kLanczos, .antialias = true}};
  for (const InterpolateOptions& options : modes) {
    for (const std::int64_t from : {1, 2, 7, 65, 211}) {
      for (const std::int64_t to : {1, 3, 29, 66, 130, 500}) {
        SCOPED_TRACE(::testing::Message() << from << " to " << to);
        const Path path = {"", {1, 1, from, 2}, {to, 2}, options};
        const Tensor x = uniform(path.shape).make();
        const Tensor g = uniform({1, 1, to, 2}, 0, 1).make();
        EXPECT_TRUE(is_close(path.forward(on_gpu(x)), path.forward(widened(x)), {.absolute = 8}));
        EXPECT_TRUE(is_close(path.adjoint(on_gpu(g)), path.adjoint(widened(g)), {.absolute = 8}));
      }
    }
  }
}

TEST(InterpolateOnGpu, KeepsTablesForTheStreamThatMadeThem) {
  const Tensor x = uniform({1, 1, 11, 13}).make();
  const Tensor input = on_gpu(x);
  const auto resized = [](const Tensor& image) {
    return interpolate(image, {17, 19}, {.mode = kBilinear});
  };
  const Tensor first = resized(input);  // whose tables are still queued when the next call comes
  {
    const cuda::StreamGuard guard(cuda::Stream::create());
    EXPECT_TRUE(is_close(resized(input), resized(widened(x)), {.absolute = 8}));
  }
  const std::int64_t before = cuda::memory_stats().allocations;
  const Tensor second = resized(input);
  EXPECT_EQ(cuda::memory_stats().allocations, before + 1);
  EXPECT_TRUE(is_identical(second, first));
}

TEST(InterpolateOnGpu, KeepsOnlyAFewSmallTables) {
  const Tensor x = on_gpu(uniform({1, 1, 5}).make());
  const auto bytes_kept = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t size = begin; size < end; ++size) interpolate(x, size, {.mode = kArea});
    return cuda::memory_stats().allocated_bytes;
  };
  const std::int64_t full = bytes_kept(200, 240);
  EXPECT_EQ(bytes_kept(30000, 30001), full);
  EXPECT_LE(bytes_kept(100, 140), full);
}

TEST(InterpolateOnGpu, OffsetsMayExceed31Bits) {
  constexpr std::int64_t kFar = (std::int64_t{1} << 31) + 8;
  const Tensor near = uniform({2, 2, 2, 3}, 0, 255).make(DType::kUInt8);
  const Tensor memory = internal::allocate(kFar + near.numel(), {DType::kUInt8, kCUDA});
  for (const Ints& strides : {Ints{kFar, 6, 3, 1}, Ints{6, kFar, 3, 1}, Ints{6, 3, kFar, 1}}) {
    const Tensor far = internal::make_alias(memory, near.sizes(), strides, 0);
    internal::copy_elements(far, on_gpu(near));
    for (const InterpolateMode mode : {kNearest, kBilinear}) {  // whose weights are exact here
      EXPECT_TRUE(is_identical(interpolate(far, {4, 6}, {.mode = mode}),
                               interpolate(near, {4, 6}, {.mode = mode})));
    }
  }
}

TEST(InterpolateOnGpu, ATapOfWeightZeroAddsZero) {
  const Tensor x = literal({{{{kNaN, 2, kNaN, kNaN, 5, kInf}}}}).make();
  for (const InterpolateMode mode : {kBilinear, kBicubic, kLanczos}) {
    EXPECT_TRUE(has_elements(interpolate(on_gpu(x), {1, 2}, {.mode = mode}), {{{{2, 5}}}}));
  }
}

// The product of the two lengths does not fit 32 bits.
TEST(InterpolateOnGpu, AreasOfLongAxesMatchTheCpu) {
  const Tensor x = uniform({1, 1, 100256}).make();
  EXPECT_TRUE(is_close(interpolate(on_gpu(x), 59182, {.mode = kArea}),
                       interpolate(x, 59182, {.mode = kArea}), {.absolute = 2}));
}

TEST(InterpolateOnGpu, LongSumsStayAccurate) {
  const auto tenths = [](IntList sizes) {
    return computed(sizes, [](IntList) { return 0.1L; }).make();
  };
  for (const Ints& shape : {Ints{1, 1, 500000}, Ints{1, 1, 20000, 20}}) {
    const Tensor mean = interpolate(on_gpu(tenths(shape)), 1, {.mode = kArea});
    EXPECT_TRUE(is_close(mean, tenths(mean.sizes()), {.relative = 16}));
  }
  const Path repeat = {"", {1, 1, 1}, {100000}, {}};
  EXPECT_TRUE(
      has_elements(repeat.adjoint(on_gpu(tenths({1, 1, 100000}))), {{{10000}}}, {.relative = 16}));
}

}  // namespace
}  // namespace tessera::harness
