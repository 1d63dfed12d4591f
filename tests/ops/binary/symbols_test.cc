// The C++ operators that come with the headers of their functions.

#include "tessera/ops/add.h"
#include "tessera/ops/bitwise_and.h"
#include "tessera/ops/bitwise_or.h"
#include "tessera/ops/bitwise_xor.h"
#include "tessera/ops/div.h"
#include "tessera/ops/eq.h"
#include "tessera/ops/ge.h"
#include "tessera/ops/gt.h"
#include "tessera/ops/le.h"
#include "tessera/ops/lt.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/ne.h"
#include "tessera/ops/neg.h"
#include "tessera/ops/sub.h"
#include "tessera/tests/harness/assertions.h"

// Outside namespace tessera, where only argument-dependent look-up finds the operators.
namespace {

using tessera::Tensor;
using tessera::tensor;
using tessera::harness::has_elements;

TEST(Symbols, Arithmetic) {
  const Tensor x = tensor({1.0, 4.0});
  const Tensor y = tensor({2.0, 8.0});
  EXPECT_TRUE(has_elements(x + y, {3, 12}));
  EXPECT_TRUE(has_elements(x - y, {-1, -4}));
  EXPECT_TRUE(has_elements(x * y, {2, 32}));
  EXPECT_TRUE(has_elements(x / y, {0.5, 0.5}));
  EXPECT_TRUE(has_elements(-x, {-1, -4}));
}

TEST(Symbols, TakeANumberOnEitherSide) {
  const Tensor x = tensor({1.0, 4.0});
  EXPECT_TRUE(has_elements(1 + x + 0.5, {2.5, 5.5}));
  EXPECT_TRUE(has_elements(10 - x - 1.F, {8, 5}));
  EXPECT_TRUE(has_elements(2U * x * 3L, {6, 24}));
  EXPECT_TRUE(has_elements(8 / x / 2, {4, 1}));
}

TEST(Symbols, AssignInPlace) {
  Tensor x = tensor({1.0, 4.0});
  const void* const memory = x.data_ptr();
  x += tensor({1.0, 2.0});
  x -= 1;
  x *= x;
  x /= 2;
  EXPECT_EQ(x.data_ptr(), memory);
  EXPECT_TRUE(has_elements(x, {0.5, 12.5}));
}

TEST(Symbols, CompareEachElement) {
  const Tensor x = tensor({1, 2, 3});
  const Tensor two = tensor(2);
  EXPECT_TRUE(has_elements(x == two, {false, true, false}));
  EXPECT_TRUE(has_elements(x != two, {true, false, true}));
  EXPECT_TRUE(has_elements(x < 2, {true, false, false}));
  EXPECT_TRUE(has_elements(x <= 2, {true, true, false}));
  EXPECT_TRUE(has_elements(x > 2, {false, false, true}));
  EXPECT_TRUE(has_elements(x >= 2, {false, true, true}));
  EXPECT_TRUE(has_elements(2 < x, {false, false, true}));
  EXPECT_TRUE(has_elements(2 == x, {false, true, false}));
}

TEST(Symbols, CombineMasksAndBits) {
  Tensor x = tensor({1, 2, 3});
  EXPECT_TRUE(has_elements((x > 1) & (x < 3), {false, true, false}));
  EXPECT_TRUE(has_elements((x < 2) | (x > 2), {true, false, true}));
  EXPECT_TRUE(has_elements((x > 1) ^ (x < 3), {true, false, true}));
  EXPECT_TRUE(has_elements(8 | (x & 1), {9, 8, 9}));
  x |= 4;
  x &= tensor({7, 3, 6});
  x ^= 1;
  EXPECT_TRUE(has_elements(x, {4, 3, 7}));
}

}  // namespace
