// Cheap operators read and write bfloat16 in pairs. They must give the bits of float32 arithmetic
// and one rounding, for every value and whichever arguments repeat.

#include <cstdint>

#include "tessera/ops/add.h"
#include "tessera/ops/clamp.h"
#include "tessera/ops/lt.h"
#include "tessera/ops/masked_fill.h"
#include "tessera/ops/maximum.h"
#include "tessera/ops/minimum.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/narrow.h"
#include "tessera/ops/rsqrt.h"
#include "tessera/ops/sqrt.h"
#include "tessera/ops/t.h"
#include "tessera/ops/tanh.h"
#include "tessera/ops/to.h"
#include "tessera/ops/where.h"
#include "tessera/tests/harness/assertions.h"

namespace tessera::harness {
namespace {

constexpr std::int64_t kSide = 256;

// Each bit pattern once, in an order that depends on the odd `step`.
Tensor every_value(std::int64_t step) {
  const Tensor all = uniform({kSide, kSide}).make(DType::kBFloat16, 0);
  for (std::int64_t i = 0; i < all.numel(); ++i) {
    all.data<BFloat16>()[i].bits = static_cast<std::uint16_t>(i * step);
  }
  return all;
}

Tensor wide(const Tensor& x) { return to(x, DType::kFloat32); }
Tensor rounded(const Tensor& x) { return to(x, DType::kBFloat16); }

void expect_as_in_float32(const Tensor& x, const Tensor& y) {
  EXPECT_TRUE(is_identical(mul(x, y), rounded(mul(wide(x), wide(y)))));
  EXPECT_TRUE(is_identical(add(y, x, {.alpha = 1.2345}),
                           rounded(add(wide(y), wide(x), {.alpha = 1.2345}))));
  EXPECT_TRUE(is_identical(lt(x, y), lt(wide(x), wide(y))));
  EXPECT_TRUE(is_identical(maximum(x, y), rounded(maximum(wide(x), wide(y)))));
  EXPECT_TRUE(is_identical(minimum(x, y), rounded(minimum(wide(x), wide(y)))));
  const Tensor negative = lt(y, 0);
  EXPECT_TRUE(is_identical(where(negative, x, y), rounded(where(negative, wide(x), wide(y)))));
}

TEST(BFloat16Pairs, RoundOnceInEveryLayout) {
  for_each_instruction_set([] {
    for (const std::int64_t width : {1, 7, 33, 255, 256}) {
      SCOPED_TRACE(width);
      const Tensor x = narrow(every_value(1), 1, 0, width);
      const Tensor y = narrow(every_value(40503), 1, 0, width);
      expect_as_in_float32(x, y);
      expect_as_in_float32(x, narrow(t(every_value(77)), 1, 0, width));
      expect_as_in_float32(x, narrow(y, 0, 3, 1));
      expect_as_in_float32(x, narrow(y, 1, 0, 1));
    }
  });
}

TEST(BFloat16Pairs, RoundRootsAndTanhOnce) {
  const Tensor x = narrow(every_value(1), 1, 0, kSide - 1);
  for_each_instruction_set([&] {
    EXPECT_TRUE(is_identical(sqrt(x), rounded(sqrt(wide(x)))));
    EXPECT_TRUE(is_identical(rsqrt(x), rounded(rsqrt(wide(x)))));
    EXPECT_TRUE(is_identical(tanh(x), rounded(tanh(wide(x)))));
  });
}

TEST(BFloat16Pairs, RoundTiesToEvenAndKeepTheDigitsOfANumber) {
  const Tensor x = every_value(1);
  for_each_instruction_set([&] {
    for (const double factor : {1.5, 1.00001}) {
      EXPECT_TRUE(is_identical(mul(x, factor), rounded(mul(wide(x), factor)))) << factor;
    }
  });
}

// Each of these would become another bfloat16 if it were cut off rather than rounded.
TEST(BFloat16Pairs, RoundANumberThatIsSelected) {
  const Tensor x = every_value(1);
  const Tensor mask = lt(every_value(77), 0);
  for_each_instruction_set([&] {
    for (const double number : {0.1, 1.01171875, 3.38e38}) {
      SCOPED_TRACE(number);
      EXPECT_TRUE(
          is_identical(clamp(x, -number, number), rounded(clamp(wide(x), -number, number))));
      EXPECT_TRUE(is_identical(where(mask, x, number), rounded(where(mask, wide(x), number))));
      EXPECT_TRUE(
          is_identical(masked_fill(x, mask, number), rounded(masked_fill(wide(x), mask, number))));
    }
  });
}

}  // namespace
}  // namespace tessera::harness
