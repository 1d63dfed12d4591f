#include <random>
#include <vector>

#include "tessera/ops/as_strided.h"
#include "tessera/ops/copy_.h"
#include "tessera/ops/exp.h"
#include "tessera/ops/expand.h"
#include "tessera/ops/fill_.h"
#include "tessera/ops/gt.h"
#include "tessera/ops/select.h"
#include "tessera/ops/sin.h"
#include "tessera/ops/slice.h"
#include "tessera/ops/t.h"
#include "tessera/ops/tanh.h"
#include "tessera/ops/unbind.h"
#include "tessera/ops/view.h"
#include "tessera/ops/zero_.h"
#include "tessera/ops/zeros.h"
#include "tessera/tests/autograd/fixtures.h"

namespace tessera {
namespace {

Tensor square_leaf() { return leaf({{0.1, -0.2, 0.3}, {0.4, 0.5, -0.6}, {-0.7, 0.8, 0.9}}); }

TEST(InPlace, RefusesALeafAndItsViewsWithoutWriting) {
  const Tensor x = leaf({1, 2});
  EXPECT_TRUE(throws([&] { x += 1; }, "add_: input is a leaf that requires a gradient"));
  EXPECT_TRUE(throws([&] { zero_(select(x, 0, 0)); }, "zero_: input is a view of a leaf"));
  EXPECT_TRUE(
      throws([&] { add_out(constant({0, 0}), x, 1); }, "add_out: an argument requires a gradient"));
  EXPECT_TRUE(has_elements(x, {1, 2}));
}

TEST(InPlace, RefusesAViewTakenWithGradientsOff) {
  const Tensor y = leaf({1, 2}) * 2;
  Tensor first;
  {
    const NoGradGuard no_grad;
    first = select(y, 0, 0);
  }
  EXPECT_TRUE(throws([&] { first *= 2; }, "taken with gradients off"));
  EXPECT_TRUE(has_elements(y, {2, 4}));
}

TEST(InPlace, AFailedWriteLeavesTheHistoryAlone) {
  const Tensor x = leaf({0, 0});
  const Tensor y = exp(x);
  EXPECT_TRUE(throws([&] { y *= constant({1, 2, 3}); }, "must broadcast"));
  sum(y).backward();
  EXPECT_TRUE(has_elements(x.grad(), {1, 1}));
}

TEST(InPlace, KeepsWhatItOverwrites) {
  expect_two_derivatives(
      [](TensorList in) {
        const Tensor y = clone(in[0]);
        y *= y;
        y *= select(y, 0, 1);
        return sin_(y);
      },
      square_leaf());
}

TEST(InPlace, AWriteWithoutAGradientCutsTheOldOneOff) {
  const Tensor x = leaf({1, 2});
  const Tensor y = x * 3;
  gt_(select(y, 0, 0), 0);
  sum(y).backward();
  EXPECT_TRUE(has_elements(x.grad(), {0, 3}));
}

TEST(InPlace, AWriteGivesAPlainTensorAndItsOlderViewsAHistory) {
  const Tensor x = leaf({1, 2});
  const Tensor buffer = zeros({2, 2}, x.options());
  const Tensor column = select(buffer, 1, 1);
  copy_(select(buffer, 0, 1), x * x);
  EXPECT_EQ(buffer.grad_fn_name(), "CopySlices");
  EXPECT_EQ(column.grad_fn_name(), "AsStridedBackward0");
  sum(column).backward();
  EXPECT_TRUE(has_elements(x.grad(), {0, 4}));
}

TEST(InPlace, AViewThatIsMadeALeafStaysOne) {
  const Tensor x = view(constant({1, 2, 3, 4}), {2, 2}).requires_grad_();
  const Tensor row = select(x, 0, 1);
  {
    const NoGradGuard no_grad;
    x *= 2;
  }
  sum(row * row).backward();
  EXPECT_TRUE(has_elements(x.grad(), {{0, 0}, {12, 16}}));
}

TEST(InPlace, AViewThatSavesItsResultDifferentiatesTwice) {
  expect_two_derivatives(
      [](TensorList in) {
        Tensor y = clone(t(in[0]));
        tanh_(slice(y, 1, 1));
        return y;
      },
      square_leaf());
}

TEST(InPlace, OverlappingViewsFollowTheirBase) {
  expect_two_derivatives(
      [](TensorList in) {
        const Tensor y = clone(in[0]);
        const Tensor repeated = expand(select(y, 0, 1), {2, 3});
        const Tensor windows = as_strided(y, {3, 4}, {2, 1});
        y *= in[0];
        return std::vector<Tensor>{repeated, windows};
      },
      square_leaf());
}

TEST(InPlace, PiecesOfOneTensorCanBeWritten) {
  expect_two_derivatives(
      [](TensorList in) {
        Tensor y = clone(in[0]);
        const std::vector<Tensor> rows = unbind(y);
        rows[0] *= rows[2];
        fill_(rows[1], sum(clone(rows[0]) * clone(rows[1])));
        return y;
      },
      square_leaf());
}

// Finite differences know nothing of views, so they judge any program of them.
TEST(InPlace, DrawnProgramsOfViewsAndWritesMatchFiniteDifferences) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    const auto program = [seed](TensorList in) {
      std::mt19937 random(seed);
      const auto below = [&](int bound) { return static_cast<int>(random() % bound); };
      const std::vector<Tensor> bases = {clone(in[0]), t(in[0] * 0.5),
                                         zeros({3, 3}, in[0].options())};
      std::vector<Tensor> vectors;
      const auto draw = [&] {
        if (!vectors.empty() && below(2) == 0)
          return vectors[below(static_cast<int>(vectors.size()))];
        const Tensor& base = bases[below(3)];
        const int dim = below(2);
        return vectors.emplace_back(select(base, dim, below(3)));
      };
      for (int step = 0; step < 6; ++step) {
        const Tensor target = draw();
        const Tensor source = draw();
        const int kind = below(5);
        if (kind == 0) target += source;
        if (kind == 1) target *= clone(source);
        if (kind == 2) copy_(slice(target, 0, 1), slice(source, 0, 0, 2));
        if (kind == 3) sin_(target);
        if (kind == 4) bases[below(3)] += source;
      }
      vectors.insert(vectors.end(), bases.begin(), bases.end());
      return vectors;
    };
    expect_two_derivatives(program, square_leaf());
  }
}

}  // namespace
}  // namespace tessera
