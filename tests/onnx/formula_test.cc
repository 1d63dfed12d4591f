#include "tessera/jit/onnx/internal/formula.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "gmock/gmock.h"

namespace tessera::internal::onnx {
namespace {

using Kind = Formula::Kind;
using ::testing::ElementsAre;

// The last size confirms.
std::optional<Formula> explain(const Ints& sizes, const std::function<Scalar(std::int64_t)>& f) {
  std::vector<Scalar> numbers;
  for (const std::int64_t size : sizes) numbers.push_back(f(size));
  return find_formula({sizes}, numbers, sizes.size() - 1);
}

Ints many_sizes() {
  Ints sizes = {63, 64, 65, 95, 96, 97};
  for (std::int64_t size = 10; size < 46; ++size) sizes.push_back(size);
  return sizes;
}

TEST(Formula, PrefersAPlainSizeAndTheLikeliestOne) {
  const Formula f =
      find_formula({{2, 3, 5, 9}, {4, 6, 10, 18}, {4, 6, 10, 18}}, {4, 6, 10, 18}, 3).value();
  EXPECT_THAT(f.factors, ElementsAre(1));
  EXPECT_EQ(std::tuple(f.kind, f.a, f.b), std::tuple(Kind::kAffine, 1, 0));
}

TEST(Formula, TellsProductsFromSums) {
  const std::vector<Ints> sizes = {{2, 3, 2, 4, 7}, {2, 2, 5, 3, 6}};
  const Formula product = find_formula(sizes, {13, 19, 31, 37, 127}, 4).value();
  EXPECT_THAT(product.factors, ElementsAre(0, 1));
  EXPECT_EQ(std::tuple(product.a, product.b), std::tuple(3, 1));
  const Formula difference = find_formula(sizes, {0, 1, -3, 1, 1}, 4).value();
  EXPECT_THAT(difference.factors, ElementsAre(0));
  EXPECT_EQ(std::tuple(difference.sign, difference.added), std::tuple(-1, 1));
}

TEST(Formula, FindsEveryWayOfRoundingAQuotient) {
  for (const std::int64_t q : {2, 3, 7, 8, 16}) {
    for (std::int64_t b = 0; b < q; ++b) {
      const Formula f = explain(many_sizes(), [&](std::int64_t n) { return (n + b) / q; }).value();
      EXPECT_EQ(std::tuple(f.kind, f.a, f.b, f.q, f.k, f.c),
                std::tuple(Kind::kQuotient, 1, b, q, 1, 0));
    }
  }
  const Formula share = explain(many_sizes(), [](std::int64_t n) { return n * 7 / 10; }).value();
  EXPECT_EQ(std::tuple(share.a, share.b, share.q), std::tuple(7, 0, 10));
}

TEST(Formula, FindsLimitsAndRemainders) {
  const Formula limit = explain(many_sizes(), [](std::int64_t n) {
                          return std::min<std::int64_t>(n - 1, 20);
                        }).value();
  EXPECT_EQ(std::tuple(limit.kind, limit.b, limit.c), std::tuple(Kind::kAtMost, -1, 20));
  const Formula rest =
      explain(many_sizes(), [](std::int64_t n) { return (7 - n % 7) % 7; }).value();
  EXPECT_EQ(std::tuple(rest.kind, rest.a, rest.b, rest.q), std::tuple(Kind::kRemainder, -1, 0, 7));
}

TEST(Formula, SeesThroughFloat32) {
  const Formula f =
      explain({4, 5, 41, 16}, [](std::int64_t n) { return 2 / static_cast<float>(n - 1); }).value();
  EXPECT_EQ(std::tuple(f.kind, f.power), std::tuple(Kind::kReal, -1));
  EXPECT_NEAR(f.slope, 0.5, 1e-7);
  EXPECT_EQ(f.intercept, -f.slope);
}

TEST(Formula, MustHoldAtASizeThatItWasNotFittedTo) {
  EXPECT_TRUE(explain({4, 5, 6, 9}, [](std::int64_t n) { return 2 * n; }));
  EXPECT_FALSE(explain({4, 5, 6, 9}, [](std::int64_t n) { return n < 9 ? 2 * n : n; }));
}

TEST(Formula, IsNoGuess) {
  EXPECT_FALSE(explain(many_sizes(), [](std::int64_t n) { return n > 40 ? 2 : 1; }));
  EXPECT_FALSE(explain(many_sizes(), [](std::int64_t n) { return std::log(n); }));
  EXPECT_FALSE(explain(many_sizes(), [](std::int64_t n) { return std::int64_t{1} << (n % 62); }));
  // n / 20 and n / 21 agree at these sizes.
  EXPECT_FALSE(explain({5, 25, 45, 46, 26}, [](std::int64_t n) { return n / 20; }));
}

TEST(Formula, DoesNotOverflowAtHugeSizes) {
  constexpr std::int64_t kHuge = std::int64_t{1} << 40;
  EXPECT_EQ(explain({kHuge, kHuge + 1, kHuge + 2, kHuge + 7}, [](std::int64_t n) { return 3 * n; })
                .value()
                .a,
            3);
  // These two would fit modulo 2^64.
  EXPECT_FALSE(find_formula({{kHuge, kHuge + 1, kHuge + 3, kHuge + 7}},
                            {0, kHuge, 3 * kHuge, 7 * kHuge}, 3));
  EXPECT_FALSE(find_formula({{1, 2, 3, kHuge}}, {kHuge, 2 * kHuge, 3 * kHuge, 0}, 3));
  EXPECT_FALSE(
      find_formula({{2, 3, 5, 9}, {INT64_MAX, 0, INT64_MAX, 1}}, {1000, -70000, 333, 5}, 3));
}

}  // namespace
}  // namespace tessera::internal::onnx
