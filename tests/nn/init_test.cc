// The distributions are held to PyTorch's in parity/test_training.py.

#include "tessera/nn/init.h"

#include "gtest/gtest.h"

#include "tessera/ops/eye.h"
#include "tessera/ops/mm.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/t.h"
#include "tessera/ops/zeros.h"
#include "tessera/tests/harness/assertions.h"

namespace tessera::harness {
namespace {

TEST(Init, OrthogonalIsOrthogonal) {
  for (const auto& [rows, columns] : {std::pair(1, 1), {7, 50}, {50, 7}, {201, 201}}) {
    const Tensor weight = zeros({rows, columns}, {.dtype = DType::kFloat64, .requires_grad = true});
    nn::init::orthogonal_(weight, {.gain = 2, .generator = Generator(3)});
    const Tensor gram = rows <= columns ? mm(weight, t(weight)) : mm(t(weight), weight);
    EXPECT_TRUE(is_close(gram, eye(gram.size(0), weight.options()) * 4, {.absolute = 8}));
  }
}

TEST(Init, FillsALeafWithoutRecording) {
  const Tensor weight = zeros({2, 3}).requires_grad_();
  EXPECT_TRUE(has_elements(nn::init::constant_(weight, 7), {{7, 7, 7}, {7, 7, 7}}));
  EXPECT_TRUE(has_elements(nn::init::eye_(weight), {{1, 0, 0}, {0, 1, 0}}));
  EXPECT_TRUE(has_elements(nn::init::ones_(weight), {{1, 1, 1}, {1, 1, 1}}));
  EXPECT_TRUE(has_elements(nn::init::zeros_(weight), {{0, 0, 0}, {0, 0, 0}}));
  EXPECT_TRUE(weight.is_leaf());
}

TEST(Init, TakesEmptyWeightsAndRefusesVectors) {
  EXPECT_EQ(nn::init::kaiming_normal_(zeros({0, 3})).numel(), 0);
  EXPECT_EQ(nn::init::orthogonal_(zeros({3, 0})).numel(), 0);
  EXPECT_TRUE(
      throws([] { nn::init::xavier_uniform_(zeros({3})); }, "xavier_uniform_: tensor must"));
  EXPECT_TRUE(throws([] { nn::init::eye_(zeros({3})); }, "eye_: tensor must be a matrix"));
}

}  // namespace
}  // namespace tessera::harness
