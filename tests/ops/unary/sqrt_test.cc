// sqrt is correctly rounded, also where it avoids the processor's instruction.

#include "tessera/ops/sqrt.h"

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <random>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/tests/harness/assertions.h"

namespace tessera::harness {
namespace {

template <typename T>
void expect_correct_roots(std::vector<T> values) {
  const Tensor x = tensor(values, {.dtype = dtype_of<T>()});
  for (T& value : values) value = std::sqrt(value);
  for_each_instruction_set([&] {
    const Tensor y = sqrt(x);
    const T* const roots = y.data<T>();
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (roots[i] == values[i] && std::signbit(roots[i]) == std::signbit(values[i])) continue;
      ASSERT_TRUE(std::isnan(roots[i]) && std::isnan(values[i]))
          << std::hexfloat << x.data<T>()[i] << " gave " << roots[i];
    }
  });
}

TEST(Sqrt, RoundsEverySignificandOfFloat32) {
  std::vector<float> values(1 << 24);
  auto bits = std::bit_cast<std::uint32_t>(1.F);
  for (float& value : values) value = std::bit_cast<float>(bits++);
  expect_correct_roots(values);
}

// For each exponent, whole vectors of numbers whose roots are nearly halfway between two others,
// and of squares. Zeros of both signs lie among them.
template <typename T>
void check_every_exponent() {
  using Limits = std::numeric_limits<T>;
  std::mt19937_64 engine(3);  // NOLINT(bugprone-random-generator-seed): must repeat
  std::vector<T> values;
  for (int exponent = Limits::min_exponent - Limits::digits; exponent <= Limits::max_exponent;
       ++exponent) {
    for (int i = 1; i <= 16; ++i) values.push_back(std::ldexp(1 + i * Limits::epsilon(), exponent));
    for (int i = 1; i <= 16; ++i)
      values.push_back(std::ldexp(1 - i * Limits::epsilon() / 2, exponent));
    for (int i = -1; i < 15; ++i)
      values.push_back(i > 0 ? std::ldexp(static_cast<T>(i * i), exponent) : i * T{0});
    for (int i = 0; i < 160; ++i) {
      const auto root = static_cast<T>(1 + std::ldexp(static_cast<Real>(engine()), -64));
      const Real halfway = root + Real{Limits::epsilon()} / 2;
      values.push_back(std::ldexp(static_cast<T>(halfway * halfway), exponent));
    }
  }
  values.insert(values.end(), {-1, 4, Limits::quiet_NaN(), -Limits::denorm_min()});
  expect_correct_roots(values);
}

// Each is the only number of its vector that the quick way cannot take, in every lane in turn.
template <typename T>
void check_lone_exceptions() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values;
  for (const T odd : {T{-1}, -Limits::denorm_min(), Limits::denorm_min(), 3 * Limits::min(),
                      Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN()}) {
    for (int lane = 0; lane < 16; ++lane) {
      for (int i = 0; i < 16; ++i) values.push_back(i == lane ? odd : static_cast<T>(i % 3));
    }
  }
  expect_correct_roots(values);
}

TEST(Sqrt, NoticesOneUnusualNumberInAVector) {
  check_lone_exceptions<float>();
  check_lone_exceptions<double>();
}

TEST(Sqrt, RoundsHardCasesOverTheWholeRange) {
  check_every_exponent<float>();
  check_every_exponent<double>();
}

}  // namespace
}  // namespace tessera::harness
