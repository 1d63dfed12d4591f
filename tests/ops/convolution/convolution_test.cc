#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/autograd/grad.h"
#include "tessera/core/threads.h"
#include "tessera/ops/conv1d.h"
#include "tessera/ops/conv2d.h"
#include "tessera/ops/conv_transpose2d.h"
#include "tessera/ops/sum.h"
#include "tessera/ops/to.h"
#include "tessera/tests/harness/assertions.h"
#include "tessera/tests/ops/convolution/random_convolutions.h"

namespace tessera::harness {
namespace {

TEST(RandomConvolutions, WithEveryOption) {
  check_family({.cases = 250, .groups = {1, 3}, .pixels = 150}, 1);
}

TEST(RandomConvolutions, WithSeveralBlocksOfChannels) {
  check_family({.cases = 12,
                .rank = {1, 2},
                .inputs = {60, 140},
                .outputs = {60, 140},
                .kernel = {2, 3},
                .stride = {1, 2},
                .padding = {0, 1},
                .pixels = 30},
               2);
}

// On either side of the outputs that repay a panel, with last strips of every height.
TEST(RandomConvolutions, WithWindowsCopiedToAPanel) {
  check_family({.cases = 24,
                .rank = {1, 2},
                .inputs = {8, 30},
                .outputs = {28, 44},
                .kernel = {3, 5},
                .stride = {2, 2},
                .pixels = 400},
               31);
}

TEST(RandomConvolutions, WithSeveralBoxes) {
  check_family({.cases = 25,
                .batch = {1, 2},
                .inputs = {1, 4},
                .outputs = {1, 6},
                .kernel = {1, 3},
                .stride = {1, 2},
                .pixels = 12000},
               3);
}

TEST(RandomConvolutions, OnLongRowsOfPixelsWithFewChannels) {
  check_family({.cases = 24,
                .rank = {1, 2},
                .batch = {1, 2},
                .inputs = {2, 4},
                .outputs = {2, 4},
                .kernel = {2, 3},
                .stride = {1, 2},
                .pixels = 6000,
                .channels_last = true},
               17);
}

// Vectors then run along the channels of the output, of which the last may be ragged.
TEST(RandomConvolutions, OfFewTermsIntoManyChannels) {
  for (const Range outputs : {Range{14, 16}, Range{28, 32}, Range{84, 96}}) {
    for (const bool with_infinities : {false, true}) {
      check_family({.cases = with_infinities ? 6 : 16,
                    .rank = {2, 3},
                    .batch = {1, 2},
                    .groups = {1, 4},
                    .inputs = {1, 3},
                    .outputs = outputs,
                    .kernel = {1, 3},
                    .stride = {1, 2},
                    .padding = {0, 2},
                    .pixels = 300,
                    .channels_last = true,
                    .with_infinities = with_infinities},
                   outputs.low + (with_infinities ? 1 : 0));
    }
  }
}

// Their sums go straight to the output.
TEST(RandomConvolutions, OfFewTermsAlongLongRows) {
  for (const bool with_infinities : {false, true}) {
    check_family({.cases = 30,
                  .rank = {1, 1},
                  .groups = {1, 3},
                  .inputs = {1, 5},
                  .stride = {1, 2},
                  .pixels = 1500,
                  .with_infinities = with_infinities},
                 18);
  }
}

TEST(RandomConvolutions, WithManySmallImages) {
  check_family({.cases = 20,
                .batch = {50, 300},
                .kernel = {1, 3},
                .stride = {1, 2},
                .padding = {0, 1},
                .pixels = 10},
               4);
}

TEST(RandomConvolutions, WithLongStridesAndDilations) {
  check_family({.cases = 60,
                .rank = {1, 2},
                .inputs = {1, 4},
                .outputs = {1, 5},
                .kernel = {1, 6},
                .stride = {1, 7},
                .dilation = {1, 30},
                .padding = {0, 40},
                .pixels = 200},
               5);
}

// Patches that barely overlap, and transposed kernels that are larger than their images.
TEST(RandomConvolutions, WithLongKernels) {
  ConvFamily family = {.cases = 40,
                       .rank = {1, 2},
                       .inputs = {1, 4},
                       .kernel = {4, 20},
                       .stride = {3, 18},
                       .dilation = {1, 1},
                       .padding = {0, 5},
                       .pixels = 1500};
  check_family(family, 15);
  family.kernel = {3, 8};
  family.stride = family.dilation = {1, 2};
  family.pixels = 4;
  check_family(family, 16);
}

TEST(RandomConvolutions, OfOneTap) {
  check_family({.cases = 30,
                .inputs = {1, 40},
                .outputs = {1, 40},
                .kernel = {1, 1},
                .stride = {1, 1},
                .padding = {0, 0}},
               6);
}

TEST(RandomConvolutions, OfThreeByThree) {
  ConvFamily family = {.cases = 16,
                       .rank = {2, 3},
                       .groups = {1, 2},
                       .inputs = {16, 28},
                       .outputs = {16, 28},
                       .kernel = {3, 3},
                       .stride = {1, 1},
                       .dilation = {1, 1},
                       .padding = {0, 2},
                       .pixels = 200};
  check_family(family, 7);
  family.cases = 6;
  family.with_infinities = true;
  check_family(family, 8);
}

// Winograd's method shares the transformed weights here, and the transformed input there.
TEST(RandomConvolutions, OfThreeByThreeWithManyTilesOrRows) {
  ConvFamily family = {.cases = 5,
                       .rank = {2, 2},
                       .inputs = {16, 20},
                       .outputs = {16, 30},
                       .kernel = {3, 3},
                       .stride = {1, 1},
                       .dilation = {1, 1},
                       .pixels = 1500};
  check_family(family, 13);
  family.cases = 4;
  family.inputs = {60, 80};
  family.outputs = {120, 140};
  family.padding = {1, 1};
  family.pixels = 80;
  check_family(family, 14);
}

TEST(RandomConvolutions, DepthwiseOnPixelsWithFewChannels) {
  check_family({.cases = 40,
                .groups = {2, 7},
                .inputs = {1, 1},
                .outputs = {1, 1},
                .pixels = 1500,
                .channels_last = true},
               18);
  // One vector of each instruction set.
  for (const std::int64_t groups : {4, 8, 16}) {
    check_family({.cases = 6,
                  .groups = {groups, groups},
                  .inputs = {1, 1},
                  .outputs = {1, 1},
                  .pixels = 600,
                  .channels_last = true},
                 22);
  }
}

TEST(RandomConvolutions, Depthwise) {
  ConvFamily family = {
      .cases = 40, .groups = {2, 80}, .inputs = {1, 1}, .outputs = {1, 2}, .pixels = 150};
  check_family(family, 9);
  family.outputs = {1, 1};
  family.channels_last = true;
  check_family(family, 10);
  family.cases = 6;
  family.rank = {1, 1};
  family.pixels = 1500;
  check_family(family, 11);
}

TEST(RandomConvolutions, DepthwiseOnSmallPlanesOfManyChannels) {
  ConvFamily family = {
      .cases = 30, .groups = {48, 300}, .inputs = {1, 1}, .outputs = {1, 1}, .pixels = 40};
  check_family(family, 20);
  family.cases = 6;
  family.with_infinities = true;
  check_family(family, 21);
}

// Transposed ones, and the gradients of the others, add the results of a matrix product.
TEST(RandomConvolutions, OfSmallImagesWithManyChannels) {
  ConvFamily family = {.cases = 60,
                       .inputs = {70, 150},
                       .outputs = {1, 4},
                       .kernel = {2, 5},
                       .padding = {0, 2},
                       .pixels = 20};
  check_family(family, 23);
  std::swap(family.inputs, family.outputs);
  family.cases = 30;
  family.with_infinities = true;
  check_family(family, 24);
}

// Neither padding nor the gaps of a staged image may turn an infinity into NaN.
TEST(RandomConvolutions, WithInfinitiesAndNaN) {
  check_family({.cases = 150,
                .groups = {1, 2},
                .inputs = {1, 3},
                .outputs = {1, 6},
                .pixels = 60,
                .with_infinities = true},
               12);
}

Tensor filled(IntList sizes, double value) { return uniform(sizes, value, value).make(); }

TEST(Convolution, TakesOptionsByName) {
  const Tensor x = filled({1, 1, 3, 4}, 1);
  const Tensor w = filled({1, 1, 2, 2}, 1);
  const Tensor b = tensor({10.F});
  EXPECT_TRUE(has_elements(conv2d(x, w, b), {{{{14, 14, 14}, {14, 14, 14}}}}));
  EXPECT_TRUE(
      has_elements(conv2d(x, w, {.bias = b, .stride = 2, .padding = {0, 1}}), {{{{12, 14, 12}}}}));
  EXPECT_TRUE(has_elements(conv2d(x, w, {.padding = ConvPadding::kSame}),
                           {{{{4, 4, 4, 2}, {4, 4, 4, 2}, {2, 2, 2, 1}}}}));
  EXPECT_TRUE(is_identical(conv2d(x, w, {.padding = ConvPadding::kValid}), conv2d(x, w)));
  EXPECT_TRUE(is_identical(conv2d(x, w, {.padding = 0}), conv2d(x, w, {.padding = {0}})));
}

TEST(Convolution, IsChannelsLastIfTheInputOrTheWeightIs) {
  const Tensor x = filled({2, 3, 4, 5}, 1);
  const Tensor w = filled({3, 3, 2, 2}, 1);
  const auto last = [](const Tensor& t) { return with_layout(t, Layout::kChannelsLast); };
  EXPECT_TRUE(conv2d(x, w).is_contiguous());
  EXPECT_EQ(conv2d(last(x), w).strides(), IntList({36, 1, 12, 3}));
  EXPECT_EQ(conv2d(x, last(w)).strides(), IntList({36, 1, 12, 3}));
  EXPECT_EQ(conv_transpose2d(last(x), w).strides(), IntList({90, 1, 18, 3}));
  EXPECT_TRUE(conv1d(last(filled({2, 3, 4}, 1)), filled({3, 3, 2}, 1)).is_contiguous());
}

TEST(Convolution, PaddingAddsNothingUnderAnInfiniteWeight) {
  const Tensor w = tensor({{{kInf, 1.0, 1.0}}});
  EXPECT_TRUE(has_elements(conv1d(filled({1, 3}, 1), w, {.padding = 1}), {{2, kInf, kInf}}));
}

// Wide enough for Winograd's method, whose differences of pixels would overflow.
TEST(Convolution, DoesNotOverflowOnTheWayToAFiniteResult) {
  const Tensor y = conv2d(filled({1, 32, 18, 18}, 0x1p127), filled({32, 32, 3, 3}, 0x1p-10));
  EXPECT_TRUE(is_identical(y, filled(y.sizes(), 288 * 0x1p117)));
}

TEST(Convolution, AHugePixelLeavesOtherWindowsAlone) {
  const Tensor x = filled({1, 32, 18, 18}, 1);
  x.data<float>()[9 * 18 + 8] = 1e30F;
  const Array y(conv2d(x, filled({32, 32, 3, 3}, 1)));
  EXPECT_EQ(std::ranges::count(y, 288), 32 * (16 * 16 - 9));
}

// Floats are spread in blocks of images and of output channels. Integers take the direct kernel.
TEST(Convolution, TransposedGivesFloatsTheSumsOfIntegers) {
  const auto whole = [](IntList sizes) { return to(uniform(sizes, -4, 4).make(), DType::kInt32); };
  const auto real = [](const Tensor& tensor) { return to(tensor, DType::kFloat32); };
  const Tensor x = whole({19, 64, 4, 5});
  const Tensor w = whole({64, 75, 7, 7});
  const Tensor b = whole({75});
  ConvTranspose2dOptions options = {.bias = b, .stride = 2, .padding = 1, .output_padding = 1};
  const Tensor expected = real(conv_transpose2d(x, w, options));
  options.bias = real(b);
  for_each_instruction_set(
      [&] { EXPECT_TRUE(is_identical(conv_transpose2d(real(x), real(w), options), expected)); });
}

TEST(Convolution, LongSumsKeepTheirAccuracy) {
  const Tensor x = filled({1, 1, 1'000'000}, 0.1);
  for_each_instruction_set([&] {
    EXPECT_TRUE(has_elements(conv1d(x, filled(x.sizes(), 1)), {{{100000}}}, {.relative = 32}));
    for (const std::int64_t rows : {1, 8}) {
      const Tensor w = filled({rows, 1, 2}, 1).requires_grad_();
      sum(conv1d(x, w)).backward();
      EXPECT_TRUE(is_close(w.grad(), filled(w.sizes(), 99999.9), {.relative = 32}));
    }
  });
}

TEST(Convolution, HasTheSameBitsOnAnyNumberOfThreads) {
  struct Shape {
    Ints input;
    Ints weight;
    Layout layout;
  };
  const int before = get_num_threads();
  for (const Shape& shape : {Shape{{2, 40, 19, 21}, {70, 40, 3, 3}, Layout::kContiguous},
                             Shape{{1, 40, 14, 13}, {70, 40, 3, 3}, Layout::kContiguous},
                             Shape{{1, 70, 5, 5}, {130, 70, 2, 3}, Layout::kContiguous},
                             Shape{{1, 128, 10, 9}, {16, 128, 5, 5}, Layout::kChannelsLast},
                             Shape{{1, 300, 1, 330}, {3, 300, 3, 7}, Layout::kContiguous},
                             Shape{{9, 5, 9, 9}, {150, 5, 7, 7}, Layout::kContiguous},
                             Shape{{3, 20, 40, 41}, {20, 1, 3, 3}, Layout::kContiguous},
                             Shape{{3, 20, 40, 41}, {20, 1, 3, 3}, Layout::kChannelsLast}}) {
    const Tensor x = with_layout(uniform(shape.input).make(), shape.layout).requires_grad_();
    const Tensor w = uniform(shape.weight).make().requires_grad_();
    const auto results = [&](int threads) {
      set_num_threads(threads);
      const Tensor y = conv2d(x, w, {.padding = 1, .groups = x.size(1) / w.size(1)});
      std::vector<Tensor> found = autograd::grad(y, {x, w}, {.grad_outputs = {y.detach()}});
      found.push_back(y);
      return found;
    };
    const std::vector<Tensor> alone = results(1);
    for (const int threads : {2, 5}) {
      const std::vector<Tensor> shared = results(threads);
      for (std::size_t i = 0; i < alone.size(); ++i) EXPECT_TRUE(is_identical(shared[i], alone[i]));
    }
  }
  set_num_threads(before);
}

}  // namespace
}  // namespace tessera::harness
