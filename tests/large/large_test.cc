// Tensors of more than 2^31 elements, where a 32-bit count or offset would wrap. They are zero but
// for marks on both sides of that limit.

#include <cstdint>

#include "gtest/gtest.h"

#include "tessera/core/memory.h"
#include "tessera/ops/add.h"
#include "tessera/ops/amax.h"
#include "tessera/ops/argmax.h"
#include "tessera/ops/cat.h"
#include "tessera/ops/clone.h"
#include "tessera/ops/contiguous.h"
#include "tessera/ops/count_nonzero.h"
#include "tessera/ops/equal.h"
#include "tessera/ops/flatten.h"
#include "tessera/ops/flip.h"
#include "tessera/ops/gather.h"
#include "tessera/ops/gt.h"
#include "tessera/ops/index.h"
#include "tessera/ops/index_add.h"
#include "tessera/ops/index_put.h"
#include "tessera/ops/index_select.h"
#include "tessera/ops/masked_select.h"
#include "tessera/ops/nonzero.h"
#include "tessera/ops/scatter.h"
#include "tessera/ops/sum.h"
#include "tessera/ops/t.h"
#include "tessera/ops/to.h"
#include "tessera/ops/zeros.h"
#include "tessera/tests/harness/assertions.h"

namespace tessera::harness {
namespace {

constexpr std::int64_t kColumns = 32771;
constexpr std::int64_t kRows = 65600;
constexpr std::int64_t kLast = kRows * kColumns - 1;
constexpr std::int64_t kPastLimit = (std::int64_t{1} << 31) + 5;
constexpr std::int64_t kRow = kPastLimit / kColumns;
constexpr std::int64_t kColumn = kPastLimit % kColumns;

Tensor bytes(const internal::Literal& values) { return tensor(values, {.dtype = DType::kUInt8}); }

class Large : public ::testing::Test {
 public:
  Large() {
    x_.data<std::uint8_t>()[3] = 1;
    x_.data<std::uint8_t>()[kPastLimit] = 9;
    x_.data<std::uint8_t>()[kLast] = 4;
  }
  ~Large() override { empty_cache(); }

 protected:
  // What a tensor holds at a row-major position, read without an operator.
  static int at(const Tensor& tensor, std::int64_t position) {
    return tensor.data<std::uint8_t>()[position];
  }

  const Tensor x_ = zeros({kRows, kColumns}, {.dtype = DType::kUInt8});
  const Tensor flat_ = flatten(x_);
};

TEST_F(Large, Reads) {
  const Tensor positions = tensor({kPastLimit, std::int64_t{-1}, std::int64_t{3}, kPastLimit + 1});
  EXPECT_TRUE(has_elements(index(flat_, {positions}), {9, 4, 1, 0}));
  EXPECT_TRUE(has_elements(gather(flat_, 0, positions), {9, 4, 1, 0}));
  EXPECT_TRUE(has_elements(index_select(flat_, 0, positions), {9, 4, 1, 0}));
  const Tensor rows = tensor({kRow, kRows - 1}, {.dtype = DType::kInt32});
  EXPECT_TRUE(has_elements(index(x_, {rows, tensor({kColumn, kColumns - 1})}), {9, 4}));
  EXPECT_TRUE(has_elements(sum(index(x_, {rows}), 1), {9, 4}));
  EXPECT_TRUE(has_elements(sum(index_select(x_, 1, tensor({kColumn}))), 9));
}

TEST_F(Large, Masks) {
  const Tensor marked = x_ > 0;
  EXPECT_TRUE(has_elements(index(x_, {marked}), {1, 9, 4}));
  EXPECT_TRUE(has_elements(masked_select(x_, marked), {1, 9, 4}));
  EXPECT_TRUE(has_elements(nonzero(flat_), {{3}, {kPastLimit}, {kLast}}));
}

TEST_F(Large, Writes) {
  const Tensor twice = tensor({kLast - 1, kLast - 1});
  index_put_(flat_, {twice}, bytes({5, 7}));
  EXPECT_EQ(at(x_, kLast - 1), 7);
  index_put_(flat_, {twice}, bytes({1, 2}), {.accumulate = true});
  index_add_(flat_, 0, twice, bytes({10, 20}));
  EXPECT_EQ(at(x_, kLast - 1), 40);
  scatter_(flat_, 0, tensor({kPastLimit + 1}), bytes({6}));
  EXPECT_EQ(at(x_, kPastLimit + 1), 6);
  EXPECT_TRUE(has_elements(sum(x_), 60));
}

TEST_F(Large, Reduces) {
  EXPECT_TRUE(has_elements(sum(x_), 14));
  EXPECT_TRUE(has_elements(argmax(x_), kPastLimit));
  EXPECT_TRUE(has_elements(count_nonzero(x_), 3));
  EXPECT_EQ(sum(x_, 0).data<std::int64_t>()[kColumn], 9);
  EXPECT_EQ(at(amax(x_, 1), kRow), 9);
  add_(x_, 1);
  EXPECT_TRUE(has_elements(sum(x_), kLast + 15));
  EXPECT_TRUE(has_elements(count_nonzero(x_), kLast + 1));
}

TEST_F(Large, Copies) {
  EXPECT_TRUE(equal(clone(x_), x_));
  EXPECT_EQ(at(contiguous(t(x_)), kColumn * kRows + kRow), 9);
  EXPECT_EQ(at(flip(flat_, 0), kLast - 3), 1);
  EXPECT_EQ(at(cat({bytes({2}), flat_}), kLast + 1), 4);
  const Tensor halves = to(x_, DType::kBFloat16);
  EXPECT_EQ(static_cast<float>(halves.data<BFloat16>()[kPastLimit]), 9);
  EXPECT_TRUE(has_elements(sum(halves), 14));
}

}  // namespace
}  // namespace tessera::harness
