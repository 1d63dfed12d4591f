// What the records cannot say: accuracy of long sums, overlap, and the layout and memory of
// gradients.

#include <cmath>
#include <cstdint>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/autograd/grad.h"
#include "tessera/ops/add.h"
#include "tessera/ops/addmm.h"
#include "tessera/ops/baddbmm.h"
#include "tessera/ops/bilinear.h"
#include "tessera/ops/bmm.h"
#include "tessera/ops/einsum.h"
#include "tessera/ops/linear.h"
#include "tessera/ops/matmul.h"
#include "tessera/ops/mm.h"
#include "tessera/ops/mv.h"
#include "tessera/ops/sum.h"
#include "tessera/ops/t.h"
#include "tessera/ops/to.h"
#include "tessera/ops/transpose.h"
#include "tessera/tests/harness/assertions.h"
#include "tessera/tests/ops/linalg/peak_bytes.h"

namespace tessera::harness {
namespace {

Tensor filled(IntList sizes, double value, DType dtype = DType::kFloat32) {
  return uniform(sizes, value, value).make(dtype);
}

// The elements are small integers, so a sum is exact in float32 and is rounded once.
TEST(Matmul, BatchesOfTinySixteenBitMatricesAreThoseOfFloat32Rounded) {
  const auto integers = [](IntList sizes, DType dtype) {
    return uniform(sizes, -30, 30).mapped([](Real x) { return std::round(x); }).make(dtype);
  };
  const auto wide = [](const Tensor& x) { return to(x, DType::kFloat32); };
  for (const DType dtype : {DType::kBFloat16, DType::kFloat16}) {
    for (const Ints& shape : {Ints{401, 5, 6, 4}, {4, 1, 7, 3}, {33, 16, 16, 16}, {50, 3, 1, 2}}) {
      const Tensor a = integers({shape[0], shape[1], shape[2]}, dtype);
      const Tensor b = transpose(integers({shape[0], shape[3], shape[2]}, dtype), 1, 2);
      const Tensor c = integers({shape[0], shape[1], shape[3]}, dtype);
      const Tensor product = to(bmm(wide(a), wide(b)), dtype);
      const Tensor total = to(baddbmm(wide(c), wide(a), wide(b), {.beta = 2, .alpha = -1}), dtype);
      for_each_instruction_set([&] {
        EXPECT_TRUE(is_close(bmm(a, b), Array(product), kExact)) << IntList(shape);
        EXPECT_TRUE(
            is_close(baddbmm_(replicate(c), a, b, {.beta = 2, .alpha = -1}), Array(total), kExact))
            << IntList(shape);
      });
    }
  }
}

TEST(Matmul, LongSumsKeepTheirAccuracyInAnyLayout) {
  const Tensor tenths = filled({2, 1000000}, 0.1);
  const Tensor ones = filled({1000000, 2}, 1);
  for (const Layout a : {Layout::kContiguous, Layout::kTransposed}) {
    for (const Layout b : {Layout::kContiguous, Layout::kTransposed}) {
      EXPECT_TRUE(has_elements(mm(with_layout(tenths, a), with_layout(ones, b)),
                               {{1e5, 1e5}, {1e5, 1e5}}, {.relative = 64}));
    }
  }
}

TEST(Matmul, SixteenBitFloatsAreRoundedOnce) {
  for (const DType dtype : k16BitFloats.to_vector()) {
    const Tensor product = matmul(filled({8192}, 1, dtype), filled({8192}, 1, dtype));
    EXPECT_TRUE(has_elements(product, 8192));
  }
  const DType half = DType::kFloat16;  // whose largest number is 65504
  EXPECT_TRUE(has_elements(
      addmm(filled({}, -60000, half), filled({1, 2}, 256, half), filled({2, 1}, 128, half)),
      {{5536}}));
}

TEST(Addmm, InPlaceReadsItsArgumentsAsIfCopiedFirst) {
  const Tensor x = uniform({70, 70}).make();
  const Tensor expected = addmm(x, x, t(x));
  addmm_(x, x, t(x));
  EXPECT_TRUE(is_close(x, expected, {.absolute = 4}));
}

TEST(Addmm, InPlaceRefusesToBroadcast) {
  const Tensor x = uniform({2, 2}).make();
  EXPECT_TRUE(throws([&] { addmm_(uniform({2}).make(), x, x); },
                     "input must have shape [2, 2] (that of the product), got [2]"));
}

TEST(Matmul, GradientsAreLaidOutLikeTheirArguments) {
  for (const Layout layout : {Layout::kContiguous, Layout::kTransposed}) {
    const Tensor x = with_layout(uniform({5, 4}).make(), layout).requires_grad_();
    const Tensor weight = with_layout(uniform({3, 4}).make(), layout).requires_grad_();
    for (const Tensor& y : {mm(x, t(weight)), matmul(x, t(weight)), linear(x, weight)}) {
      const auto grads = autograd::grad(sum(y), {x, weight});
      EXPECT_EQ(grads[0].strides(), x.strides());
      EXPECT_EQ(grads[1].strides(), weight.strides());
    }
  }
}

TEST(Matmul, ABroadcastArgumentIsNotExpandedInBackward) {
  const Tensor weight = uniform({128, 128}).make().requires_grad_();
  const Tensor loss = sum(matmul(weight, uniform({100, 128, 2}).make()));
  const std::int64_t expanded_bytes = 100 * weight.numel() * weight.element_size();
  EXPECT_LT(peak_bytes_of([&] { loss.backward(); }), expanded_bytes / 10);
}

TEST(Linear, AWeightUsedAtManyStepsHasOneGradientBuffer) {
  const Tensor weight = uniform({512, 512}).make().requires_grad_();
  const Tensor x = filled({2, 512}, 1);
  Tensor y = linear(x, weight);
  for (int step = 1; step < 5; ++step) y = y + linear(x, weight);
  const Tensor loss = sum(y);
  const std::int64_t weight_bytes = weight.numel() * weight.element_size();
  EXPECT_LT(peak_bytes_of([&] { loss.backward(); }), weight_bytes * 3 / 2);
  EXPECT_TRUE(is_identical(weight.grad(), filled({512, 512}, 10)));
}

// Small integers times 2^exponent.
Tensor scaled_integers(IntList sizes, int exponent) {
  return uniform(sizes, -9, 9)
      .mapped([=](Real x) { return std::ldexp(std::rint(x), exponent); })
      .make();
}

// The gradients of x and weight, each of which gets `grad` from two products.
std::vector<Tensor> gradients_of_two_products(const Tensor& x, const Tensor& weight,
                                              const Tensor& grad) {
  const std::vector<Tensor> leaves = {x.detach().requires_grad_(),
                                      weight.detach().requires_grad_()};
  const Tensor y = mm(leaves[0], leaves[1]) + mm(leaves[0], leaves[1]);
  return autograd::grad(y, leaves, {.grad_outputs = {grad}});
}

// The sums are exact, so float64 gives the same numbers.
void expect_exact_gradients(const Tensor& x, const Tensor& weight, const Tensor& grad) {
  const auto wide = [](const Tensor& narrow) {
    return Array(narrow).cast(DType::kFloat64).to_tensor();
  };
  const std::vector<Tensor> expected = gradients_of_two_products(wide(x), wide(weight), wide(grad));
  for_each_instruction_set([&] {
    const std::vector<Tensor> actual = gradients_of_two_products(x, weight, grad);
    for (const int i : {0, 1})
      EXPECT_TRUE(is_close(actual[i], Array(expected[i]).cast(DType::kFloat32), kExact)) << i;
  });
}

TEST(Matmul, MultipliesSubnormalGradientsExactly) {
  for (const std::int64_t batch : {5, 40}) {
    for (const int exponent : {-149, -128, -115}) {
      expect_exact_gradients(scaled_integers({batch, 70}, 0), scaled_integers({70, 301}, 0),
                             scaled_integers({batch, 301}, exponent));
    }
  }
}

// Each term is a sixteenth of the least float, and would round to zero by itself.
TEST(Matmul, KeepsTheTermsOfAFaintGradientThatWouldUnderflow) {
  const Tensor weight = filled({64, 256}, 0x1p-4);
  expect_exact_gradients(filled({16, 64}, 0x1p-4), weight, filled({16, 256}, 0x1p-149));
}

TEST(Matmul, AFaintGradientMayHoldOrMeetHugeNumbers) {
  const Tensor x = filled({5, 70}, 1);
  const Tensor weight = filled({70, 301}, 1);
  const Tensor grad = filled({5, 301}, 0x1p-140);
  for (const double huge : {0x1p100, -kInf, kNaN}) {
    grad.data<float>()[700] = static_cast<float>(huge);
    expect_exact_gradients(x, weight, grad);
  }
  grad.data<float>()[700] = 1;
  expect_exact_gradients(filled({5, 70}, 0x1p100), filled({70, 301}, 0x1p100), grad);
}

// Enough rows and weights for several blocks of each, with a short last one.
TEST(Bilinear, AgreesWithEinsumAcrossBlocksInAnyLayout) {
  for (const Layout layout : {Layout::kContiguous, Layout::kTransposed, Layout::kReversed}) {
    const auto leaf = [&](IntList sizes) {
      return with_layout(uniform(sizes).make(DType::kFloat64, sizes.back()), layout)
          .requires_grad_();
    };
    const std::vector<Tensor> leaves = {leaf({251, 47}), leaf({251, 53}), leaf({59, 47, 53})};
    const Tensor incoming = uniform({251, 59}).make(DType::kFloat64);
    const Tensor actual = bilinear(leaves[0], leaves[1], leaves[2]);
    const Tensor expected = einsum("ni,nj,oij->no", leaves);
    EXPECT_TRUE(is_close(actual, expected, {.absolute = 16}));
    const auto ours = autograd::grad(actual, leaves, {.grad_outputs = {incoming}});
    const auto theirs = autograd::grad(expected, leaves, {.grad_outputs = {incoming}});
    for (const int i : {0, 1, 2}) EXPECT_TRUE(is_close(ours[i], theirs[i], {.absolute = 16}));
  }
}

TEST(Bilinear, HasBoundedScratchSpace) {
  const Tensor x = filled({4000, 32}, 1).requires_grad_();
  const Tensor weight = filled({32, 32, 32}, 1).requires_grad_();
  const std::int64_t unblocked_bytes = x.numel() * 32 * x.element_size();
  EXPECT_LT(peak_bytes_of([&] { sum(bilinear(x, x, weight)).backward(); }), unblocked_bytes / 3);
}

TEST(Products, AccumulateWhatTheyWouldOtherwiseReturn) {
  const auto check = [](IntList a_sizes, IntList b_sizes,
                        Tensor (*f)(const Tensor&, const Tensor&)) {
    const Tensor a = uniform(a_sizes).make(DType::kFloat64, 1).requires_grad_();
    const Tensor b = uniform(b_sizes).make(DType::kFloat64, 2).requires_grad_();
    const auto once = autograd::grad(sum(f(a, b)), {a, b});
    const auto twice = autograd::grad(sum(f(a, b) + f(a, b)), {a, b});
    for (const int i : {0, 1}) EXPECT_TRUE(is_close(twice[i], once[i] + once[i], {.absolute = 4}));
  };
  check({2, 3}, {3, 4}, mm);
  check({2, 2, 3}, {2, 3, 4}, bmm);
  check({2, 3}, {3}, mv);
  check({2, 2, 3}, {2, 3, 4}, [](const Tensor& a, const Tensor& b) {
    return baddbmm(filled({}, 1, a.dtype()), a, b, {.alpha = -2});
  });
  check({3}, {2, 3, 4}, matmul);
  check({2, 1, 2, 3}, {3, 3, 4}, matmul);
  check({2, 2, 3}, {4, 3}, [](const Tensor& a, const Tensor& b) { return linear(a, b); });
  check({2, 3}, {3}, [](const Tensor& a, const Tensor& b) { return linear(a, b); });
  check({2, 3}, {3, 4}, [](const Tensor& a, const Tensor& b) {
    return addmm(filled({}, 1, a.dtype()), a, b, {.alpha = -2});
  });
}

}  // namespace
}  // namespace tessera::harness
