// Subscripts on a GPU: random cases against the CPU, mixed devices, and bad positions.

#include <array>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/autograd/grad.h"
#include "tessera/cuda/device.h"
#include "tessera/ops/index.h"
#include "tessera/ops/index_put.h"
#include "tessera/tests/harness/assertions.h"
#include "tessera/tests/harness/on_gpu.h"
#include "tessera/tests/ops/subscript/random_cases.h"

namespace tessera::harness {
namespace {

std::vector<Subscript> arrays_on_gpu(SubscriptList indices) {
  std::vector<Tensor> arrays = internal::arrays_of(indices);
  for (Tensor& array : arrays) array = on_gpu(array);
  return internal::with_arrays(indices, arrays);
}

TEST(SubscriptsOnGpu, ReadAndWriteWhatTheCpuDoes) {
  static constexpr std::array kDTypes = {DType::kBool,    DType::kUInt8,   DType::kInt16,
                                         DType::kInt64,   DType::kFloat32, DType::kFloat64,
                                         DType::kBFloat16};
  for_each_case(0, 300, kDTypes, [](const Case& c, CaseDraw& /*draw*/) {
    const std::vector<Subscript> indices = arrays_on_gpu(c.indices);
    EXPECT_TRUE(is_identical(index(on_gpu(c.input), indices), index(c.input, c.indices)));
    for (const bool accumulate : {false, true}) {
      const Tensor expected = index_put_(replicate(c.input), c.indices, c.values, accumulate);
      const Tensor actual = index_put_(on_gpu(c.input), indices, on_gpu(c.values), accumulate);
      EXPECT_TRUE(memory_of(actual) == memory_of(expected));  // the gaps too
    }
  });
}

TEST(SubscriptsOnGpu, HaveTheGradientsOfTheCpu) {
  for_each_case(1, 150, DType::kFloat32, [](const Case& c, CaseDraw& draw) {
    const Tensor picked = draw.elements(c.places.sizes(), DType::kFloat32);
    const Tensor outer = draw.elements(c.input.sizes(), DType::kFloat32);
    const auto gradients = [&](Device device) {
      const Tensor input = replicate(c.input, device).requires_grad_();
      const Tensor values = replicate(c.values, device).requires_grad_();
      return autograd::grad(
          {index(input, c.indices), index_put(input, c.indices, values)}, {input, values},
          {.grad_outputs = {replicate(picked, device), replicate(outer, device)}});
    };
    const std::vector<Tensor> actual = gradients(kCUDA);
    const std::vector<Tensor> expected = gradients(kCPU);
    EXPECT_TRUE(is_identical(actual[0], expected[0]));
    EXPECT_TRUE(is_identical(actual[1], expected[1]));
  });
}

// All pairs (i, j) of each batch, so that every row is hit 2 * kRows times.
TEST(SubscriptsOnGpu, PairIndexingHasTheGradientOfTheCpu) {
  constexpr int kBatch = 4;
  constexpr int kRows = 36;
  const Tensor ids =
      computed({kBatch * kRows * kRows, 3}, [](IntList at) {
        const Ints triple = {at[0] / kRows / kRows, at[0] / kRows % kRows, at[0] % kRows};
        return triple[at[1]];
      }).make(DType::kInt64);
  const Tensor incoming = computed({ids.size(0), 2, 24}, [](IntList at) {
                            return (at[0] * 7 + at[1] * 3 + at[2]) % 11;
                          }).make();
  const auto gradient = [&](Device device) {
    const Tensor x = replicate(uniform({kBatch, kRows, 24}).make(), device).requires_grad_();
    const Tensor all = replicate(ids, device);
    index(x, {index(all, {Slice(), 0, kNewAxis}), index(all, {Slice(), Slice(1)})})
        .backward(replicate(incoming, device));
    return x.grad();
  };
  EXPECT_TRUE(is_identical(gradient(kCUDA), gradient(kCPU)));
}

TEST(SubscriptsOnGpu, TakeMoreArraysThanOneLaunchDoes) {
  const Tensor x = uniform({2, 3, 2, 3, 2, 3}).make();
  std::vector<Subscript> picks;
  picks.reserve(x.dim());
  for (int d = 0; d < x.dim(); ++d) picks.emplace_back(indices({50}, 2).make(DType::kInt64, d));
  EXPECT_TRUE(is_identical(index(on_gpu(x), picks), index(x, picks)));

  picks[0].array().data<std::int64_t>()[7] = 2;
  const Tensor target = index_put_(on_gpu(x), picks, 1);
  EXPECT_TRUE(throws([] { cuda::synchronize(); }, "for dimension 0 of shape [2, 3, 2, 3, 2, 3]"));
  EXPECT_TRUE(is_identical(target, x));
}

TEST(SubscriptsOnGpu, TakeArraysAndNumbersFromTheCpu) {
  const Tensor x = on_gpu(tensor({{1.F, 2.F}, {3.F, 4.F}}));
  EXPECT_EQ(index(x, {tensor({1})}).device(), kCUDA);
  EXPECT_TRUE(has_elements(index(x, {tensor({1, 0}), {0, 1}}), {3, 2}));
  index_put_(x, {tensor({{true, false}, {false, false}})}, 5);
  index_put_(x, {tensor({1, 1}), 1}, tensor(0.5), /*accumulate=*/true);
  index_put_(x, {0, 1}, 7);
  EXPECT_TRUE(has_elements(x, {{5, 7}, {3, 5}}));
}

TEST(SubscriptsOnGpu, RefuseOtherMixedDevicesAndNameBoth) {
  EXPECT_TRUE(throws([] { index(tensor({1, 2}), {on_gpu(tensor({0}))}); },
                     "index: indices[0] must be on the CPU or with input on cpu, got cuda:0"));
  EXPECT_TRUE(throws([] { index_put_(on_gpu(tensor({1, 2})), {tensor({0})}, tensor({3})); },
                     "got input on cuda:0 and values on cpu"));
}

TEST(SubscriptsOnGpu, ABadPositionWritesNothingAndTheNextCallWorks) {
  const Tensor start = uniform({3, 4, 8}).make();
  const Tensor values = on_gpu(uniform({3, 8}).make());
  for (const bool accumulate : {false, true}) {
    const Tensor x = on_gpu(start);
    index_put_(x, {tensor({0, 1, 2}), tensor({0, 4, 1})}, values, accumulate);
    EXPECT_TRUE(throws([] { cuda::synchronize(); },
                       "index_put_: index must be in [-4, 4) for dimension 1 of shape [3, 4, 8], "
                       "got 4"));
    EXPECT_TRUE(is_identical(x, start));
    EXPECT_TRUE(has_elements(index(index_put_(x, {tensor({2})}, 6), {2, 0, 0}), 6));
  }
}

}  // namespace
}  // namespace tessera::harness
