// The random operators against a plain version of the definition in docs/tensors.md. Users keep
// seeds, so a failure here is never to be mended by changing what is expected.

#include <cmath>
#include <cstdint>
#include <numbers>

#include "gtest/gtest.h"

#include "tessera/ops/normal_.h"
#include "tessera/ops/rand.h"
#include "tessera/ops/randint.h"
#include "tessera/ops/randn.h"
#include "tessera/ops/uniform_.h"
#include "tessera/ops/zeros.h"
#include "tessera/tests/harness/assertions.h"
#include "tessera/tests/ops/random/reference_stream.h"

namespace tessera::harness {
namespace {

Real normal_of(std::int64_t i, DType dtype) {
  const std::int64_t even = i - i % 2;
  const Real u = dtype == DType::kFloat64
                     ? 1 - fraction_of(even, dtype)
                     : std::ldexp(static_cast<float>(bits_of(even, 1) >> 1 | 1), -31);
  const Real angle = 2 * std::numbers::pi_v<Real> * fraction_of(even + 1, dtype);
  return std::sqrt(-2 * std::log(u)) * (i == even ? std::cos(angle) : std::sin(angle));
}

// The vectors of the Random123 distribution.
TEST(Stream, TheReferenceGivesTheKnownAnswers) {
  EXPECT_EQ(philox({0, 0, 0, 0}, 0), (Block{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}));
  EXPECT_EQ(philox({~0U, ~0U, ~0U, ~0U}, ~std::uint64_t{0}),
            (Block{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}));
  EXPECT_EQ(philox({0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}, 0x299f31d0a4093822),
            (Block{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}));
}

TEST(Stream, RandIsTheTopBits) {
  for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
    const Array expected =
        generate(kCount, dtype, [&](IntList at) { return fraction_of(at[0], dtype); });
    for_each_instruction_set([&] {
      EXPECT_TRUE(
          is_close(rand(kCount, {.generator = at_start(), .dtype = dtype}), expected, kExact));
    });
  }
}

TEST(Stream, RandnIsBoxMuller) {
  for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
    const Array expected =
        generate(kCount, dtype, [&](IntList at) { return normal_of(at[0], dtype); });
    for_each_instruction_set([&] {
      const Tensor actual = randn(kCount, {.generator = at_start(), .dtype = dtype});
      EXPECT_TRUE(is_close(actual, expected, {.relative = 3}));
    });
  }
}

// No tolerance allows for a change in the last bit, so these digests of the bytes pin it.
TEST(Stream, RealsHaveTheSameBitsEverywhere) {
  const auto digest = [](const Tensor& x) {
    std::uint32_t hash = 2166136261;  // FNV-1a
    for (const char byte : memory_of(x)) hash = (hash ^ static_cast<std::uint8_t>(byte)) * 16777619;
    return hash;
  };
  for_each_instruction_set([&] {
    const Tensor floats = zeros(kCount);
    const Tensor doubles = zeros(kCount, {.dtype = DType::kFloat64});
    EXPECT_EQ(digest(normal_(floats, {.mean = 0.1, .std = 3, .generator = at_start()})),
              326602089U);
    EXPECT_EQ(digest(normal_(doubles, {.mean = 0.1, .std = 3, .generator = at_start()})),
              3769449618U);
    EXPECT_EQ(digest(uniform_(floats, {.from = -0.1, .to = 3, .generator = at_start()})),
              1955359258U);
    EXPECT_EQ(digest(uniform_(doubles, {.from = -0.1, .to = 3, .generator = at_start()})),
              3387093900U);
  });
}

TEST(Stream, RandintScalesTheBits) {
  constexpr std::int64_t kTwoTo32 = std::int64_t{1} << 32;
  for (const Ints& bounds :
       {Ints{-3, 4}, Ints{1, kTwoTo32}, Ints{0, kTwoTo32}, Ints{INT64_MIN, INT64_MAX}}) {
    const Wide range =
        static_cast<std::uint64_t>(bounds[1]) - static_cast<std::uint64_t>(bounds[0]);
    const Array expected = generate(kCount, DType::kInt64, [&](IntList at) {
      const Wide bits = bits_of(at[0], range < kTwoTo32 ? 2 : 4);
      const Wide low_product = static_cast<std::uint64_t>(bits) * range >> 64;
      const Wide offset =
          range < kTwoTo32 ? low_product : ((bits >> 64) * range + low_product) >> 64;
      return bounds[0] + static_cast<Real>(offset);
    });
    for_each_instruction_set([&] {
      const Tensor actual = randint(bounds[0], bounds[1], kCount, {.generator = at_start()});
      EXPECT_TRUE(is_close(actual, expected, kExact)) << IntList(bounds);
    });
  }
}

TEST(Stream, SixteenBitFloatsRoundTheFloat32Values) {
  const Array wide(randn(kCount, {.generator = at_start()}));
  for (const DType dtype : k16BitFloats.to_vector()) {
    const Tensor narrow = randn(kCount, {.generator = at_start(), .dtype = dtype});
    EXPECT_TRUE(is_close(narrow, wide.cast(dtype), kExact));
  }
}

TEST(Stream, OutFormsDrawInTheDTypeOfOut) {
  const Tensor expected = rand(kCount, {.generator = at_start(), .dtype = DType::kBFloat16});
  const Tensor out = zeros(kCount, expected.options());
  EXPECT_TRUE(is_identical(rand_out(out, kCount, {.generator = at_start()}), expected));
}

TEST(Stream, AShorterDrawIsAPrefix) {
  const Array all(randn(70, {.generator = at_start()}));
  for_each_instruction_set([&] {
    for (std::int64_t count = 1; count < 70; ++count) {
      const Array prefix = generate(count, all.dtype(), [&](IntList at) { return all[at[0]]; });
      EXPECT_TRUE(is_close(randn(count, {.generator = at_start()}), prefix, kExact));
    }
  });
}

TEST(Stream, LayoutMakesNoDifference) {
  const Tensor expected = randn({3, 5, 701}, {.generator = at_start()});
  for (const Layout layout : kStridedLayouts) {
    const Tensor x = with_layout(zeros(expected.sizes()), layout);
    EXPECT_TRUE(is_identical(normal_(x, {.generator = at_start()}), expected));
  }
}

TEST(Stream, ADrawTakesWholeBlocksAndAnErrorNone) {
  const Generator generator(1);
  const auto taken = [&] {
    const std::uint64_t offset = generator.state().offset;
    generator.manual_seed(1);
    return offset;
  };
  rand(5, {.generator = generator});
  EXPECT_EQ(taken(), 2U);
  randn(5, {.generator = generator, .dtype = DType::kFloat64});
  EXPECT_EQ(taken(), 3U);
  randint(INT64_MAX, 5, {.generator = generator});
  EXPECT_EQ(taken(), 5U);
  rand(0, {.generator = generator});
  EXPECT_TRUE(throws([&] { normal_(zeros(2), {.std = -1, .generator = generator}); }, "std"));
  EXPECT_EQ(taken(), 0U);
}

TEST(Stream, ManualSeedRestartsTheDefaultGenerator) {
  manual_seed(7);
  const Tensor first = rand(4);
  EXPECT_TRUE(is_identical(first, rand(4, {.generator = Generator(7)})));
  EXPECT_FALSE(is_identical(first, rand(4)));
}

}  // namespace
}  // namespace tessera::harness
