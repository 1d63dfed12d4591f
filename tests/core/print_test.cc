// The expected texts are what PyTorch 2.14 prints for the same tensors.

#include "tessera/core/print.h"

#include <cstdint>
#include <numeric>
#include <sstream>

#include "gtest/gtest.h"

#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/tests/harness/assertions.h"

namespace tessera {
namespace {

using harness::kInf;
using harness::kNaN;
using internal::make_alias;

Tensor ramp(IntList sizes, DType dtype = DType::kInt64) {
  const Tensor x = internal::allocate(sizes, {.dtype = DType::kInt64});
  std::iota(x.data<std::int64_t>(), x.data<std::int64_t>() + x.numel(), 0);
  return internal::as_dtype(x, dtype);
}

TEST(Print, ChoosesOneNotation) {
  EXPECT_EQ(to_string(tensor(2.5)), "tensor(2.5000)");
  EXPECT_EQ(to_string(tensor({1.0, -20.0, 0.0})), "tensor([  1., -20.,   0.])");
  EXPECT_EQ(to_string(tensor({0.5, -12.25})), "tensor([  0.5000, -12.2500])");
  EXPECT_EQ(to_string(tensor({1.0, 1001.0})), "tensor([1.0000e+00, 1.0010e+03])");
  EXPECT_EQ(to_string(tensor({2e8, 0.0})), "tensor([2.0000e+08, 0.0000e+00])");
  EXPECT_EQ(to_string(tensor(5e-5)), "tensor(5.0000e-05)");
  EXPECT_EQ(to_string(tensor({1.5, kNaN, -kInf})), "tensor([1.5000,    nan,   -inf])");
  EXPECT_EQ(to_string(tensor({-0.0, kInf, -kNaN})), "tensor([-0., inf, nan])");
  EXPECT_EQ(to_string(tensor({-100, 7})), "tensor([-100,    7])");
  EXPECT_EQ(to_string(tensor({true, false})), "tensor([ True, False])");
}

TEST(Print, SaysWhatTheElementsDoNot) {
  EXPECT_EQ(to_string(ramp(2, DType::kUInt8)), "tensor([0, 1], dtype=torch.uint8)");
  EXPECT_EQ(to_string(ramp(2, DType::kBFloat16)), "tensor([0., 1.], dtype=torch.bfloat16)");
  EXPECT_EQ(to_string(tensor({})), "tensor([])");
  EXPECT_EQ(to_string(ramp({0, 3})), "tensor([], size=(0, 3), dtype=torch.int64)");
  EXPECT_EQ(to_string(tensor(1.0, {.requires_grad = true})), "tensor(1., requires_grad=True)");
}

TEST(Print, SeparatesDimensions) {
  EXPECT_EQ(to_string(ramp({2, 2, 3})),
            "tensor([[[ 0,  1,  2],\n"
            "         [ 3,  4,  5]],\n"
            "\n"
            "        [[ 6,  7,  8],\n"
            "         [ 9, 10, 11]]])");
  EXPECT_EQ(to_string(make_alias(ramp(6), {3, 2}, {1, 3}, 0)),
            "tensor([[0, 3],\n"
            "        [1, 4],\n"
            "        [2, 5]])");
}

TEST(Print, WrapsLines) {
  EXPECT_EQ(to_string(ramp({2, 20})),
            "tensor([[ 0,  1,  2,  3,  4,  5,  6,  7,  8,  9, 10, 11, 12, 13, 14, 15, 16, 17,\n"
            "         18, 19],\n"
            "        [20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37,\n"
            "         38, 39]])");
  EXPECT_EQ(to_string(ramp(13, DType::kFloat64)),
            "tensor([ 0.,  1.,  2.,  3.,  4.,  5.,  6.,  7.,  8.,  9., 10., 11., 12.],\n"
            "       dtype=torch.float64)");
}

TEST(Print, SummarisesLargeTensors) {
  EXPECT_EQ(to_string(ramp(1001)), "tensor([   0,    1,    2,  ...,  998,  999, 1000])");
  EXPECT_EQ(to_string(ramp({100, 11})),
            "tensor([[   0,    1,    2,  ...,    8,    9,   10],\n"
            "        [  11,   12,   13,  ...,   19,   20,   21],\n"
            "        [  22,   23,   24,  ...,   30,   31,   32],\n"
            "        ...,\n"
            "        [1067, 1068, 1069,  ..., 1075, 1076, 1077],\n"
            "        [1078, 1079, 1080,  ..., 1086, 1087, 1088],\n"
            "        [1089, 1090, 1091,  ..., 1097, 1098, 1099]])");
  EXPECT_EQ(to_string(make_alias(tensor(1), std::int64_t{1} << 40, 0, 0)),
            "tensor([1, 1, 1,  ..., 1, 1, 1])");
}

TEST(Print, FollowsOptions) {
  EXPECT_EQ(to_string(tensor(0.1), {.precision = 10}), "tensor(0.1000000015)");
  EXPECT_EQ(to_string(ramp(9), {.threshold = 8, .edge_items = 1}), "tensor([0,  ..., 8])");
  EXPECT_EQ(to_string(ramp(9), {.threshold = 8, .edge_items = 0}), "tensor([...], size=(9,))");
  EXPECT_EQ(to_string(ramp(5), {.line_width = 16}),
            "tensor([0, 1, 2,\n"
            "        3, 4])");
  EXPECT_EQ(to_string(tensor(5e-5), {.precision = 5, .sci_mode = false}), "tensor(0.00005)");
  EXPECT_TRUE(harness::throws([] { to_string(ramp(1), {.precision = -1}); }, "precision"));
}

TEST(Print, NamesTheBackwardNode) {
  struct Product final : internal::AutogradState {
    const char* node_name(internal::TensorImpl& /*tensor*/) override { return "MulBackward0"; }
  };
  const Tensor x = tensor({2.0}, {.requires_grad = true});
  internal::impl_of(x).autograd = new Product;
  EXPECT_EQ(to_string(x), "tensor([2.], grad_fn=<MulBackward0>)");
}

TEST(Print, WritesToStreams) {
  std::ostringstream stream;
  stream << ramp(2) << " " << Tensor();
  EXPECT_EQ(stream.str(), "tensor([0, 1]) None");
}

}  // namespace
}  // namespace tessera
