// Sweeps each function against long double, and holds it to its row in a table of bounds.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <fstream>
#include <limits>
#include <map>
#include <numbers>
#include <random>
#include <sstream>
#include <string>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/tests/math/functions_cpu.h"
#include "tessera/tests/math/host_sets.h"

namespace tessera::internal {
namespace {

using Real = long double;

constexpr Real kPi = std::numbers::pi_v<Real>;
constexpr int kSamplesOfEachKind = 1 << 14;

struct Function {
  const char* name;
  Real (*exact)(Real x, Real y);
  bool is_gaussian = false;  // see the remark in the table
};

constexpr Function kFunctions[] = {
    {"exp", [](Real x, Real) { return std::exp(x); }},
    {"expm1", [](Real x, Real) { return std::expm1(x); }},
    {"log", [](Real x, Real) { return std::log(x); }},
    {"log1p", [](Real x, Real) { return std::log1p(x); }},
    {"pow", [](Real x, Real y) { return std::pow(x, y); }},
    {"sin", [](Real x, Real) { return std::sin(x); }},
    {"cos", [](Real x, Real) { return std::cos(x); }},
    {"tanh", [](Real x, Real) { return std::tanh(x); }},
    {"erf", [](Real x, Real) { return std::erf(x); }},
    {"erfc", [](Real x, Real) { return std::erfc(x); }},
    {"sigmoid", [](Real x, Real) { return 1 / (1 + std::exp(-x)); }},
    {"normal_pdf", [](Real x, Real) { return std::exp(-x * x / 2) / std::sqrt(2 * kPi); }, true},
    {"normal_cdf", [](Real x, Real) { return std::erfc(-x / std::sqrt(2.0L)) / 2; }, true},
    {"sqrt", [](Real x, Real) { return std::sqrt(x); }},
    {"reciprocal", [](Real x, Real) { return 1 / x; }},
    {"rsqrt", [](Real x, Real) { return 1 / std::sqrt(x); }},
    {"log2", [](Real x, Real) { return std::log2(x); }},
    {"tan", [](Real x, Real) { return std::tan(x); }},
    {"asin", [](Real x, Real) { return std::asin(x); }},
    {"acos", [](Real x, Real) { return std::acos(x); }},
    {"atan", [](Real x, Real) { return std::atan(x); }},
    {"atan2", [](Real x, Real y) { return std::atan2(x, y); }},
    {"sinh", [](Real x, Real) { return std::sinh(x); }},
    {"cosh", [](Real x, Real) { return std::cosh(x); }},
    {"log_sigmoid",
     [](Real x, Real) { return std::min(x, 0.0L) - std::log1p(std::exp(-std::abs(x))); }},
};

struct Bounds {
  double of_float;
  double of_double;
};

std::map<std::string, Bounds> documented_bounds() {
  std::map<std::string, Bounds> table;
  for (const char* path : {"core/math/transcendental.h", "core/math/elementary.h"}) {
    std::ifstream header(path);
    for (std::string line; std::getline(header, line);) {
      std::istringstream row(line);
      std::string slashes;
      std::string name;
      char bar = 0;
      Bounds bounds{};
      row >> slashes >> bar >> name >> bar >> bounds.of_float >> bar >> bounds.of_double;
      if (row && bar == '|') table[name] = bounds;
    }
  }
  return table;
}

template <typename T>
struct Arguments {
  void add(Real first, Real second = 0) {
    x.push_back(static_cast<T>(first));
    y.push_back(static_cast<T>(second));
  }

  template <typename Isa>
  std::vector<T> evaluate(Isa isa, const char* name) {
    const std::size_t count = x.size();
    while (x.size() % kMostLanes != 0) add(0);
    std::vector<T> out(x.size());
    EXPECT_TRUE(evaluate_cpu(isa, name, x.data(), y.data(), out.data(), std::ssize(x))) << name;
    x.resize(count);
    y.resize(count);
    out.resize(count);
    return out;
  }

  std::vector<T> x;
  std::vector<T> y;  // the second argument of pow and atan2
};

template <typename T>
std::vector<Real> special_values() {
  using Limits = std::numeric_limits<T>;
  std::vector<Real> values = {Limits::quiet_NaN()};
  for (const Real value : std::initializer_list<Real>{
           0, Limits::denorm_min(), 3 * Limits::denorm_min(), Limits::min(), Limits::epsilon(), 0.5,
           1 - Limits::epsilon() / 2, 1, 1 + Limits::epsilon(), 2, 2.5, 3,
           1 + 1 / Limits::epsilon(), 2 / Limits::epsilon(), Limits::max(), Limits::infinity()}) {
    values.insert(values.end(), {value, -value});
  }
  return values;
}

template <typename T>
Arguments<T> sweep() {
  using Limits = std::numeric_limits<T>;
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): the same in every run
  const auto within = [&](Real limit) { return (random() * 0x1p-63L - 1) * limit; };
  const Real overflow = std::log(Real{Limits::max()});
  const Real underflow = -std::log(Real{Limits::denorm_min()});

  Arguments<T> arguments;
  const std::vector<Real> specials = special_values<T>();
  for (const Real x : specials) {
    for (const Real y : specials) arguments.add(x, y);
  }
  // With an exponent for pow that may lead anywhere in the range of T, and is often an integer.
  const auto add_kind = [&](const auto& draw) {
    for (int i = 0; i < kSamplesOfEachKind; ++i) {
      const T x = static_cast<T>(draw(i));
      const Real y = within(underflow + 2) / std::log(std::abs(Real{x}));
      arguments.add(x, i % 2 == 0 ? y : std::round(y));
    }
  };
  add_kind([&](int) { return std::bit_cast<T>(static_cast<Bits>(random())); });
  add_kind([&](int) { return within(2); });
  add_kind([&](int) { return std::abs(within(3)); });
  add_kind([&](int) { return within(10); });
  add_kind([&](int) { return within(40); });
  add_kind([&](int) { return within(1) * std::exp2(within(44)); });
  add_kind([&](int) { return 1 + within(1) * std::exp2(within(20) - 20); });
  add_kind([&](int) { return within(underflow + 2); });
  add_kind([&](int i) { return (i % 2 == 0 ? overflow : -underflow) + within(1); });
  add_kind([&](int) { return within(Limits::min()); });
  // Where sine and cosine vanish, argument reduction cancels all but a few bits.
  add_kind([&](int i) { return i * kPi / 2; });
  add_kind([&](int) { return std::round(std::exp2(27 + within(14))) * kPi / 2; });
  // Points at every angle, for atan2.
  for (int i = 0; i < 2 * kSamplesOfEachKind; ++i) {
    const Real x = within(1);
    arguments.add(x, within(1));
  }
  return arguments;
}

// Infinite if a NaN, an infinity or the sign of a zero is wrong.
template <typename T>
Real error_in_ulp(T actual, Real exact) {
  using Limits = std::numeric_limits<T>;
  const T rounded = static_cast<T>(exact);
  if (std::isnan(rounded) && std::isnan(actual)) return 0;
  if (!std::isfinite(rounded) || !std::isfinite(actual) || exact == 0) {
    const bool same = actual == rounded && std::signbit(actual) == std::signbit(rounded);
    return same ? 0 : Limits::infinity();
  }
  const int exponent = std::max(std::ilogb(exact), Limits::min_exponent - 1);
  return std::ldexp(std::abs(actual - exact), Limits::digits - 1 - exponent);
}

template <typename T>
void expect_within(const Function& function, double bound) {
  static Arguments<T> arguments = sweep<T>();
  std::vector<Real> exact(arguments.x.size());
  std::ranges::transform(arguments.x, arguments.y, exact.begin(), function.exact);

  for_each_host_set([&](auto isa) {
    const std::vector<T> actual = arguments.evaluate(isa, function.name);
    Real worst = 0;
    std::size_t at = 0;
    for (std::size_t i = 0; i < actual.size(); ++i) {
      const Real x = arguments.x[i];
      Real error = error_in_ulp(actual[i], exact[i]);
      if (function.is_gaussian && actual[i] == 0 && exact[i] < std::numeric_limits<T>::min())
        continue;
      if (function.is_gaussian && std::abs(x) < 40) error /= 1 + x * x / 2;
      if (error > worst) {
        worst = error;
        at = i;
      }
    }
    const std::string type = sizeof(T) == 4 ? "float" : "double";
    EXPECT_LE(worst, bound) << type << " " << std::hexfloat << arguments.x[at] << ", "
                            << arguments.y[at] << " gives " << actual[at] << " for " << exact[at];
    testing::Test::RecordProperty(type + "_" + std::string(to_string(instruction_set())),
                                  std::to_string(worst));
  });
}

class Accuracy : public testing::TestWithParam<Function> {};

TEST_P(Accuracy, IsWithinTheDocumentedBound) {
  const std::map<std::string, Bounds> table = documented_bounds();
  ASSERT_EQ(table.size(), std::size(kFunctions));
  const Bounds bounds = table.at(GetParam().name);
  expect_within<float>(GetParam(), bounds.of_float);
  expect_within<double>(GetParam(), bounds.of_double);
}

// A function that branches on `any` lane must not let that change the others.
template <typename T>
void expect_independent_lanes(const char* name) {
  Arguments<T> alone;
  Arguments<T> among_specials;
  const std::vector<Real> specials = special_values<T>();
  for (int i = 0; i < 2000; ++i) {
    const Real x = (i - 500) * 0.0173L;
    const Real special = specials[i % specials.size()];
    alone.add(x, 1.7);
    alone.add(x, 1.7);
    among_specials.add(x, 1.7);
    among_specials.add(special, special);
  }
  for_each_host_set([&](auto isa) {
    const std::vector<T> expected = alone.evaluate(isa, name);
    const std::vector<T> actual = among_specials.evaluate(isa, name);
    for (std::size_t i = 0; i < actual.size(); i += 2) {
      ASSERT_EQ(error_in_ulp(actual[i], expected[i]), 0) << "at " << alone.x[i];
    }
  });
}

TEST_P(Accuracy, DoesNotDependOnOtherLanes) {
  expect_independent_lanes<float>(GetParam().name);
  expect_independent_lanes<double>(GetParam().name);
}

INSTANTIATE_TEST_SUITE_P(Vocabulary, Accuracy, testing::ValuesIn(kFunctions),
                         [](const auto& test) { return test.param.name; });

// Gradients such as 1 - tanh(x)^2 would change sign.
TEST(Range, SaturatingFunctionsNeverExceedOne) {
  Arguments<float> arguments;
  const auto end = std::bit_cast<std::uint32_t>(9.0F);
  for (auto bits = std::bit_cast<std::uint32_t>(3.5F); bits < end; ++bits) {
    arguments.add(std::bit_cast<float>(bits));
  }
  for_each_host_set([&](auto isa) {
    for (const char* name : {"tanh", "erf"}) {
      EXPECT_EQ(std::ranges::max(arguments.evaluate(isa, name)), 1) << name;
    }
  });
}

template <typename T>
void expect_exact(const char* name, Arguments<T> arguments, const std::vector<T>& expected) {
  for_each_host_set([&](auto isa) { EXPECT_EQ(arguments.evaluate(isa, name), expected) << name; });
}

template <typename T>
void expect_exact_values() {
  for (const char* name : {"exp", "cos", "cosh", "erfc"}) expect_exact<T>(name, {{0}, {0}}, {1});
  for (const char* name : {"sigmoid", "normal_cdf"}) expect_exact<T>(name, {{0}, {0}}, {0.5});

  using Limits = std::numeric_limits<T>;
  Arguments<T> powers_of_two;
  std::vector<T> exponents;
  for (int n = Limits::min_exponent - Limits::digits; n < Limits::max_exponent; ++n) {
    powers_of_two.add(std::ldexp(1.0L, n));
    exponents.push_back(static_cast<T>(n));
  }
  expect_exact("log2", powers_of_two, exponents);

  Arguments<T> arguments;
  std::vector<T> powers;
  const std::int64_t limit = std::int64_t{1} << Limits::digits;
  for (int base = 2; base < 4000; ++base) {
    arguments.add(base * base, 0.5);
    powers.push_back(static_cast<T>(base));
    std::int64_t power = 1;
    for (int exponent = 1; std::abs(power) <= limit / base; ++exponent) {
      power *= -base;
      arguments.add(-base, exponent);
      powers.push_back(static_cast<T>(power));
    }
  }
  expect_exact("pow", arguments, powers);
}

TEST(Range, ResultsThatUsersExpectExactAre) {
  expect_exact_values<float>();
  expect_exact_values<double>();
}

}  // namespace
}  // namespace tessera::internal
