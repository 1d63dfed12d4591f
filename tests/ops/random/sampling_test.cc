// randperm and multinomial against plain versions of their definitions in docs/tensors.md, and
// against the distributions that those should have.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <numeric>
#include <random>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/ops/multinomial.h"
#include "tessera/ops/rand.h"
#include "tessera/ops/rand_like.h"
#include "tessera/ops/randn.h"
#include "tessera/ops/randn_like.h"
#include "tessera/ops/randperm.h"
#include "tessera/tests/harness/assertions.h"
#include "tessera/tests/ops/random/reference_stream.h"

namespace tessera::harness {
namespace {

Floats fractions(std::int64_t count, const Generator& generator, DType dtype = DType::kFloat64) {
  return rand(count, {.generator = generator, .dtype = dtype}).to_vector<double>();
}

Ints plain_randperm(std::int64_t n, std::int64_t group_count, const Generator& generator) {
  const Floats u = fractions(n, generator);
  const Floats v = group_count > 1 ? fractions(n, generator, DType::kFloat32) : Floats(n);
  std::vector<Ints> groups(group_count);
  for (std::int64_t i = 0; i < n; ++i) groups[static_cast<int>(v[i] * group_count)].push_back(i);
  Ints result;
  for (Ints& group : groups) {
    for (std::size_t i = 0; i < group.size(); ++i) {
      std::swap(group[i], group[static_cast<std::size_t>(u[result.size() + i] * (i + 1))]);
    }
    result.insert(result.end(), group.begin(), group.end());
  }
  return result;
}

Ints plain_multinomial(const Array& weights, std::int64_t samples, bool replacement) {
  const std::int64_t categories = weights.size(1);
  const bool by_sums = replacement || samples == 1;
  const Floats u = fractions(weights.size(0) * (by_sums ? samples : categories), at_start());
  Ints result;
  for (std::int64_t row = 0; row < weights.size(0); ++row) {
    std::vector<Real> w(weights.begin() + row * categories,
                        weights.begin() + (row + 1) * categories);
    if (by_sums) {
      std::partial_sum(w.begin(), w.end(), w.begin());
      for (std::int64_t i = 0; i < samples; ++i) {
        result.push_back(std::ranges::upper_bound(w, u[result.size()] * w.back()) - w.begin());
      }
      continue;
    }
    for (std::int64_t i = 0; i < categories; ++i) w[i] /= -std::log1p(-u[row * categories + i]);
    Ints order(categories);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, [&](std::int64_t a, std::int64_t b) { return w[a] > w[b]; });
    result.insert(result.end(), order.begin(), order.begin() + samples);
  }
  return result;
}

TEST(Like, DrawsThePlainNumbersInTheLayoutOfItsInput) {
  const Tensor x = with_layout(uniform({2, 3, 4, 5}).make(), Layout::kChannelsLast);
  const Tensor drawn = rand_like(x, {.generator = at_start()});
  EXPECT_EQ(drawn.strides(), x.strides());
  EXPECT_TRUE(is_identical(drawn, rand(x.sizes(), {.generator = at_start()})));
  EXPECT_TRUE(is_identical(randn_like(x, {.generator = at_start()}),
                           randn(x.sizes(), {.generator = at_start()})));
}

TEST(Randperm, FollowsItsDefinition) {
  for (const Ints& c : {Ints{5, 1}, Ints{65535, 1}, Ints{65536, 2}, Ints{300'001, 8}}) {
    const Generator plain = at_start();
    const Ints expected = plain_randperm(c[0], c[1], plain);
    for_each_instruction_set([&] {
      const Generator generator = at_start();
      EXPECT_TRUE(randperm(c[0], {.generator = generator}).to_vector<std::int64_t>() == expected);
      EXPECT_EQ(generator.state(), plain.state());
    });
  }
}

TEST(Randperm, MakesEveryOrderEquallyLikely) {
  manual_seed(0);
  std::map<Ints, double> counts;
  for (int i = 0; i < 24'000; ++i) ++counts[randperm(4).to_vector<std::int64_t>()];
  EXPECT_EQ(counts.size(), 24U);
  for (const auto& [order, count] : counts) EXPECT_NEAR(count, 1000, 5 * std::sqrt(1000));
}

TEST(Multinomial, FollowsItsDefinitionInRandomShapesAndLayouts) {
  std::mt19937 random(2);  // NOLINT(bugprone-random-generator-seed): a test repeats
  const auto pick = [&](std::int64_t count) { return static_cast<std::int64_t>(random() % count); };
  for (int trial = 0; trial < 48; ++trial) {
    const std::int64_t categories = 1 + pick(std::int64_t{8} << (trial % 4 * 3));
    const std::int64_t rows = 1 + pick(10'000 / categories);
    const bool replacement = trial % 3 == 0;
    const std::int64_t samples = 1 + pick(trial % 5 < 2 ? categories / 32 + 1 : categories);
    const Input weights = computed({rows, categories}, [&](IntList at) {
      return at[1] != categories / 2 && pick(4) == 0 ? 0 : 1 + pick(200);
    });
    const Tensor x =
        with_layout(weights.make(kFloating.to_vector().at(pick(4))), kStridedLayouts.at(pick(6)));
    const Ints expected = plain_multinomial(Array(x), samples, replacement);
    for_each_instruction_set([&] {
      const Tensor drawn =
          multinomial(x, samples, {.replacement = replacement, .generator = at_start()});
      EXPECT_TRUE(drawn.to_vector<std::int64_t>() == expected) << trial;
    });
  }
}

TEST(Multinomial, DrawsPairsWithTheRightProbabilitiesAtAnyScale) {
  constexpr std::int64_t kRows = 30'000;
  const Floats p = {0.1, 0, 0.3, 0.6};
  manual_seed(0);
  for (const Real scale : {1.0L, 2.9e308L, 1e-320L}) {
    const Input weights = computed({kRows, 4}, [&](IntList at) { return p[at[1]] * scale; });
    for (const bool replacement : {false, true}) {
      const Array drawn(multinomial(weights.make(DType::kFloat64), 2, replacement));
      Array counts({4, 4}, DType::kInt64);
      for (std::int64_t row = 0; row < kRows; ++row) ++counts(drawn(row, 0), drawn(row, 1));
      for_each_index({4, 4}, [&](IntList at) {
        const double second = at[0] == at[1] ? 0 : p[at[1]] / (1 - p[at[0]]);
        const double expected = kRows * p[at[0]] * (replacement ? p[at[1]] : second);
        EXPECT_NEAR(static_cast<double>(counts.at(at)), expected, 5 * std::sqrt(expected));
      });
    }
  }
}

TEST(Multinomial, TakesWeightsOfZeroLast) {
  const Tensor weights = tensor({0.0, 1e-320, 0.0, 1e300}, {.dtype = DType::kFloat64});
  EXPECT_TRUE(has_elements(multinomial(weights, 4), {3, 1, 0, 2}));
}

}  // namespace
}  // namespace tessera::harness
