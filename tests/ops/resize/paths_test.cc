// Shapes that reach each way in which the kernels cut and vectorise a resize, forward and adjoint,
// against the plain reference.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <ostream>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/tile.h"
#include "tessera/ops/internal/interpolate_backward.h"
#include "tessera/ops/interpolate.h"
#include "tessera/tests/harness/assertions.h"
#include "tessera/tests/ops/resize/plain_resize.h"

namespace tessera::harness {
namespace {

struct Mode {
  const char* name;
  InterpolateMode value;
  bool antialias = false;
};

constexpr Mode kNearest = {"nearest", InterpolateMode::kNearest};
constexpr Mode kNearestExact = {"nearest-exact", InterpolateMode::kNearestExact};
constexpr Mode kArea = {"area", InterpolateMode::kArea};
constexpr Mode kLinear = {"linear", InterpolateMode::kLinear};
constexpr Mode kBilinear = {"bilinear", InterpolateMode::kBilinear};
constexpr Mode kTrilinear = {"trilinear", InterpolateMode::kTrilinear};
constexpr Mode kBicubic = {"bicubic", InterpolateMode::kBicubic};
constexpr Mode kSmoothBicubic = {"bicubic", InterpolateMode::kBicubic, true};
constexpr Mode kLanczos = {"lanczos", InterpolateMode::kLanczos, true};

struct Path {
  Tensor forward(const Tensor& input) const {
    return interpolate(with_layout(input, layout), size,
                       {.mode = mode.value, .antialias = mode.antialias});
  }

  Tensor adjoint(const Tensor& gradient) const {
    return internal::interpolate_backward(with_layout(gradient, layout), shape, size, {},
                                          mode.value, std::nullopt, std::nullopt, mode.antialias);
  }

  PlainResize plain() const {
    return {.mode = mode.name, .size = size, .antialias = mode.antialias};
  }

  const char* name;
  Mode mode;
  Ints shape;
  Ints size;
  Layout layout = Layout::kContiguous;
};

std::ostream& operator<<(std::ostream& stream, const Path& path) { return stream << path.name; }

std::vector<Path> paths() {
  constexpr Layout kLast = Layout::kChannelsLast;
  return {
      {"Windows", kBicubic, {1, 2, 11, 37}, {33, 111}},
      {"WideWindows", kBilinear, {1, 2, 24, 90}, {13, 47}},
      {"WindowsOfThreeChannels", kBilinear, {1, 3, 18, 25}, {27, 51}, kLast},
      {"WindowsInSeveralTiles", kLinear, {1, 17, 1100}, {2101}},
      {"Interleaved", kSmoothBicubic, {1, 2, 33, 105}, {11, 35}},
      {"InterleavedChannels", kLanczos, {1, 3, 30, 75}, {19, 17}, kLast},
      {"InterleavedColumns", kBilinear, {1, 5, 40, 2}, {57, 2}},
      {"SmallPlanes", kBicubic, {2, 19, 5, 7}, {9, 14}},
      {"SmallVolumes", kTrilinear, {1, 19, 3, 5, 4}, {7, 3, 6}},
      {"SkippedPixels", kBilinear, {2, 67, 23, 31}, {5, 7}, kLast},
      {"SkippedPixelsInSeveralTiles", kBicubic, {1, 17, 170, 200}, {37, 33}, kLast},
      {"WidePixels", kBicubic, {2, 75, 5, 6}, {9, 4}, kLast},
      {"PixelsOfOneVector", kArea, {1, 16, 9, 9}, {4, 13}, kLast},
      {"HeightOnly", kLanczos, {1, 2, 9, 83}, {20, 83}, Layout::kPaddedRows},
      {"SingleRow", kLinear, {1, 1, 9001}, {5003}},
      {"FewSignals", kLinear, {2, 2, 700}, {1901}, Layout::kPaddedRows},
      {"FewPickedSignals", kNearest, {3, 4, 601}, {1500}},
      {"FewSparseSignals", kNearestExact, {1, 3, 1500}, {7}},
      {"FewAveragedSignals", kArea, {2, 3, 1100}, {401}},
      {"LongWindowsOfFewSignals", kArea, {2, 3, 2001}, {7}, kLast},
      {"LongSumsOfManySignals", kArea, {1, 13, 4000}, {1}},
      {"VeryLongWindowsOfManySignals", kArea, {1, 13, 4500}, {1}},
      {"SignalsWithChannelsLast", kLinear, {2, 9, 90}, {31}, kLast},
      {"PickedSignalsWithChannelsLast", kNearest, {2, 9, 90}, {31}, kLast},
      {"TilesOfAnImage", kBicubic, {1, 1, 70, 131}, {150, 257}},
      {"TilesOfAVolume", kTrilinear, {1, 1, 18, 40, 12}, {37, 33, 31}},
      {"TilesOfWidePixels", kBilinear, {1, 32, 17, 35}, {20, 71}, kLast},
      {"SparseTaps", kBicubic, {1, 2, 60, 150}, {9, 7}, Layout::kPaddedRows},
      {"SparseTapsOfAVolume", kTrilinear, {1, 2, 4, 40, 50}, {7, 3, 50}},
      {"LongSums", kArea, {1, 3, 70, 200}, {1, 2}},
      {"LongerSums", kArea, {1, 1, 9000}, {2}},
      {"LongerSumsOfAnImage", kArea, {1, 1, 1, 9000}, {1, 2}},
      {"LongSumsOfGradients", kBilinear, {1, 1, 2, 2}, {150, 70}},
      {"Shuffles", kNearest, {1, 3, 13, 37}, {29, 83}},
      {"ShufflesOfThreeChannels", kNearestExact, {1, 3, 20, 21}, {40, 45}, kLast},
      {"PickedPixels", kNearest, {1, 3, 50, 90}, {33, 17}, kLast},
      {"PickedWidePixels", kNearestExact, {2, 75, 3, 4, 5}, {4, 3, 7}, kLast},
      {"JoinedRows", kNearest, {2, 20, 3, 4, 4}, {5, 8, 8}, Layout::kPaddedRows},
      {"Strips", kNearest, {1, 1, 1, 7000}, {2, 17000}},
  };
}

class ResizePath : public ::testing::TestWithParam<Path> {
 protected:
  // In epsilons of the type that the kernels compute in. A 16-bit float is rounded once more.
  static Tolerance tolerance(DType dtype) {
    // A coordinate is as exact as a double of its magnitude, which only float64 can tell.
    const auto longest = static_cast<double>(std::ranges::max(GetParam().shape));
    return {.absolute = dtype == DType::kFloat64 ? 8 + 2 * longest : 8};
  }
};

TEST_P(ResizePath, MatchesTheReferenceBothWays) {
  const Path& path = GetParam();
  // Small integers are the same in every dtype, which can then share the slow reference.
  const auto integers = [](IntList sizes) {
    return uniform(sizes, -100, 100).mapped([](Real x) { return std::rint(x); });
  };
  const Input input = integers(path.shape);
  const Array result = path.plain().apply(Array(input.make()));
  const Input gradient = integers(result.sizes());
  const Array input_gradient = path.plain().apply_adjoint(Array(gradient.make()), path.shape);
  for (const DType dtype : kFloating.to_vector()) {
    SCOPED_TRACE(to_string(dtype));
    const Tensor x = input.make(dtype);
    const Tensor g = gradient.make(dtype);
    for_each_instruction_set([&] {
      EXPECT_TRUE(is_close(path.forward(x), result, tolerance(dtype)));
      EXPECT_TRUE(is_close(path.adjoint(g), input_gradient, tolerance(dtype)));
    });
  }
}

TEST_P(ResizePath, RoundsAndSaturatesBytesOnce) {
  const Path& path = GetParam();
  const Tensor input = uniform(path.shape, 0, 255).make(DType::kUInt8);
  const Array exact = path.plain().apply(Array(input));
  for_each_instruction_set([&] {
    const Array actual(path.forward(input));
    ASSERT_EQ(actual.sizes(), exact.sizes());
    Real worst = 0;
    for (std::int64_t i = 0; i < exact.numel(); ++i) {
      worst = std::max(worst, std::abs(actual[i] - std::clamp<Real>(exact[i], 0, 255)));
    }
    EXPECT_LE(worst, 0.5002);
  });
}

TEST_P(ResizePath, SpreadsInfinityOnlyThroughItsWeights) {
  const Path& path = GetParam();
  const auto spoiled = [](IntList sizes) {
    return uniform(sizes, 0, 1).mapped([](Real x) { return x < 0.004 ? kInf : x; }).make();
  };
  const Tensor input = spoiled(path.shape);
  const Array result = path.plain().apply(Array(input));
  const Tensor gradient = spoiled(result.sizes());
  const Array input_gradient = path.plain().apply_adjoint(Array(gradient), path.shape);
  for_each_instruction_set([&] {
    EXPECT_TRUE(is_close(path.forward(input), result, tolerance(DType::kFloat32)));
    EXPECT_TRUE(is_close(path.adjoint(gradient), input_gradient, tolerance(DType::kFloat32)));
  });
}

INSTANTIATE_TEST_SUITE_P(Interpolate, ResizePath, ::testing::ValuesIn(paths()),
                         ::testing::PrintToStringParamName());

// A result this large is streamed. All its samples are alike, and like a small result.
TEST(Interpolate, StreamsLargeResults) {
  const Tensor sample = uniform({1, 2, 50, 100}).make();
  const std::int64_t sample_elements = std::int64_t{2} * 100 * 208;
  const std::int64_t batch = internal::kStreamingBytes / sample_elements / 4 + 1;
  const Tensor input = internal::make_alias(sample, {batch, 2, 50, 100}, {0, 5000, 100, 1}, 0);
  for (const InterpolateMode mode : {InterpolateMode::kNearest, InterpolateMode::kBilinear}) {
    for_each_instruction_set([&] {
      const Tensor expected = interpolate(sample, {100, 208}, {.mode = mode});
      const Tensor actual = interpolate(input, {100, 208}, {.mode = mode});
      for (std::int64_t n = 0; n < batch; ++n) {
        ASSERT_TRUE(std::equal(expected.data<float>(), expected.data<float>() + sample_elements,
                               actual.data<float>() + n * sample_elements))
            << "sample " << n;
      }
    });
  }
}

}  // namespace
}  // namespace tessera::harness
