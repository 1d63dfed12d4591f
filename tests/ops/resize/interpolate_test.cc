// Known values, and the rules that interpolate keeps where PyTorch does not.

#include "tessera/ops/interpolate.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/autograd/grad.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/ops/resize/axis_map.h"
#include "tessera/ops/sum.h"
#include "tessera/tests/harness/assertions.h"

namespace tessera::harness {
namespace {

using enum InterpolateMode;

constexpr Tolerance kFourDigits = {.absolute = 400};

// A row of pixels, with `axes` spatial dimensions.
Tensor row(const std::vector<double>& values, int axes = 1, DType dtype = DType::kFloat32) {
  Ints sizes(2 + axes, 1);
  sizes.back() = std::ssize(values);
  return computed(sizes, [&](IntList at) { return values[at.back()]; }).make(dtype);
}

Tensor filled(IntList sizes, double value, DType dtype = DType::kFloat32) {
  Tensor result = internal::allocate(sizes, {.dtype = dtype});
  internal::fill_elements(result, value);
  return result;
}

Tensor gradient_of_sum(const Tensor& output, const Tensor& input) {
  return autograd::grad(sum(output), input)[0];
}

TEST(Interpolate, GivesPyTorchsValues) {
  const Tensor squares = row({0, 1, 4, 9}, 2);
  const auto expect = [&](InterpolateMode mode, bool antialias, const std::vector<double>& values) {
    const Tensor y =
        interpolate(squares, {.scale_factor = {1, 2.2}, .mode = mode, .antialias = antialias});
    EXPECT_TRUE(is_close(y, row(values, 2), kFourDigits));
  };
  expect(kNearest, false, {0, 0, 0, 1, 1, 4, 4, 9});
  expect(kNearestExact, false, {0, 0, 1, 1, 4, 4, 4, 9});
  expect(kBilinear, false, {0, 0.1818, 0.6364, 1.2727, 2.6364, 4, 6.2727, 8.5455});
  expect(kBicubic, false, {-0.1082, 0.0973, 0.3208, 1.2502, 2.2307, 4, 6.5488, 8.6469});
  expect(kBicubic, true, {-0.0934, 0.0885, 0.4290, 1.1901, 2.3884, 4, 6.5569, 8.7357});
  expect(kLanczos, true, {-0.0197, 0.0303, 0.4284, 1.1503, 2.0477, 4, 6.7770, 8.7524});
}

TEST(Interpolate, AnAxisThatKeepsItsSizeIsResampledOnlyWherePyTorchDoes) {
  const Tensor squares = row({0, 1, 4, 9}, 2);
  EXPECT_TRUE(
      is_identical(interpolate(squares, {.scale_factor = 1.2, .mode = kBilinear}), squares));
  EXPECT_TRUE(is_close(interpolate(squares, {.scale_factor = 1.2, .mode = kBicubic}),
                       row({-0.0525, 0.4570, 2.3247, 6.3517}, 2), kFourDigits));
}

TEST(Interpolate, SizeIsTheFloorOfADoubleProduct) {
  // 100 * 0.29 is just below 29 in double, and 29 in float.
  EXPECT_EQ(interpolate(filled({1, 1, 100}, 0), {.scale_factor = 0.29}).size(2), 28);
}

TEST(Interpolate, NearestRoundsAsFloat32InEveryDType) {
  // Pixel 41 of 82 lies on the edge between two pixels, and 41 * float(2 / 82) is below 1.
  for (const DType dtype : {DType::kUInt8, DType::kFloat32, DType::kFloat64}) {
    const Tensor pair = row({0, 1}, 1, dtype);
    EXPECT_EQ(interpolate(pair, 82).to_vector<int>()[41], 0);
    EXPECT_EQ(interpolate(pair, 41, {.mode = kNearestExact}).to_vector<int>()[20], 1);
  }
}

TEST(Interpolate, NearestTellsPixelsApartWhereFloat32CannotCountThem) {
  constexpr std::int64_t kSize = std::int64_t{1} << 33;
  const internal::resize::AxisMap doubling = {
      .source_size = kSize, .target_size = 2 * kSize, .source_length = 1, .target_length = 2};
  EXPECT_EQ(nearest_source(doubling, 2 * kSize - 3), kSize - 2);
}

TEST(Interpolate, BackwardIsTheAdjointOfForward) {
  const Tensor x = row({0, 1, 2, 3}).requires_grad_();
  const Tensor y = interpolate(x, {.scale_factor = 1.2});
  EXPECT_TRUE(is_identical(y, row({0, 0, 1, 2})));
  EXPECT_TRUE(is_identical(gradient_of_sum(y, x), row({2, 1, 1, 0})));
}

TEST(Interpolate, AntialiasWorksWithEveryOption) {
  const auto smooth = [](const Tensor& x, IntList size, InterpolateMode mode, bool corners) {
    return interpolate(x, size, {.mode = mode, .align_corners = corners, .antialias = true});
  };
  EXPECT_TRUE(is_identical(smooth(row({0, 1, 2}, 2), {1, 5}, kBilinear, true),
                           row({0, 0.5, 1, 1.5, 2}, 2)));
  EXPECT_TRUE(is_close(smooth(row({0, 7, 14, 21}), 2, kLinear, false), row({5, 16})));
  EXPECT_TRUE(
      is_close(smooth(row({0, 7, 14, 21}, 3), {1, 1, 2}, kTrilinear, false), row({5, 16}, 3)));
  EXPECT_TRUE(has_elements(smooth(literal({{{{0}, {4}}}}).make(), {4, 1}, kBilinear, false),
                           {{{{0}, {1}, {3}, {4}}}}));
}

TEST(Interpolate, BytesRoundAndSaturateOnceAndFloatsOvershoot) {
  const Input checkerboard = literal({{{{0, 255}, {255, 0}}}});
  const std::vector<int> bytes =
      interpolate(checkerboard.make(DType::kUInt8), 4, {.mode = kBicubic}).to_vector<int>();
  EXPECT_EQ(std::vector<int>(bytes.begin(), bytes.begin() + 8),
            (std::vector<int>{0, 43, 212, 255, 43, 89, 166, 212}));
  const std::vector<float> floats =
      interpolate(checkerboard.make(), 4, {.mode = kBicubic}).to_vector<float>();
  EXPECT_LT(floats[0], -50);
  EXPECT_GT(floats[3], 305);
}

TEST(Interpolate, ATapOfWeightZeroAddsZero) {
  const Tensor y = interpolate(row({1, kInf, 3}), 5, {.mode = kLinear, .align_corners = true});
  EXPECT_TRUE(is_identical(y, row({1, kInf, kInf, kInf, 3})));
  for (const InterpolateMode mode : {kBilinear, kBicubic, kLanczos}) {
    const Tensor x = row({kNaN, 2, kNaN, kNaN, 5, kInf}, 2);
    EXPECT_TRUE(is_identical(interpolate(x, {1, 2}, {.mode = mode}), row({2, 5}, 2)));
  }
}

TEST(Interpolate, CoordinatesStayAccurateOnLongAxes) {
  constexpr std::int64_t kSize = 300000;
  constexpr std::int64_t kTarget = 1001;
  const Input stripes = computed({1, 1, kSize}, [](IntList at) { return at[2] % 2; });
  const Array expected = generate({1, 1, kTarget}, DType::kFloat32, [](IntList at) {
    const Real phase = std::fmod((at[2] + 0.5L) * kSize / kTarget - 0.5L, 2.0L);
    return std::min(phase, 2 - phase);
  });
  for (const DType dtype : {DType::kFloat16, DType::kBFloat16, DType::kFloat32}) {
    const Tensor y = interpolate(stripes.make(dtype), kTarget, {.mode = kLinear});
    EXPECT_TRUE(is_close(y, expected, {.absolute = 1}));
  }
}

TEST(Interpolate, LongSumsStayAccurate) {
  for (const Ints& shape : {Ints{1, 1, 1000000}, Ints{1, 1, 50000, 20}, Ints{1, 4, 250000}}) {
    const Tensor mean = interpolate(filled(shape, 0.1), 1, {.mode = kArea});
    EXPECT_TRUE(is_close(mean, filled(mean.sizes(), 0.1), {.relative = 16}));
  }
  const Tensor x = row({0}).requires_grad_();
  const Tensor y = interpolate(x, 1000000);
  const Tensor total = autograd::grad(y, x, {.grad_outputs = {filled(y.sizes(), 0.1)}})[0];
  EXPECT_TRUE(is_close(total, row({100000}), {.relative = 16}));
}

// The three windows have 5001, 5002 and 5001 pixels, and each shares one with the next.
TEST(Interpolate, LongWindowsShareTheirEnds) {
  constexpr std::int64_t kLength = 15002;
  const auto expected_gradient = [](IntList at) {
    const std::int64_t i = at[2];
    const Real shares = (i <= 5000 ? 1.0L / 5001 : 0) + (i >= 5000 && i <= 10001 ? 2.0L / 5002 : 0);
    return (shares + (i >= 10001 ? 3.0L / 5001 : 0)) * (at[1] + 1);
  };
  for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
    for (const std::int64_t channels : {1, 7}) {
      const auto make = [&](std::int64_t length, const auto& element) {
        return computed({2, channels, length}, element).make(dtype);
      };
      const Tensor x = make(kLength, [](IntList at) { return at[2] + at[1]; }).requires_grad_();
      const Tensor y = interpolate(x, 3, {.mode = kArea});
      EXPECT_TRUE(is_close(y, make(3, [](IntList at) { return 2500 + 5000.5L * at[2] + at[1]; })));
      const Tensor incoming = make(3, [](IntList at) { return (at[2] + 1) * (at[1] + 1); });
      EXPECT_TRUE(is_close(autograd::grad(y, x, {.grad_outputs = {incoming}})[0],
                           make(kLength, expected_gradient), {.relative = 2}));
    }
  }
}

TEST(Interpolate, ALongAverageOfDoublesIsAccurateAndFinite) {
  const Tensor tenths = row(std::vector<double>(1000000, 0.1), 1, DType::kFloat64);
  EXPECT_NEAR(interpolate(tenths, 1, {.mode = kArea}).item<double>(), 0.1, 2e-16);
  const Tensor x = row(std::vector<double>(1024, 0x1p1020), 1, DType::kFloat64);
  EXPECT_EQ(interpolate(x, 1, {.mode = kArea}).item<double>(), 0x1p1020);
}

TEST(Interpolate, SixteenBitFloatsAddUpInFloat32) {
  const Tensor x = row({0}, 2, DType::kBFloat16).requires_grad_();
  const Tensor y = interpolate(x, {64, 64}, {.mode = kBilinear});
  EXPECT_EQ(gradient_of_sum(y, x).item<float>(), 4096);
}

TEST(Interpolate, KeepsTheMemoryFormat) {
  const Tensor image = uniform({2, 3, 4, 5}).make();
  const Tensor last = with_layout(image, Layout::kChannelsLast);
  for (const InterpolateMode mode : {kNearest, kBicubic, kArea}) {
    EXPECT_EQ(interpolate(last, {6, 7}, {.mode = mode}).strides(), IntList({126, 1, 21, 3}));
    EXPECT_TRUE(
        interpolate(with_layout(image, Layout::kTransposed), 6, {.mode = mode}).is_contiguous());
  }
  const Tensor pooled = interpolate(last, 1, {.mode = kArea});
  EXPECT_EQ(interpolate(pooled, 4).stride(1), 1);
  const Tensor volume = with_layout(uniform({1, 2, 3, 3, 3}).make(), Layout::kChannelsLast);
  EXPECT_EQ(interpolate(volume, 2, {.mode = kArea}).stride(1), 1);
  const Tensor signal = with_layout(uniform({2, 3, 4}).make(), Layout::kChannelsLast);
  EXPECT_TRUE(interpolate(signal, 5).is_contiguous());
}

TEST(Interpolate, NeverReturnsItsInput) {
  const Tensor x = uniform({1, 2, 3, 4}).make();
  EXPECT_NE(interpolate(x, {3, 4}).data_ptr(), x.data_ptr());
}

TEST(Interpolate, RefusesAResultThatNoTensorCanHold) {
  const Tensor x = with_layout(uniform({2, 3, 4, 5}).make(), Layout::kChannelsLast);
  EXPECT_TRUE(throws([&] { interpolate(x, std::int64_t{1} << 40); }, "interpolate: "));
}

}  // namespace
}  // namespace tessera::harness
