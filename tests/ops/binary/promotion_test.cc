// The dtype of a result, and what becomes of operands and numbers on the way to it.

#include <array>
#include <string_view>

#include "tessera/ops/add.h"
#include "tessera/ops/clamp.h"
#include "tessera/ops/div.h"
#include "tessera/ops/eq.h"
#include "tessera/ops/lt.h"
#include "tessera/ops/maximum.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/sum.h"
#include "tessera/ops/where.h"
#include "tessera/tests/harness/assertions.h"

namespace tessera::harness {
namespace {

// One letter per dtype, in the order of DType: bool, uint8, int8, int16 (short), int32, int64
// (long), float16 (half), bfloat16, float32 and float64 (double).
constexpr std::string_view kLetters = "?ucsilhbfd";
using DTypeTable = std::array<std::string_view, kLetters.size()>;

// Row with column, when both have dimensions or neither has.
constexpr DTypeTable kSameRank = {
    "?ucsilhbfd",  //
    "uussilhbfd",  //
    "cscsilhbfd",  //
    "ssssilhbfd",  //
    "iiiiilhbfd",  //
    "llllllhbfd",  //
    "hhhhhhhffd",  //
    "bbbbbbfbfd",  //
    "fffffffffd",  //
    "dddddddddd",
};

// A row with dimensions, and a 0-dimensional column.
constexpr DTypeTable kWithZeroDim = {
    "?ucsilhbfd",  //
    "uuuuuuhbfd",  //
    "cccccchbfd",  //
    "sssssshbfd",  //
    "iiiiiihbfd",  //
    "llllllhbfd",  //
    "hhhhhhhhhh",  //
    "bbbbbbbbbb",  //
    "ffffffffff",  //
    "dddddddddd",
};

DType look_up(const DTypeTable& table, DType row, DType column) {
  const char letter = table.at(static_cast<int>(row)).at(static_cast<int>(column));
  return static_cast<DType>(kLetters.find(letter));
}

void expect_promotion(IntList first, IntList second, const DTypeTable& table) {
  for (const DType row : kAllDTypes.to_vector()) {
    for (const DType column : kAllDTypes.to_vector()) {
      SCOPED_TRACE(::testing::Message() << row << " with " << column);
      const Tensor a = uniform(first, -9, 9).make(row, 1);
      const Tensor b = uniform(second, 1, 9).make(column, 2);
      const DType common = look_up(table, row, column);
      const auto expect = [&](const Tensor& actual, DType dtype, Real (*f)(Real, Real)) {
        const DType operands = dtype == DType::kBool ? common : dtype;
        // In arithmetic on 16-bit floats, a 0-dimensional operand is rounded only to float32.
        const bool stays_wide =
            b.dim() == 0 && dtype != DType::kBool && internal::is_16bit_float(operands);
        const Array y = Array(b).cast(stays_wide ? DType::kFloat32 : operands);
        EXPECT_EQ(actual.dtype(), dtype);
        EXPECT_TRUE(is_close(actual, map(Array(a).cast(operands), y, dtype, f)));
      };
      expect(a + b, common, [](Real x, Real y) { return x + y; });
      expect(b * a, common, [](Real x, Real y) { return x * y; });
      expect(a / b, to_floating(common), [](Real x, Real y) { return x / y; });
      expect(maximum(a, b), common, [](Real x, Real y) { return x < y ? y : x; });
      expect(a < b, DType::kBool, [](Real x, Real y) -> Real { return x < y ? 1 : 0; });
      expect(where(tensor(true), a, b), common, [](Real x, Real) { return x; });
    }
  }
}

TEST(Promotion, OfEveryPairOfDTypes) {
  for_each_instruction_set([] { expect_promotion({3, 37}, {37}, kSameRank); });
}

TEST(Promotion, OfTwoZeroDimensionalTensors) { expect_promotion({}, {}, kSameRank); }

TEST(Promotion, RanksAZeroDimensionalTensorLower) { expect_promotion({37}, {}, kWithZeroDim); }

TEST(Promotion, RanksANumberLowest) {
  for (const DType dtype : kAllDTypes.to_vector()) {
    for (const Tensor& x : {uniform({3}).make(dtype), uniform({}).make(dtype)}) {
      EXPECT_EQ((x * true).dtype(), dtype);
      EXPECT_EQ((x * 2).dtype(), dtype == DType::kBool ? DType::kInt64 : dtype);
      EXPECT_EQ((2.5 * x).dtype(), to_floating(dtype));
    }
  }
}

TEST(Promotion, CountsTheBoundsOfClamp) {
  EXPECT_TRUE(is_identical(clamp(tensor({1, 2}), {.min = 1.5}), tensor({1.5, 2.0})));
}

TEST(Promotion, KeepsTheFullPrecisionOfANumber) {
  EXPECT_TRUE(has_elements(tensor({1.0}, {.dtype = DType::kFloat64}) * 0.1, {0.1}));
  EXPECT_TRUE(has_elements(tensor({1}) + (1LL << 60), {(1LL << 60) + 1}));

  // 100000 is past the largest float16.
  const Tensor half = tensor({0.5}, {.dtype = DType::kFloat16});
  EXPECT_TRUE(has_elements(half * 100000, {50000}));
  EXPECT_TRUE(has_elements(half * tensor(100000.0), {50000}));
  EXPECT_TRUE(has_elements(half / 100000, {0.000005}));
  EXPECT_TRUE(has_elements(half * -120000 + 100000, {40000}));
}

TEST(Promotion, ComparesInTheCommonDType) {
  EXPECT_TRUE(has_elements(tensor({0.1}, {.dtype = DType::kFloat16}) == 0.1, {true}));
  EXPECT_TRUE(has_elements(tensor({0.1}) == tensor(0.1, {.dtype = DType::kFloat64}), {true}));
  EXPECT_TRUE(has_elements(tensor({0.1}) == tensor({0.1}, {.dtype = DType::kFloat64}), {false}));
}

TEST(Promotion, WrapsNarrowIntegers) {
  const Tensor bytes = tensor({200, 255}, {.dtype = DType::kUInt8});
  EXPECT_TRUE(has_elements(bytes + bytes, {144, 254}));
  EXPECT_TRUE(has_elements(bytes + 300, {244, 43}));

  // The sum is a uint8 before it is stored.
  const Tensor wide = tensor({0, 0});
  EXPECT_TRUE(has_elements(add_out(wide, bytes, bytes), {144, 254}));
}

TEST(Promotion, OfANumberThatTheDTypeCannotHold) {
  const Tensor bytes = tensor({44, 255}, {.dtype = DType::kUInt8});
  EXPECT_TRUE(has_elements(clamp(bytes, {.min = -1, .max = 300}), {44, 255}));
  EXPECT_TRUE(has_elements(clamp(bytes, {.min = -(1LL << 40), .max = 1LL << 40}), {44, 255}));
  EXPECT_TRUE(has_elements(div(bytes, 256, {.rounding_mode = RoundingMode::kTrunc}), {0, 0}));
  EXPECT_TRUE(has_elements(bytes < 300, {true, true}));
  EXPECT_TRUE(has_elements(bytes == 300, {false, false}));
  EXPECT_TRUE(has_elements(bytes < (1LL << 40), {true, true}));
  EXPECT_TRUE(has_elements(tensor({1, 2}, {.dtype = DType::kInt32}) < (1LL << 40), {true, true}));
  EXPECT_TRUE(throws([&] { clamp(bytes, {.min = 300}); }, "clamp: min must fit in uint8, got 300"));
  EXPECT_TRUE(throws([&] { clamp(bytes, {.max = -1}); }, "clamp: max must fit in uint8, got -1"));
  EXPECT_TRUE(throws([&] { where(tensor(true), bytes, 300); }, "where: other must fit in uint8"));
}

TEST(Promotion, NeverStoresAHigherKind) {
  const Tensor integers = tensor({1, 2});
  EXPECT_TRUE(throws([&] { add_(integers, 0.5); }, "add_: "));
  EXPECT_TRUE(throws([&] { div_(integers, 2); }, "float32"));
  EXPECT_TRUE(throws([&] { mul_out(tensor({true, true}), integers, integers); }, "bool"));
  EXPECT_TRUE(has_elements(integers, {1, 2}));
}

TEST(Promotion, GivesEachGradientItsInputsDType) {
  const Tensor a = tensor({1.0, 2.0}, {.dtype = DType::kFloat16, .requires_grad = true});
  const Tensor b = tensor({3.0}, {.dtype = DType::kFloat64, .requires_grad = true});
  sum(a * b * tensor({1, 10})).backward();
  EXPECT_TRUE(is_identical(a.grad(), tensor({3.0, 30.0}, {.dtype = DType::kFloat16})));
  EXPECT_TRUE(is_identical(b.grad(), tensor({21.0}, {.dtype = DType::kFloat64})));
}

}  // namespace
}  // namespace tessera::harness
