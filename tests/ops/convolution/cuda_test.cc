// Convolutions on a GPU: through cuDNN, and through each path of the library's own kernels.

#include <array>
#include <cstddef>
#include <cstdint>

#include "gtest/gtest.h"

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/cuda/dnn/convolve.h"
#include "tessera/cuda/internal/context.h"
#include "tessera/cuda/kernels/convolution/as_product.h"
#include "tessera/cuda/kernels/convolution/direct.h"
#include "tessera/cuda/kernels/convolution/schedule.h"
#include "tessera/cuda/kernels/convolution/with_cudnn.h"
#include "tessera/cuda/kernels/convolution/with_product.h"
#include "tessera/cuda/memory.h"
#include "tessera/cuda/tuning.h"
#include "tessera/ops/conv1d.h"
#include "tessera/ops/conv2d.h"
#include "tessera/ops/conv_transpose1d.h"
#include "tessera/ops/conv_transpose2d.h"
#include "tessera/tests/harness/assertions.h"
#include "tessera/tests/harness/on_gpu.h"
#include "tessera/tests/ops/convolution/plain_convolution.h"
#include "tessera/tests/ops/convolution/random_convolutions.h"

namespace tessera::harness {
namespace {

namespace convolution = internal::cuda::convolution;
using convolution::Pass;

Tensor filled(IntList sizes, double value, DType dtype = DType::kFloat32) {
  Tensor result = internal::allocate(sizes, {.dtype = dtype, .device = kCUDA});
  internal::fill_elements(result, value);
  return result;
}

std::int64_t cudnn_calls() {
  const auto stats = internal::cuda::dnn::cache_stats(kCUDA);
  return stats.hits + stats.misses;
}

TEST(RandomConvolutionsOnGpu, WithEveryOption) {
  check_family({.cases = 200, .groups = {1, 3}, .pixels = 100, .device = kCUDA}, 1);
}

// Here output_padding is often more than the stride.
TEST(RandomConvolutionsOnGpu, WithLongStridesAndDilations) {
  check_family({.cases = 60,
                .rank = {1, 2},
                .inputs = {1, 4},
                .outputs = {1, 5},
                .kernel = {1, 6},
                .stride = {1, 7},
                .dilation = {1, 30},
                .padding = {0, 40},
                .pixels = 200,
                .device = kCUDA},
               5);
}

TEST(RandomConvolutionsOnGpu, Depthwise) {
  ConvFamily family = {.cases = 60,
                       .batch = {1, 6},
                       .groups = {2, 9},
                       .inputs = {1, 1},
                       .outputs = {1, 2},
                       .pixels = 100,
                       .device = kCUDA};
  check_family(family, 9);
  family.cases = 15;
  family.channels_last = true;
  check_family(family, 10);
}

// A volume convolution with whole numbers, whose sums are exact in any order.
struct Example {
  Ints x;
  Ints w;
  ConvSettings settings;
  DType dtype = DType::kFloat32;
  Layout layout = Layout::kContiguous;
};

ConvSettings uniformly(std::int64_t stride, std::int64_t padding, std::int64_t groups = 1) {
  return {false, Ints(3, stride), Ints(3, padding), Ints(3, padding), Ints(3, 1), groups};
}

ConvSettings in_planes(std::int64_t stride, std::int64_t padding, std::int64_t groups = 1) {
  const Ints paddings = {0, padding, padding};
  return {false, {1, stride, stride}, paddings, paddings, Ints(3, 1), groups};
}

// `run` computes each of the three tensors from the other two.
void check_passes(const Example& e, absl::FunctionRef<void(const convolution::Call&)> run) {
  SCOPED_TRACE(internal::concat(e.dtype, " x ", e.x, " w ", e.w, " ", to_string(e.layout)));
  const auto whole = [&](IntList sizes, std::uint64_t seed) {
    return Array(uniform(sizes, -3, 3)
                     .mapped([](Real v) -> Real { return static_cast<int>(v); })
                     .make(e.dtype, seed));
  };
  const auto placed = [&](const Array& a) { return on_gpu(with_layout(a.to_tensor(), e.layout)); };
  const Array x = whole(e.x, 1);
  const Array w = whole(e.w, 2);
  const Array bias = whole({e.w[0]}, 3);
  const Array y = plain_convolution(x, w, bias, e.settings);
  const Array grad = whole(y.sizes(), 4);
  const ConvGradients gradients = plain_gradients(x, w, grad, e.settings);
  for (const auto& [pass, expected] : {std::pair{Pass::kForward, &y},
                                       {Pass::kBackwardData, &gradients.input},
                                       {Pass::kBackwardFilter, &gradients.weight}}) {
    convolution::Call call = {pass, placed(x), placed(w), placed(grad), {}, e.settings.groups, {}};
    if (pass == Pass::kForward) call.bias = on_gpu(bias.to_tensor());
    for (int a = 0; a < 3; ++a) {
      call.windows[a] = {e.settings.stride[a], e.settings.padding[a], e.settings.dilation[a]};
    }
    run(call);
    EXPECT_TRUE(is_close(call.result(), expected->cast(e.dtype), kExact));
  }
}

void run_directly(const convolution::Call& call) {
  call.pass == Pass::kBackwardFilter ? sum_weight_gradient(call) : gather_image(call);
}

TEST(OwnKernels, StandInForCudnn) {
  for (const DType dtype : {DType::kFloat32, DType::kFloat64, DType::kFloat16, DType::kBFloat16}) {
    for (const Layout layout : {Layout::kContiguous, Layout::kChannelsLast}) {
      check_passes({{5, 4, 3, 5, 6}, {6, 2, 2, 3, 2}, uniformly(2, 1, 2), dtype, layout},
                   run_directly);
    }
  }
}

TEST(OwnKernels, AddUpSeveralStretches) {
  for (const DType dtype : {DType::kFloat32, DType::kBFloat16}) {
    check_passes({{3, 2, 1, 30, 31}, {2, 1, 1, 3, 3}, uniformly(1, 0, 2), dtype}, run_directly);
  }
}

TEST(OwnKernels, TakeLongSumsAndCoordinatesOf64Bits) {
  check_passes({{1, 40, 3, 3, 4}, {1, 40, 3, 3, 3}, uniformly(1, 0)}, run_directly);
  constexpr std::int64_t kHuge = std::int64_t{1} << 40;
  check_passes({{2, 2, 2, 2, 3}, {2, 2, 2, 2, 2}, uniformly(kHuge, kHuge)}, run_directly);
}

TEST(OwnKernels, KeepLongSumsAccurate) {
  const Tensor x = filled({1, 2, 60'000}, 0.1);
  EXPECT_TRUE(has_elements(conv1d(x, filled({2, 1, 60'000}, 1), {.groups = 2}), {{{6000}, {6000}}},
                           {.relative = 4}));
  const Tensor w = filled({2, 1, 1}, 1).requires_grad_();
  conv1d(x, w, {.groups = 2}).backward(filled(x.sizes(), 1));
  EXPECT_TRUE(has_elements(w.grad(), {{{6000}}, {{6000}}}, {.relative = 8}));
}

TEST(OwnKernels, AddNothingForPadding) {
  const Tensor w = on_gpu(tensor({{{kInf, 1.0, 1.0}}, {{1.0, 1.0, 1.0}}})).requires_grad_();
  const Tensor y = conv1d(filled({2, 2}, 1, w.dtype()), w, {.padding = 1, .groups = 2});
  EXPECT_TRUE(has_elements(y, {{2, kInf}, {2, 2}}));
  y.backward(on_gpu(tensor({{1.0, 1.0}, {kInf, 1.0}})));
  EXPECT_TRUE(has_elements(w.grad(), {{{1, 2, 1}}, {{1, kInf, kInf}}}));
}

void run_by_columns(const convolution::Call& call) {
  EXPECT_TRUE(call.pass == Pass::kBackwardFilter ? try_depthwise_gradient(call)
                                                 : try_depthwise(call));
}

// Bands that are whole, cut short or all padding, and more channels than a warp has lanes.
TEST(Columns, TakeEveryHeightStrideAndPadding) {
  constexpr std::array kDTypes = {DType::kFloat32, DType::kFloat16, DType::kBFloat16};
  std::size_t turn = 0;
  for (const auto& [height, stride] : {std::pair{3, 1}, {3, 2}, {5, 1}, {5, 2}, {7, 1}}) {
    for (const std::int64_t padding : {0, 1, 2, 11}) {
      const DType dtype = kDTypes[turn++ % kDTypes.size()];
      check_passes({{2, 3, 1, 21, 6}, {3, 1, 1, height, 4}, in_planes(stride, padding, 3), dtype},
                   run_by_columns);
      check_passes({{1, 35, 1, 8, 3},
                    {35, 1, 1, height, 2},
                    in_planes(stride, padding, 35),
                    dtype,
                    Layout::kChannelsLast},
                   run_by_columns);
    }
  }
}

TEST(Columns, AddUpSeveralStretches) {
  for (const Layout layout : {Layout::kContiguous, Layout::kChannelsLast}) {
    check_passes({{3, 8, 1, 30, 31}, {8, 1, 1, 3, 3}, in_planes(1, 1, 8), DType::kFloat32, layout},
                 run_by_columns);
  }
}

TEST(Columns, AddNothingForPadding) {
  const Tensor w =
      on_gpu(literal({{{{kInf}, {1}, {1}}}, {{{1}, {1}, {1}}}}).make()).requires_grad_();
  const Tensor y = conv2d(filled({2, 2, 1}, 1), w, {.padding = {1, 0}, .groups = 2});
  EXPECT_TRUE(has_elements(y, {{{2}, {kInf}}, {{2}, {2}}}));
  y.backward(on_gpu(literal({{{1}, {1}}, {{kInf}, {1}}}).make()));
  EXPECT_TRUE(has_elements(w.grad(), {{{{1}, {2}, {1}}}, {{{1}, {kInf}, {kInf}}}}));
}

class Products : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!convolution::has_fast_products(filled({}, 0).device())) {
      GTEST_SKIP() << "this GPU or this build leaves float32 to cuDNN";
    }
  }

  static void run(const convolution::Call& call) {
    multiply(call.x.device(), as_product(call).value());
  }
};

TEST_F(Products, FillTilesOfEachShape) {
  for (const Layout layout : {Layout::kContiguous, Layout::kChannelsLast}) {
    for (const std::int64_t filters : {14, 30, 63}) {
      check_passes({{2, 6, 1, 9, 14},
                    {2 * filters, 3, 1, 3, 3},
                    in_planes(1, 1, 2),
                    DType::kFloat32,
                    layout},
                   run);
    }
  }
}

// A few tiles with long sums, some of which merge at two levels; and tiles that no number of blocks
// divides, so that a share ends in the middle of one and goes on in the next.
TEST_F(Products, AreSharedAmongBlocks) {
  check_passes({{1, 130, 1, 3, 4}, {3, 130, 1, 3, 3}, in_planes(1, 1)}, run);
  check_passes({{2, 2, 1, 40, 31}, {3, 2, 1, 3, 3}, in_planes(1, 1)}, run);
  const std::int64_t tiles = convolution::kResidentBlocks *
                                 internal::cuda::limits_of(filled({}, 0).device()).multiprocessors +
                             1;
  check_passes({{1, 13, 1, tiles, 128}, {1, 13, 1, 3, 5}, in_planes(1, 2)}, run);
}

TEST_F(Products, AddNothingForPaddingOrOtherPhases) {
  check_family({.cases = 60,
                .groups = {1, 2},
                .inputs = {2, 5},
                .outputs = {2, 5},
                .dilation = {1, 1},
                .pixels = 60,
                .with_infinities = true,
                .only_float32 = true,
                .device = kCUDA},
               12);
}

TEST_F(Products, KeepLongSumsAccurate) {
  const Tensor x = filled({1, 2, 10'000}, 0.1);
  EXPECT_TRUE(has_elements(conv1d(x, filled({1, 2, 10'000}, 1)), {{{2000}}}, {.relative = 2}));
}

TEST_F(Products, LeaveToCudnnWhatTheyCannotDescribe) {
  const Tensor x = filled({1, 2, 40}, 1);
  const std::int64_t before = cudnn_calls();
  conv1d(x, filled({2, 2, 30}, 1), {.padding = 1});
  conv1d(x, filled({2, 2, 31}, 1));
  EXPECT_EQ(cudnn_calls(), before);
  conv1d(x, filled({2, 2, 31}, 1), {.padding = 1});
  conv_transpose1d(x, filled({2, 2, 2}, 1), {.stride = 2, .dilation = 3});
  EXPECT_EQ(cudnn_calls(), before + 2);
}

TEST_F(Products, TakeLargerConvolutionsOnlyAfterARace) {
  const auto if_large = [](const convolution::Call& call) {
    const bool is_taken = try_product(call, 0);
    EXPECT_TRUE(!is_taken || cuda::tune_convolutions());
    const std::int64_t before = cudnn_calls();
    EXPECT_EQ(try_product(call, 0), is_taken);
    EXPECT_EQ(cudnn_calls(), before);
    EXPECT_TRUE(is_taken || try_cudnn(call));
  };
  for (const bool tune : {true, false}) {
    cuda::set_tune_convolutions(tune);
    check_passes({{2, 3, 1, 5, 6}, {4, 3, 1, 2, 3}, in_planes(2, 1)}, if_large);
  }
}

// An image of x has 54 elements, so later parts are less aligned than the first.
TEST(Cudnn, TakesALargeBatchInParts) {
  for (const Layout layout : {Layout::kContiguous, Layout::kChannelsLast}) {
    for (const std::int64_t most_elements : {1, 170}) {
      const std::int64_t before = cudnn_calls();
      check_passes({{7, 2, 3, 3, 3}, {3, 2, 2, 2, 2}, uniformly(1, 0), DType::kFloat32, layout},
                   [&](const auto& call) { EXPECT_TRUE(try_cudnn(call, most_elements)); });
      EXPECT_EQ(cudnn_calls() - before, 3 * (most_elements == 1 ? 7 : 3));
    }
  }
}

// No GPU has a product for it.
constexpr DType kForCudnn = DType::kFloat64;

TEST(Cudnn, TakesMoreImagesThanAGridIsHigh) {
  const Tensor w = filled({1, 1, 2}, 1, kForCudnn).requires_grad_();
  const Tensor y = conv1d(filled({70'000, 1, 2}, 1, kForCudnn), w);
  EXPECT_TRUE(is_identical(y, filled(y.sizes(), 2, kForCudnn)));
  y.backward(filled(y.sizes(), 1, kForCudnn));
  EXPECT_TRUE(has_elements(w.grad(), {{{70'000, 70'000}}}));
}

// The workspace is the one allocation that may come on top of the result.
TEST(Cudnn, CopiesNoTensorThatIsInEitherFormat) {
  for (const Layout layout : {Layout::kContiguous, Layout::kChannelsLast}) {
    const Tensor x = on_gpu(with_layout(uniform({2, 8, 6, 6}).make(kForCudnn), layout));
    const Tensor w = on_gpu(with_layout(uniform({8, 8, 3, 3}).make(kForCudnn), layout));
    const Tensor bias = filled({8}, 1, kForCudnn);
    const std::int64_t before = cuda::memory_stats().allocations;
    EXPECT_EQ(conv2d(x, w, {.bias = bias, .padding = 1}).strides(), x.strides());
    EXPECT_EQ(conv_transpose2d(x, w, {.padding = 1}).strides(), x.strides());
    EXPECT_LE(cuda::memory_stats().allocations - before, 4);
  }
}

// With enough channels for tensor cores, in whole units and not.
TEST(Cudnn, RoundsOnceWithABias) {
  const auto check = [](const auto& convolve, const Tensor& x, const Tensor& w,
                        const Tensor& bias) {
    const auto wide = [](const Tensor& tensor) {
      return internal::as_dtype(tensor, DType::kFloat64);
    };
    EXPECT_TRUE(is_close(convolve(on_gpu(x), on_gpu(w), on_gpu(bias)),
                         convolve(wide(x), wide(w), wide(bias)), {.absolute = 4}))
        << x.dtype() << x.sizes() << x.strides();
  };
  for (const DType dtype : {DType::kFloat16, DType::kBFloat16}) {
    for (const std::int64_t channels : {3, 12, 32}) {
      for (const Layout layout : {Layout::kContiguous, Layout::kChannelsLast}) {
        const Tensor x = with_layout(uniform({2, channels, 9, 8}).make(dtype), layout);
        const Tensor w = uniform({channels, channels, 4, 4}).make(dtype, 1);
        const Tensor bias = uniform({channels}).make(dtype, 2);
        check([](const Tensor& a, const Tensor& b,
                 const Tensor& c) { return conv2d(a, b, {.bias = c, .padding = 1}); },
              x, w, bias);
        check(
            [](const Tensor& a, const Tensor& b, const Tensor& c) {
              return conv_transpose2d(a, b, {.bias = c, .stride = 2, .padding = 1});
            },
            x, w, bias);
      }
    }
  }
}

TEST(Cudnn, GetsUnevenPaddingButNoContiguousDepthwiseConvolution) {
  const Tensor x = filled({1, 4, 3, 4}, 1, kForCudnn);
  const std::int64_t before = cudnn_calls();
  EXPECT_TRUE(has_elements(
      conv2d(x, filled({1, 4, 2, 2}, 0.25, kForCudnn), {.padding = ConvPadding::kSame}),
      {{{{4, 4, 4, 2}, {4, 4, 4, 2}, {2, 2, 2, 1}}}}));
  EXPECT_EQ(cudnn_calls(), before + 1);
  conv2d(x, filled({4, 1, 2, 2}, 1, kForCudnn), {.groups = 4});
  EXPECT_EQ(cudnn_calls(), before + 1);
  conv2d(with_layout(x, Layout::kChannelsLast), filled({4, 1, 2, 2}, 1, kForCudnn), {.groups = 4});
  EXPECT_EQ(cudnn_calls(), before + 2);
}

}  // namespace
}  // namespace tessera::harness
