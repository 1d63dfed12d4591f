// What a view shares with its base: memory, strides that follow from the base's, and history.

#include "tessera/core/limits.h"
#include "tessera/ops/as_strided.h"
#include "tessera/ops/chunk.h"
#include "tessera/ops/clone.h"
#include "tessera/ops/detach.h"
#include "tessera/ops/diagonal.h"
#include "tessera/ops/expand.h"
#include "tessera/ops/fill_.h"
#include "tessera/ops/flatten.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/narrow.h"
#include "tessera/ops/permute.h"
#include "tessera/ops/reshape.h"
#include "tessera/ops/select.h"
#include "tessera/ops/slice.h"
#include "tessera/ops/split.h"
#include "tessera/ops/squeeze.h"
#include "tessera/ops/sum.h"
#include "tessera/ops/t.h"
#include "tessera/ops/unbind.h"
#include "tessera/ops/unsqueeze.h"
#include "tessera/ops/view.h"
#include "tessera/tests/harness/assertions.h"

namespace tessera::harness {
namespace {

TEST(Views, HaveTheStridesThatFollowFromTheirBase) {
  const Tensor x = uniform({2, 3, 4}).make();
  EXPECT_EQ(permute(x, {2, 0, 1}).strides(), IntList({1, 12, 4}));
  EXPECT_EQ(unsqueeze(x, 1).strides(), IntList({12, 12, 4, 1}));
  EXPECT_EQ(expand(narrow(x, 1, 2, 1), {5, 2, 3, 4}).strides(), IntList({0, 12, 0, 1}));
  EXPECT_EQ(select(narrow(x, 1, 2, 1), 0, 1).storage_offset(), 20);
}

TEST(Views, WriteThroughToTheirBase) {
  const Tensor x = tensor({{1, 2, 3}, {4, 5, 6}});
  fill_(select(t(x), 0, 1), 0);
  fill_(chunk(flatten(x), 6)[5], 9);
  EXPECT_TRUE(has_elements(x, {{1, 0, 3}, {4, 0, 9}}));
}

TEST(Views, KeepTheirMemoryAlive) {
  const Tensor row = select(tensor({{1, 2}, {3, 4}}), 0, 1);
  const Tensor other = tensor({{0, 0}, {0, 0}});  // would take a freed block
  EXPECT_TRUE(has_elements(row, {3, 4}));
}

TEST(View, MergesOnlyDimensionsThatAreEvenlySpaced) {
  const Tensor x = narrow(uniform({2, 3, 8}).make(), 2, 0, 4);
  EXPECT_EQ(view(x, {6, 2, 2}).strides(), IntList({8, 2, 1}));
  EXPECT_TRUE(throws([&] { view(x, {2, 12}); }, "reshape"));
  EXPECT_TRUE(throws([&] { view(t(uniform({2, 3}).make()), -1); }, "view: "));
}

TEST(Reshape, CopiesOnlyWhereNoViewExists) {
  const Tensor x = narrow(uniform({2, 3, 8}).make(), 2, 0, 4);
  EXPECT_EQ(reshape(x, {6, 4}).data_ptr(), x.data_ptr());
  EXPECT_EQ(flatten(x, 0, 1).data_ptr(), x.data_ptr());
  EXPECT_NE(reshape(x, {2, 12}).data_ptr(), x.data_ptr());
}

TEST(Squeeze, WithAnEmptyListRemovesNothing) {
  EXPECT_EQ(squeeze(uniform({1, 2, 1}).make(), IntList()).sizes(), IntList({1, 2, 1}));
}

TEST(Unsqueeze, StopsAtTheLimitOfDimensions) {
  const Tensor x = view(tensor(1), Ints(64, 1));
  EXPECT_TRUE(throws([&] { unsqueeze(x, 0); }, "64"));
}

TEST(Expand, TakesSizesPast32BitsAndRefusesOverflow) {
  constexpr std::int64_t kHuge = std::int64_t{1} << 40;
  const Tensor x = expand(tensor({1, 2}), {kHuge, 2});
  EXPECT_EQ(x.numel(), 2 * kHuge);
  EXPECT_TRUE(has_elements(select(x, 0, kHuge - 1), {1, 2}));
  EXPECT_TRUE(throws([&] { expand(x, {kHuge, kHuge, 2}); }, "expand: "));
}

TEST(AsStrided, CountsItsOffsetFromTheStartOfTheMemory) {
  const Tensor x = tensor({0.0, 1.0, 2.0, 3.0, 4.0}).requires_grad_();
  const Tensor tail = narrow(x, 0, 2, 3);
  EXPECT_TRUE(has_elements(as_strided(tail, {2}, {1}), {2, 3}));

  const Tensor windows = as_strided(tail, {2, 2}, {1, 1}, {.storage_offset = 2});
  EXPECT_TRUE(has_elements(windows, {{2, 3}, {3, 4}}));
  sum(windows).backward();
  EXPECT_TRUE(has_elements(x.grad(), {0, 0, 1, 2, 1}));
}

TEST(AsStrided, LetsAnEmptyViewStartAnywhereThatHasAnAddress) {
  const Tensor x = tensor({0.0, 1.0});
  EXPECT_EQ(as_strided(x, {0, 3}, {3, 1}, {.storage_offset = 100}).storage_offset(), 100);
  EXPECT_TRUE(throws([&] { as_strided(x, {0, 3}, {3, 1}, {.storage_offset = INT64_MAX}); },
                     "as_strided: storage_offset must be at most"));
}

TEST(Detach, SharesMemoryAndWritesButNoHistory) {
  const Tensor x = tensor({1.0, 2.0}).requires_grad_();
  const Tensor loss = sum(x * x);
  const Tensor plain = detach(x);
  EXPECT_FALSE(plain.requires_grad());
  fill_(plain, 3);
  EXPECT_TRUE(has_elements(x, {3, 3}));
  EXPECT_TRUE(throws([&] { loss.backward(); }, "MulBackward0"));
}

TEST(Views, GiveZerosForThePiecesThatAreNotUsed) {
  const Tensor x = tensor({1.0, 2.0, 3.0, 4.0}).requires_grad_();
  sum(split(x, {1, 2, 1})[1] * unbind(x)[3]).backward();
  EXPECT_TRUE(has_elements(x.grad(), {0, 4, 4, 5}));
}

TEST(Views, DifferentiateThroughAWriteToThem) {
  const Tensor x = tensor({{1.0, 2.0}, {3.0, 4.0}}).requires_grad_();
  const Tensor y = clone(x);
  const Tensor row = select(y, 0, 1);
  mul_(select(t(y), 0, 0), 10);
  sum(row * row).backward();
  EXPECT_TRUE(has_elements(x.grad(), {{0, 0}, {600, 8}}));
}

TEST(Diagonal, WritesThroughAndDifferentiatesTheWrite) {
  const Tensor x = tensor({{1.0, 2.0}, {3.0, 4.0}}).requires_grad_();
  const Tensor y = clone(x);
  mul_(diagonal(y), 10);
  EXPECT_TRUE(has_elements(y, {{10, 2}, {3, 40}}));
  sum(diagonal(y) * diagonal(y, 1)).backward();
  EXPECT_TRUE(has_elements(x.grad(), {{20, 50}, {0, 20}}));
}

TEST(Views, KeepOffsetsAndStridesThatLeadNowhereWithinTheLimit) {
  for (const DType dtype : {DType::kUInt8, DType::kFloat64}) {
    const Tensor x = tensor({1, 2}, {.dtype = dtype});
    const std::int64_t limit = kMaxTensorBytes / x.element_size();
    const auto expect_view = [&](const Tensor& cut, IntList sizes) {
      EXPECT_EQ(cut.sizes(), sizes);
      EXPECT_TRUE(cut.storage_offset() >= 0 && cut.storage_offset() <= limit);
      for (const std::int64_t stride : cut.strides()) EXPECT_TRUE(stride >= 0 && stride <= limit);
    };
    const Tensor empty = as_strided(x, {2, 1, 0}, {limit - 1, limit, 1}, {.storage_offset = limit});
    expect_view(slice(empty, 0, 2, 2), {0, 1, 0});
    expect_view(slice(empty, 0, 0, 2, 2), {1, 1, 0});
    expect_view(select(empty, 0, 1), {1, 0});
    expect_view(unsqueeze(empty, 0), {1, 2, 1, 0});
    expect_view(diagonal(empty, -1), {0, 1});

    Tensor one = as_strided(x, {1, 1, 1}, {limit, limit, limit});
    for (std::int64_t dim = 0; dim < 3; ++dim) one = slice(one, dim, 1, 1);
    expect_view(one, {0, 0, 0});
  }
}

TEST(Split, TakesTheLargestSize) {
  const Tensor x = expand(tensor({1}, {.dtype = DType::kUInt8}), {kMaxTensorBytes});
  EXPECT_EQ(split(x, kMaxTensorBytes).size(), 1U);
  EXPECT_EQ(split(x, kMaxTensorBytes - 1).size(), 2U);
}

}  // namespace
}  // namespace tessera::harness
