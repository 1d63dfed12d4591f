// The recurrent modules and workloads, against each other. tests/nn/parity holds them to PyTorch.

#include <cstdint>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/benchmarks/models/bn_lstm.h"
#include "tessera/benchmarks/models/lstm_variants.h"
#include "tessera/benchmarks/models/plain_cell.h"
#include "tessera/nn/lstm.h"
#include "tessera/nn/lstm_cell.h"
#include "tessera/nn/qrnn.h"
#include "tessera/ops/arange.h"
#include "tessera/ops/clone.h"
#include "tessera/ops/equal.h"
#include "tessera/ops/mean.h"
#include "tessera/ops/randn.h"
#include "tessera/ops/select.h"
#include "tessera/ops/sum.h"
#include "tessera/ops/zeros.h"
#include "tessera/tests/harness/assertions.h"

namespace tessera {
namespace {

using harness::is_identical;
using harness::throws;

Tensor draw(IntList shape) { return randn(shape, {.dtype = DType::kFloat64}); }

::testing::AssertionResult agree(const Tensor& actual, const Tensor& expected) {
  return harness::is_close(actual, expected, {.relative = 1e3, .absolute = 1e3});
}

TEST(LSTM, IsItsCellStepByStep) {
  nn::LSTM layer(3, 5);
  nn::LSTMCell cell(3, 5);
  layer.to(DType::kFloat64);
  cell.to(DType::kFloat64);
  layer.load_state_dict(cell.state_dict(),
                        {.rename = [](const std::string& key) { return key + "_l0"; }});
  for (const Tensor& x : {draw({2, 4, 3}), draw({2, 3})}) {
    const LstmCellResult first = cell.forward(select(x, 0, 0));
    const LstmCellResult second = cell.forward(select(x, 0, 1), {first.h, first.c});
    const auto [output, h_n, c_n] = layer.forward(x);
    EXPECT_TRUE(agree(select(output, 0, 0), first.h));
    EXPECT_TRUE(agree(select(h_n, 0, 0), second.h));
    EXPECT_TRUE(agree(select(c_n, 0, 0), second.c));
  }
}

TEST(LSTM, ExplainsBadArguments) {
  EXPECT_TRUE(throws([] { nn::LSTM(3, 0); }, "LSTM: hidden_size must be positive, got 0"));
  EXPECT_TRUE(throws([] { nn::LSTM(3, 4, {.num_layers = 0}); }, "num_layers must be positive"));
  EXPECT_TRUE(throws([] { nn::LSTM(3, 4, {.dropout = 2}); }, "dropout must be in [0, 1], got 2"));
  EXPECT_TRUE(throws([] { nn::LSTM(3, 4, {.proj_size = 4}); }, "proj_size must be in [0, 4)"));
  EXPECT_TRUE(throws([] { nn::LSTMCell(3, INT64_MAX); }, "LSTMCell: "));
  EXPECT_EQ(harness::warnings_of([] { nn::LSTM(3, 4, {.dropout = 0.5}); }).size(), 1);

  const nn::LSTM layer(3, 4);
  const Tensor x = zeros({5, 2, 3});
  const Tensor h = zeros({1, 4});
  EXPECT_TRUE(
      throws([&] { layer.forward(zeros({3})); }, "LSTM: input must have 3 dimensions, or 2"));
  EXPECT_TRUE(throws([&] { layer.forward(zeros({5, 2, 7})); }, "input must have 3 features"));
  EXPECT_TRUE(throws([&] { layer.forward(draw({5, 2, 3})); }, "the dtype of the weights"));
  EXPECT_TRUE(throws([&] { layer.forward(x, h); }, "hx must hold 2 tensors"));
  EXPECT_TRUE(throws([&] { layer.forward(x, {h, h}); }, "hx[0] must have shape [1, 2, 4]"));
  EXPECT_TRUE(throws([&] { layer.forward_packed(zeros({5, 3}), arange(3)); },
                     "batch_sizes must start in [1, 5]"));
}

TEST(QRNN, BothFormsAgree) {
  nn::QRNN kernel(3, 5, {.num_layers = 2, .window = 2});
  nn::QRNN loop(3, 5, {.num_layers = 2, .window = 2, .form = nn::QRNNForm::kLoop});
  kernel.to(DType::kFloat64);
  loop.to(DType::kFloat64);
  loop.load_state_dict(kernel.state_dict());
  const Tensor x = draw({6, 2, 3});
  const Tensor c0 = draw({2, 2, 5});
  const nn::QRNNResult actual = kernel.forward(x, c0);
  const nn::QRNNResult expected = loop.forward(x, c0);
  EXPECT_TRUE(agree(actual.output, expected.output));
  EXPECT_TRUE(agree(actual.c_n, expected.c_n));
  sum(actual.output).backward();
  sum(expected.output).backward();
  EXPECT_TRUE(agree(kernel.layers[0].weight.grad(), loop.layers[0].weight.grad()));
}

TEST(QRNN, FullZoneoutKeepsTheState) {
  nn::QRNN network(3, 5, {.zoneout = 1});
  const Tensor c0 = randn({1, 2, 5});
  for (const bool training : {true, false}) {
    network.train(training);
    EXPECT_TRUE(is_identical(network.forward(randn({4, 2, 3}), c0).c_n, c0));
  }
}

TEST(QRNN, ExplainsBadArguments) {
  EXPECT_TRUE(throws([] { nn::QRNN(3, 4, {.window = 3}); }, "QRNN: window must be 1 or 2, got 3"));
  EXPECT_TRUE(throws([] { nn::QRNN(3, 4, {.zoneout = -1}); }, "zoneout must be in [0, 1]"));
  const nn::QRNN network(3, 4, {.batch_first = true});
  EXPECT_TRUE(throws([&] { network.forward(zeros({2, 0, 3})); }, "at least one step"));
  EXPECT_TRUE(throws([&] { network.forward(zeros({2, 5, 3}), zeros({1, 1, 4})); },
                     "QRNN: c0 must have shape [1, 2, 4]"));
}

TEST(PlainCell, BothFormsAgree) {
  models::PlainCell fused(3, 5, {.fused = true});
  models::PlainCell unfused(3, 5);
  fused.to(DType::kFloat64);
  unfused.to(DType::kFloat64);
  unfused.load_state_dict(fused.state_dict());
  const Tensor x = draw({2, 3});
  const models::State first = {draw({2, 5}), draw({2, 5})};
  EXPECT_TRUE(agree(fused.forward(x, first, 4).h, unfused.forward(x, first, 4).h));
}

TEST(VariantLSTM, ANewMaskLeavesEarlierGraphsIntact) {
  models::VariantLSTM cell(2, 400, {.variant = models::Variant::kGal, .dropout = 0.25});
  cell.to(DType::kFloat64);
  const Tensor before = clone(cell.mask);
  const Tensor loss = sum(cell.step(draw({1, 2}), {draw({1, 400}), draw({1, 400})}).h);
  cell.sample_mask();
  EXPECT_FALSE(equal(cell.mask, before));
  EXPECT_EQ(cell.mask.dtype(), DType::kFloat64);
  EXPECT_NEAR(mean(cell.mask).item<double>(), 0.75, 0.15);
  EXPECT_NO_THROW(loss.backward());
}

TEST(BNLSTM, AFinishedRowKeepsItsState) {
  const models::BNLSTM network(2, 4, 3);
  const models::State first = {randn({1, 3, 4}), randn({1, 3, 4})};
  const auto [output, last] = network.forward(randn({5, 3, 2}), first, arange(3));
  const auto row = [](const Tensor& x, std::int64_t i, std::int64_t j) {
    return select(select(x, 0, i), 0, j);
  };
  EXPECT_TRUE(is_identical(row(last.c, 0, 0), row(first.c, 0, 0)));
  EXPECT_TRUE(is_identical(row(last.h, 0, 2), row(output, 1, 2)));
  EXPECT_FALSE(equal(row(last.h, 0, 2), row(output, 0, 2)));
}

}  // namespace
}  // namespace tessera
