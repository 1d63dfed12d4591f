// bernoulli and dropout against a plain version of the coins in docs/tensors.md.

#include <cmath>
#include <cstdint>
#include <random>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/core/internal/isa.h"
#include "tessera/core/memory.h"
#include "tessera/ops/bernoulli.h"
#include "tessera/ops/bernoulli_.h"
#include "tessera/ops/clone.h"
#include "tessera/ops/dropout.h"
#include "tessera/ops/dropout2d.h"
#include "tessera/ops/dropout3d.h"
#include "tessera/ops/random/coins_cpu.h"
#include "tessera/ops/zeros.h"
#include "tessera/tests/harness/assertions.h"
#include "tessera/tests/ops/random/reference_stream.h"

namespace tessera::harness {
namespace {

// Coin i, as a fraction of 2^32.
double coin(std::int64_t i) {
  const std::uint64_t position = kStart.offset + i / 8;
  const auto half = [&](std::uint32_t stream) {
    const Block block = philox({static_cast<std::uint32_t>(position),
                                static_cast<std::uint32_t>(position >> 32), stream, 0},
                               kStart.seed);
    return (block.at(i % 8 / 2) >> (i % 2 * 16)) & 0xffff;
  };
  return std::ldexp(half(0) << 16 | half(1), -32);
}

void restart() { default_generator().set_state(kStart); }

// Each run of `span` elements shares a coin.
Array plain_dropout(const Tensor& input, double p, std::int64_t span = 1) {
  Array result(input);
  for (std::int64_t i = 0; i < result.numel(); ++i) {
    result[i] = coin(i / span) < p ? 0 : result[i] / (1 - p);
  }
  return result;
}

TEST(Coins, BernoulliComparesAllTheirBits) {
  // The high half leaves coin 77 open for the last two.
  for (const double p : {0.0, 0.3, 1.0, coin(77), coin(77) + 0x1p-40}) {
    const Array expected =
        generate(kCount, DType::kInt16, [&](IntList at) { return coin(at[0]) < p ? 1 : 0; });
    for_each_instruction_set([&] {
      const Tensor x = zeros(kCount, {.dtype = DType::kInt16});
      EXPECT_TRUE(is_close(bernoulli_(x, {.p = p, .generator = at_start()}), expected, kExact));
    });
  }
}

TEST(Coins, EachMayHaveItsOwnProbability) {
  for (const DType dtype : kFloating.to_vector()) {
    const Tensor p = computed(kCount, [](IntList at) {
                       return at[0] % 3 == 0 ? at[0] % 2 : coin(at[0]) + at[0] % 2 * 0x1p-33;
                     }).make(dtype);
    const Array rounded(p);
    const Array expected =
        generate(kCount, dtype, [&](IntList at) { return coin(at[0]) < rounded[at[0]] ? 1 : 0; });
    for_each_instruction_set([&] {
      EXPECT_TRUE(is_close(bernoulli(p, {.generator = at_start()}), expected, kExact));
      const Tensor own = clone(p);
      EXPECT_TRUE(is_close(bernoulli_(own, own, {.generator = at_start()}), expected, kExact));
    });
  }
}

TEST(Dropout, FollowsTheCoinsInRandomShapesAndLayouts) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a test repeats
  const auto pick = [&](std::int64_t count) { return static_cast<std::int64_t>(random() % count); };
  for (int trial = 0; trial < 40; ++trial) {
    const Ints sizes = {1 + pick(4), 1 + pick(9), 1 + pick(30), 1 + pick(70)};
    const DType dtype = kFloating.to_vector().at(pick(4));
    const Layout layout = trial % 2 == 0 ? Layout::kContiguous : kStridedLayouts.at(pick(6));
    const Tensor x = with_layout(uniform(sizes).make(dtype, trial), layout).requires_grad_();
    const Tensor incoming = with_layout(uniform(sizes).make(dtype), kStridedLayouts.at(pick(6)));
    const double p = coin(pick(x.numel())) + trial % 3 * 0x1p-33;
    const Array expected = plain_dropout(x, p);
    const Array gradient = plain_dropout(incoming, p);
    for_each_instruction_set([&] {
      restart();
      const Tensor y = dropout(x, p);
      EXPECT_EQ(default_generator().state().offset, kStart.offset + (x.numel() + 7) / 8);
      EXPECT_TRUE(is_close(y, expected)) << trial;
      x.clear_grad();
      y.backward(incoming);
      EXPECT_TRUE(is_close(x.grad(), gradient)) << trial;
      restart();
      EXPECT_TRUE(is_identical(dropout_(with_layout(x, layout), p), y)) << trial;
    });
  }
}

TEST(Dropout, ItsKernelStartsAtAnyCoin) {
  const Tensor x = uniform(2500).make();
  restart();
  const Tensor expected = dropout(x, 0.4);
  for_each_instruction_set([&] {
    for (const std::int64_t cut : {1, 7, 13, 1029, 2499}) {
      const Tensor y = clone(x);
      float* const data = y.data<float>();
      internal::with_isa([&](auto isa) {
        internal::dropout_cpu(isa, kStart, 0.4, cut, data + cut, data + cut, y.numel() - cut);
        internal::dropout_cpu(isa, kStart, 0.4, 0, data, data, cut);
      });
      EXPECT_TRUE(is_identical(y, expected)) << cut;
    }
  });
}

TEST(Dropout, DropsWholeChannels) {
  for (const Layout layout : {Layout::kContiguous, Layout::kChannelsLast}) {
    const Tensor images = with_layout(uniform({3, 11, 4, 5}).make(), layout);
    const Tensor volumes = with_layout(uniform({3, 11, 2, 2, 3}).make(), layout);
    restart();
    const Tensor dropped = dropout2d(images, 0.3);
    EXPECT_TRUE(is_close(dropped, plain_dropout(images, 0.3, 20)));
    EXPECT_EQ(dropped.strides(), images.strides());
    restart();
    EXPECT_TRUE(is_close(dropout3d(volumes, 0.3), plain_dropout(volumes, 0.3, 12)));
    restart();
    EXPECT_TRUE(is_close(dropout3d(images, 0.3), plain_dropout(images, 0.3, 220)));
  }
  EXPECT_EQ(warnings_of([] { dropout2d(zeros({2, 3, 4})); }).size(), 1U);
  EXPECT_EQ(warnings_of([] { dropout3d(zeros({2, 3, 4})); }).size(), 1U);
}

TEST(Dropout, ADroppedElementIsZeroEvenIfItWasNotFinite) {
  const Tensor values =
      computed({4, 8, 2, 2}, [](IntList at) { return at[3] == 0 ? kInf : kNaN; }).make();
  for (const std::int64_t span : {1, 4}) {
    for (const double p : {0.5, 1.0}) {
      const Tensor x = clone(values).requires_grad_();
      restart();
      const Tensor y = span == 1 ? dropout(x, p) : dropout2d(x, p);
      y.backward(values);
      EXPECT_TRUE(is_close(y, plain_dropout(values, p, span)));
      EXPECT_TRUE(is_identical(x.grad(), y));
    }
  }
}

TEST(Dropout, ReturnsItsInputAndDrawsNothingWhenIdle) {
  const Tensor x = indices({2, 2, 2, 2}, 5).make();
  restart();
  const Tensor before = clone(x);
  for (const bool training : {false, true}) {
    const double p = training ? 0 : 0.5;
    for (const Tensor& result :
         {dropout(x, p, training), dropout2d(x, p, training), dropout3d(x, p, training),
          dropout_(x, p, training), dropout2d_(x, p, training), dropout3d_(x, p, training)}) {
      EXPECT_TRUE(result.is_same(x));
    }
  }
  EXPECT_TRUE(is_identical(x, before));
  EXPECT_TRUE(throws([&] { dropout(x); }, "dropout: input must be floating-point, got int64"));
  EXPECT_EQ(default_generator().state(), kStart);
}

TEST(Dropout, KeepsNoMaskForBackward) {
  const Tensor x = zeros(1 << 16, {.requires_grad = true});
  const std::int64_t before = memory_stats().allocated_bytes;
  const Tensor y = dropout(x);
  EXPECT_LT(memory_stats().allocated_bytes - before, 5 * x.numel());
}

}  // namespace
}  // namespace tessera::harness
