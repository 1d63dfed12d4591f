// Whole models, against one process on the joined batch.

#include <algorithm>
#include <cstdint>
#include <vector>

#include "tessera/nn/batch_norm.h"
#include "tessera/nn/linear.h"
#include "tessera/nn/multihead_attention.h"
#include "tessera/nn/optim/sgd.h"
#include "tessera/nn/parallel/distributed_sampler.h"
#include "tessera/nn/sequential.h"
#include "tessera/nn/tanh.h"
#include "tessera/ops/arange.h"
#include "tessera/ops/l1_loss.h"
#include "tessera/ops/mse_loss.h"
#include "tessera/ops/narrow.h"
#include "tessera/ops/randn.h"
#include "tessera/tests/parallel/fixtures.h"

namespace tessera::parallel {
namespace {

// The two differ in the order of the sums over a batch, in each of up to 18 steps.
constexpr harness::Tolerance kRounding = {.relative = 8, .absolute = 8};

nn::Sequential perceptron(std::uint64_t seed, DType dtype) {
  manual_seed(seed);
  nn::Sequential model;
  model.append(nn::Linear(10, 300));
  model.append(nn::Tanh());
  model.append(nn::Linear(300, 40));
  model.append(nn::Tanh());
  model.append(nn::Linear(40, 3));
  model.to(dtype);
  return model;
}

// Takes a step after every `parts` batches.
void train(const nn::Sequential& model, nn::DataLoader& loader, int parts,
           const DistributedDataParallel* ddp) {
  optim::SGD optimizer(model.parameters(), {.lr = 0.05, .momentum = 0.9});
  while (loader.epoch() < 3) {
    for (const nn::Batch& batch : loader) {
      const Tensor loss = mse_loss(model.forward(batch[0]), batch[1]) * (1.0 / parts);
      if (loader.position() % parts != 0) {
        const auto guard = ddp->no_sync();
        loss.backward();
        continue;
      }
      loss.backward();
      optimizer.step();
      optimizer.zero_grad();
    }
  }
}

void expect_training_as_one_process(DType dtype, double bucket_cap_mb, int parts) {
  manual_seed(1);
  const std::vector<Tensor> data = {randn({72, 10}, {.dtype = dtype}),
                                    randn({72, 3}, {.dtype = dtype})};
  nn::Sequential model = perceptron(rank(), dtype);
  const nn::Sampler sampler = distributed_sampler();

  const nn::Sequential alone = perceptron(0, dtype);
  nn::DataLoader joined(data, {.batch_size = 12, .shuffle = true, .seed = sampler.seed});
  train(alone, joined, 1, nullptr);

  const DistributedDataParallel ddp(model, {.bucket_cap_mb = bucket_cap_mb});
  const Tensor before = clone(model.parameters()[0].detach());
  nn::DataLoader shard(
      data, {.batch_size = 12 / world_size() / parts, .shuffle = true, .sampler = sampler});
  train(model, shard, parts, &ddp);
  EXPECT_FALSE(is_close(model.parameters()[0], before, kRounding));
  for (const auto& [name, parameter] : model.named_parameters()) {
    EXPECT_TRUE(is_close(parameter, alone.state_dict().at(name), kRounding)) << name;
    EXPECT_TRUE(is_same_on_all_ranks(parameter)) << name;
  }
}

TEST(Training, EqualsOneProcessOnTheJoinedBatch) {
  expect_training_as_one_process(DType::kFloat32, 25, 1);
  expect_training_as_one_process(DType::kFloat32, 0.01, 1);
  expect_training_as_one_process(DType::kFloat64, 0, 1);
}

TEST(Training, EqualsItAlsoWhenAccumulating) {
  expect_training_as_one_process(DType::kFloat32, 0.01, 2);
}

TEST(Training, CoversEveryParameterOfMultiheadAttention) {
  constexpr int kWidths[][2] = {{1024, 1024}, {1024, 512}, {128, 128}};
  for (const auto& [kdim, vdim] : kWidths) {
    const auto make = [&](std::uint64_t seed) {
      manual_seed(seed);
      return nn::MultiheadAttention(128, 8, {.kdim = kdim, .vdim = vdim});
    };
    const nn::MultiheadAttention alone = make(0);
    const std::int64_t batch = 16 * world_size();
    const std::vector<Tensor> all = {randn({5, batch, 128}), randn({10, batch, kdim}),
                                     randn({10, batch, vdim}), randn({5, batch, 128})};
    const auto loss_of = [&](const nn::MultiheadAttention& attention, int first, int count) {
      const auto part = [&](int i) { return narrow(all[i], 1, first, count); };
      return l1_loss(attention.forward(part(0), part(1), part(2)).attn_output, part(3));
    };
    const Tensor joined_loss = loss_of(alone, 0, batch);
    joined_loss.backward();

    nn::MultiheadAttention model = make(rank());
    const DistributedDataParallel ddp(model);
    loss_of(model, 16 * rank(), 16).backward();
    const Tensor again = loss_of(model, 16 * rank(), 16).detach();
    EXPECT_TRUE(is_close(all_reduce(again, ReduceOp::kAvg), joined_loss, kRounding));

    const std::vector<nn::NamedTensor> parameters = model.named_parameters();
    EXPECT_EQ(parameters.size(), kdim == 128 ? 4 : 6);
    EXPECT_EQ(parameters[0].name, kdim == 128 ? "in_proj_weight" : "q_proj_weight");
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      // The absolute tolerance is for elements of about 1.
      const Tensor expected = alone.parameters()[i].grad();
      const std::vector<double> elements = expected.to_vector<double>();
      const double scale = 1 / std::ranges::max(elements);
      EXPECT_TRUE(is_close(parameters[i].tensor.grad() * scale, expected * scale, kRounding))
          << parameters[i].name;
    }
  }
}

TEST(Training, KeepsTheRunningStatisticsOfRankZero) {
  const auto step = [](const nn::BatchNorm1d& norm, int seed) {
    const Tensor loss = sum(norm.forward(randn({6, 4}, {.generator = Generator(seed)})));
    loss.backward({.retain_graph = true});
    loss.backward();
  };
  const nn::BatchNorm1d alone(4);
  nn::BatchNorm1d model(4);
  for (int i = 0; i < 2; ++i) step(alone, i);
  const DistributedDataParallel ddp(model);
  for (int i = 0; i < 2; ++i) step(model, i + 10 * rank());
  EXPECT_TRUE(is_identical(model.running_mean, alone.running_mean));
  EXPECT_TRUE(is_identical(model.running_var, alone.running_var));
}

TEST(Sampler, SharesEachEpochWhateverTheRanksHaveSeeded) {
  manual_seed(rank());
  for (const bool pad : {true, false}) {
    nn::DataLoader loader(
        arange(13),
        {.batch_size = 2, .shuffle = true, .sampler = distributed_sampler({.pad = pad})});
    while (loader.epoch() < 2) {
      const Tensor counts = full({13}, 0);
      for (const nn::Batch& batch : loader) {
        for (const std::int64_t i : batch[0].to_vector<std::int64_t>())
          ++counts.data<std::int64_t>()[i];
      }
      const std::vector<std::int64_t> seen = all_reduce(counts).to_vector<std::int64_t>();
      const int repeated = pad ? world_size() - 1 : 0;  // 13 leaves 1 over for 2 or 3 ranks
      EXPECT_EQ(std::ranges::count(seen, 2), repeated);
      EXPECT_EQ(std::ranges::count(seen, 1), 13 - repeated);
    }
  }
}

}  // namespace
}  // namespace tessera::parallel
