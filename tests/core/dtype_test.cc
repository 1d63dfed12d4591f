#include "tessera/core/dtype.h"

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <string>

#include "gtest/gtest.h"

#include "tessera/core/internal/promotion.h"
#include "tessera/core/operand.h"
#include "tessera/tests/harness/assertions.h"

namespace tessera {
namespace {

using harness::kAllDTypes;
using harness::kInf;
using harness::kNaN;
using enum DType;

TEST(DType, NamesAndSizesAgreeWithTheTypes) {
  for (const DType dtype : kAllDTypes.to_vector()) {
    EXPECT_EQ(parse_dtype(to_string(dtype)), dtype);
    internal::visit_dtype(dtype, [&]<typename T>(T) {
      EXPECT_TRUE(dtype_of<T>() == dtype && size_of(dtype) == sizeof(T)) << dtype;
    });
  }
  EXPECT_TRUE(harness::throws([] { parse_dtype("float"); }, "float32, float64, got 'float'"));
}

// The tables are torch.promote_types and torch.can_cast, with the dtypes in the order of DType.
TEST(DType, PromotesAndCastsAsPyTorchDoes) {
  constexpr std::array kPromoted = {"0123456789", "1133456789", "2323456789", "3333456789",
                                    "4444456789", "5555556789", "6666666889", "7777778789",
                                    "8888888889", "9999999999"};
  constexpr std::array kCastable = {"1111111111", "0111111111", "0111111111", "0111111111",
                                    "0111111111", "0111111111", "0000001111", "0000001111",
                                    "0000001111", "0000001111"};
  for (const DType a : kAllDTypes.to_vector()) {
    std::string promoted;
    std::string castable;
    for (const DType b : kAllDTypes.to_vector()) {
      promoted += std::to_string(static_cast<int>(promote_types(a, b)));
      castable += can_cast(a, b) ? '1' : '0';
    }
    EXPECT_EQ(promoted, kPromoted[static_cast<int>(a)]) << a;
    EXPECT_EQ(castable, kCastable[static_cast<int>(a)]) << a;
  }
}

TEST(DType, LowerRanksCountOnlyWithAHigherKind) {
  using internal::result_type;
  using internal::wrap_number;
  const auto row = [](DType dtype) { return tensor({1}, {.dtype = dtype}); };
  const auto point = [](DType dtype) { return tensor(1, {.dtype = dtype}); };
  EXPECT_EQ(result_type({row(kFloat16), point(kFloat64)}), kFloat16);
  EXPECT_EQ(result_type({row(kInt64), point(kFloat16)}), kFloat16);
  EXPECT_EQ(result_type({row(kUInt8), point(kInt8)}), kUInt8);
  EXPECT_EQ(result_type({point(kUInt8), point(kInt8)}), kInt16);
  EXPECT_EQ(result_type({point(kInt8), wrap_number(1)}), kInt8);
  EXPECT_EQ(result_type({row(kInt64), wrap_number(1.5)}), kFloat32);
  EXPECT_EQ(result_type({row(kBool), wrap_number(1)}), kInt64);
  EXPECT_EQ(result_type({row(kBool), point(kUInt8), wrap_number(1)}), kUInt8);
  EXPECT_EQ(result_type({row(kInt32), point(kFloat64), wrap_number(1.5)}), kFloat64);
}

TEST(Scalar, FitsUpToTheLimitsOfADType) {
  EXPECT_TRUE(Scalar(255).fits(kUInt8) && Scalar(255.9).fits(kUInt8) && Scalar(-0.5).fits(kUInt8));
  EXPECT_FALSE(Scalar(256).fits(kUInt8) || Scalar(-1.0).fits(kUInt8) || Scalar(-129).fits(kInt8));
  EXPECT_TRUE(Scalar(-255).fits(kUInt8) && !Scalar(-256).fits(kUInt8));
  EXPECT_TRUE(Scalar(-0x1p63).fits(kInt64) && Scalar(INT64_MAX).fits(kInt64));
  EXPECT_FALSE(Scalar(0x1p63).fits(kInt64) || Scalar(kNaN).fits(kInt64));
  EXPECT_TRUE(Scalar(65504).fits(kFloat16) && Scalar(kInf).fits(kFloat16) &&
              Scalar(kNaN).fits(kFloat16));
  EXPECT_FALSE(Scalar(65520).fits(kFloat16) || Scalar(1e39).fits(kFloat32));
}

TEST(Scalar, ComparesAndPrintsItsValue) {
  EXPECT_EQ(Scalar(2), Scalar(2.0));
  EXPECT_NE(Scalar(INT64_MAX), Scalar(INT64_MAX - 1));
  EXPECT_EQ(to_string(Scalar(0.1)), "0.1");
  EXPECT_EQ(to_string(Scalar(INT64_MIN)), "-9223372036854775808");
}

// The magnitude that a pattern without a sign stands for, by the definition of the format. For the
// pattern of infinity, it is where the next finite value would be.
double decode(int bits, int mantissa_bits) {
  const int bias = (1 << (14 - mantissa_bits)) - 1;
  const int exponent = bits >> mantissa_bits;
  const int mantissa = bits & ((1 << mantissa_bits) - 1);
  return exponent == 0
             ? std::ldexp(mantissa, 1 - bias - mantissa_bits)
             : std::ldexp(mantissa + (1 << mantissa_bits), exponent - bias - mantissa_bits);
}

// Rounding is monotonic, so it is right everywhere if it is right on both sides of each midpoint.
template <typename Half>
void check_every_value(int mantissa_bits) {
  const int infinity = 0x7fff >> mantissa_bits << mantissa_bits;
  for (const int sign : {0, 0x8000}) {
    const float unit = sign == 0 ? 1 : -1;
    const auto widen = [&](int bits) -> float {
      return std::bit_cast<Half>(static_cast<std::uint16_t>(sign | bits));
    };
    const auto narrow = [&](float magnitude) { return Half(unit * magnitude).bits ^ sign; };
    for (int bits = 0; bits < infinity; ++bits) {
      const double value = decode(bits, mantissa_bits);
      const auto midpoint = static_cast<float>((value + decode(bits + 1, mantissa_bits)) / 2);
      ASSERT_EQ(widen(bits), unit * value);
      ASSERT_EQ(std::signbit(widen(bits)), sign != 0);
      ASSERT_EQ(narrow(static_cast<float>(value)), bits);
      ASSERT_EQ(narrow(std::nextafter(midpoint, 0.0F)), bits);
      ASSERT_EQ(narrow(midpoint), bits + bits % 2);
      ASSERT_EQ(narrow(std::nextafter(midpoint, INFINITY)), bits + 1);
    }
    EXPECT_EQ(widen(infinity), unit * INFINITY);
    EXPECT_EQ(narrow(INFINITY), infinity);
    EXPECT_EQ(narrow(3.4e38F), infinity);
    for (int bits = infinity + 1; bits <= 0x7fff; ++bits) ASSERT_TRUE(std::isnan(widen(bits)));
  }
  for (const std::uint32_t nan : {0x7f800001U, 0x7fc00000U, 0x7fffffffU, 0xffffffffU}) {
    EXPECT_TRUE(std::isnan(static_cast<float>(Half(std::bit_cast<float>(nan)))));
  }
}

TEST(Float16, ConvertsEveryValueAndMidpoint) { check_every_value<Float16>(10); }
TEST(BFloat16, ConvertsEveryValueAndMidpoint) { check_every_value<BFloat16>(7); }

}  // namespace
}  // namespace tessera
