// What needs no PyTorch. Values, gradients and printing are held to its in parity/.

#include <malloc.h>

#include <tuple>
#include <utility>

#include "gtest/gtest.h"

#include "tessera/core/memory.h"
#include "tessera/nn/adaptive_avg_pool2d.h"
#include "tessera/nn/batch_norm.h"
#include "tessera/nn/checkpoint.h"
#include "tessera/nn/conv2d.h"
#include "tessera/nn/conv_transpose1d.h"
#include "tessera/nn/cross_entropy_loss.h"
#include "tessera/nn/embedding.h"
#include "tessera/nn/flatten.h"
#include "tessera/nn/group_norm.h"
#include "tessera/nn/max_pool2d.h"
#include "tessera/nn/relu.h"
#include "tessera/nn/sequential.h"
#include "tessera/nn/transformer_encoder_layer.h"
#include "tessera/ops/equal.h"
#include "tessera/ops/l1_loss.h"
#include "tessera/ops/randn.h"
#include "tessera/ops/sum.h"
#include "tessera/tests/harness/assertions.h"

namespace tessera::harness {
namespace {

TEST(Layers, MakeAClassifier) {
  const nn::Sequential model(nn::Conv2d(3, 8, 3, {.padding = ConvPadding::kSame, .bias = false}),
                             nn::BatchNorm2d(8), nn::ReLU(), nn::MaxPool2d(3, {.stride = 2}),
                             nn::AdaptiveAvgPool2d(1), nn::Flatten(), nn::Dropout(0.2),
                             nn::Linear(8, 2));
  const nn::CrossEntropyLoss loss({.weight = tensor({1.0, 2.0})});
  loss.forward(model.forward(randn({2, 3, 9, 9})), tensor({0, 1})).backward();
  for (const auto& [name, parameter] : model.named_parameters())
    EXPECT_TRUE(parameter.grad().defined()) << name;
  EXPECT_EQ(to_string(model.at(0)),
            "Conv2d(3, 8, kernel_size=(3, 3), stride=(1, 1), padding=same, bias=False)");
}

TEST(Layers, RefuseBadArguments) {
  EXPECT_TRUE(throws([] { nn::Conv2d(3, 8, 3, {.groups = 2}); },
                     "Conv2d: groups must be positive and divide"));
  EXPECT_TRUE(
      throws([] { nn::Conv2d(3, 8, {3, 3, 3}); }, "Conv2d: kernel_size must have one value or 2"));
  EXPECT_TRUE(throws([] { nn::Conv2d(3, 8, 3, {.stride = 2, .padding = ConvPadding::kSame}); },
                     "needs a stride of 1"));
  EXPECT_TRUE(throws([] { nn::ConvTranspose1d(3, 8, 3, {.stride = 0}); },
                     "ConvTranspose1d: stride must be at least 1"));
  EXPECT_TRUE(throws([] { nn::Embedding(3, 8, {.padding_idx = 3}); },
                     "Embedding: padding_idx must be in [-3, 2], got 3"));
  EXPECT_TRUE(throws([] { nn::GroupNorm(3, 8); }, "GroupNorm: num_groups"));
  EXPECT_TRUE(throws([] { nn::Dropout(1.5); }, "p must be in [0, 1], got 1.5"));
  EXPECT_TRUE(
      throws([] { nn::MultiheadAttention(10, 4); }, "MultiheadAttention: embed_dim must be"));
  EXPECT_TRUE(throws([] { nn::BatchNorm1d(2).forward(randn({2})); },
                     "BatchNorm1d: input must have 2 or 3 dimensions"));
}

TEST(BatchNorm, CountsABatchOnceAndARefusedOneNever) {
  const nn::BatchNorm1d norm(1, {.momentum = 0.5});
  EXPECT_TRUE(throws([&] { norm.forward(randn({4, 2})); }, "batch_norm"));
  const auto forward = [&](const Tensor& x) { return norm.forward(x); };
  sum(nn::checkpoint(forward, tensor({{2.0}, {6.0}}).requires_grad_())).backward();
  EXPECT_TRUE(has_elements(norm.running_mean, {2}));
  EXPECT_TRUE(has_elements(norm.num_batches_tracked, 1));
}

TEST(MultiheadAttention, UsesEveryParameterThatItHas) {
  for (const auto& [kdim, vdim, count] : {std::tuple(128, 128, 6), {1024, 1024, 8}, {128, 40, 8}}) {
    const nn::MultiheadAttention attention(128, 8,
                                           {.add_bias_kv = true, .kdim = kdim, .vdim = vdim});
    const Tensor output =
        attention.forward(randn({5, 16, 128}), randn({10, 16, kdim}), randn({10, 16, vdim}))
            .attn_output;
    l1_loss(output, randn(output.sizes())).backward();
    EXPECT_EQ(attention.parameters().size(), count);
    for (const auto& [name, parameter] : attention.named_parameters())
      EXPECT_TRUE(parameter.grad().defined()) << name;
  }
}

TEST(MultiheadAttention, AThousandCallsLeaveMemoryFlat) {
  const nn::MultiheadAttention attention(
      32, 4, {.dropout = 0.1, .add_bias_kv = true, .add_zero_attn = true});
  const Tensor x = randn({9, 2, 32});
  const auto heap_bytes_after = [&](int calls) {
    for (int i = 0; i < calls; ++i) attention.forward(x, x, x, {.need_weights = i % 2 == 0});
    return std::pair(memory_stats().allocated_bytes, mallinfo2().uordblks);
  };
  const auto [tensors, heap] = heap_bytes_after(50);
  const auto [later_tensors, later_heap] = heap_bytes_after(1000);
  EXPECT_EQ(later_tensors, tensors);
  EXPECT_LT(later_heap, heap + 16'000);  // under the least that a leak in each call would take
}

TEST(TransformerEncoderLayer, DropsOutInTrainingOnly) {
  nn::TransformerEncoderLayer layer(8, 2,
                                    {.dim_feedforward = 16, .activation = nn::Activation::kGelu});
  const Tensor x = randn({5, 3, 8});
  EXPECT_FALSE(equal(layer.forward(x), layer.forward(x)));
  layer.eval();
  EXPECT_TRUE(equal(layer.forward(x), layer.forward(x)));
}

}  // namespace
}  // namespace tessera::harness
