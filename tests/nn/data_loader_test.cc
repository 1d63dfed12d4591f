#include "tessera/nn/data_loader.h"

#include <algorithm>
#include <chrono>
#include <future>
#include <set>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/ops/arange.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/rand.h"
#include "tessera/tests/harness/assertions.h"

namespace tessera::harness {
namespace {

using Numbers = std::vector<double>;

// The rest of an epoch, as the elements of each batch's first tensor.
std::vector<Numbers> drain(nn::DataLoader& loader) {
  std::vector<Numbers> batches;
  for (const nn::Batch& batch : loader) batches.push_back(batch[0].to_vector<double>());
  return batches;
}

TEST(DataLoader, BatchesInOrder) {
  nn::DataLoader loader(arange(5), {.batch_size = 2});
  EXPECT_EQ(drain(loader), (std::vector<Numbers>{{0, 1}, {2, 3}, {4}}));
  EXPECT_EQ(loader.epoch(), 1);
  nn::DataLoader dropping(arange(5), {.batch_size = 2, .drop_last = true});
  EXPECT_EQ(drain(dropping), (std::vector<Numbers>{{0, 1}, {2, 3}}));
  nn::DataLoader empty(arange(0));
  EXPECT_TRUE(drain(empty).empty());
}

TEST(DataLoader, ShufflesEachEpochAnewAndKeepsRowsTogether) {
  nn::DataLoader loader({arange(50), arange(50) * 2}, {.batch_size = 7, .shuffle = true});
  std::vector<Numbers> epochs(2);
  while (loader.epoch() < 2) {
    for (const nn::Batch& batch : loader) {
      EXPECT_TRUE(is_identical(batch[1], batch[0] * 2));
      for (const double row : batch[0].to_vector<double>()) epochs[loader.epoch()].push_back(row);
    }
  }
  EXPECT_NE(epochs[0], epochs[1]);
  for (const Numbers& rows : epochs)
    EXPECT_TRUE(std::ranges::is_permutation(rows, arange(50).to_vector<double>()));
}

TEST(DataLoader, TakesItsSamplersShare) {
  const auto share = [](std::int64_t samples, const nn::Sampler& sampler, bool drop_last = false) {
    nn::DataLoader loader(arange(samples),
                          {.batch_size = 2, .drop_last = drop_last, .sampler = sampler});
    return drain(loader);
  };
  using Batches = std::vector<Numbers>;
  EXPECT_EQ(share(10, {.rank = 0, .world_size = 3}), (Batches{{0, 3}, {6, 9}}));
  EXPECT_EQ(share(10, {.rank = 2, .world_size = 3}), (Batches{{2, 5}, {8, 1}}));
  EXPECT_EQ(share(10, {.rank = 0, .world_size = 3, .pad = false}), (Batches{{0, 3}, {6, 9}}));
  EXPECT_EQ(share(10, {.rank = 1, .world_size = 3, .pad = false}), (Batches{{1, 4}, {7}}));
  EXPECT_EQ(share(10, {.rank = 0, .world_size = 3}, true), (Batches{{0, 3}}));
  EXPECT_EQ(share(2, {.rank = 5, .world_size = 6}), Batches{{1}});
  EXPECT_EQ(share(0, {.rank = 1, .world_size = 2}), Batches());
  EXPECT_TRUE(throws([&] { share(4, {.rank = 2, .world_size = 2}); }, "got 2 and 2"));
  EXPECT_TRUE(
      throws([] { nn::DataLoader(arange(4), {.shuffle = true, .sampler = {.world_size = 2}}); },
             "need a seed"));
}

TEST(DataLoader, GivesEachRankItsOwnRandomNumbers) {
  const auto draw = [](const Tensor& /*indices*/, const Generator& generator) {
    return nn::Batch{rand({4}, {.generator = generator})};
  };
  std::set<Numbers> draws;
  for (const int rank : {0, 1, 2}) {
    nn::DataLoader loader(9, draw, {.sampler = {.rank = rank, .world_size = 3, .seed = 5}});
    for (const Numbers& batch : drain(loader)) draws.insert(batch);
  }
  EXPECT_EQ(draws.size(), 9);
}

TEST(DataLoader, ResumesOnOtherRanksWithTheSameJoinedBatch) {
  nn::DataLoader whole(arange(12), {.batch_size = 4, .shuffle = true});
  whole.next();
  nn::DataLoader half(
      arange(12),
      {.batch_size = 2, .shuffle = true, .sampler = {.rank = 1, .world_size = 2, .seed = 0}});
  half.load_state_dict(whole.state_dict());
  const std::vector<Numbers> rest = drain(whole);
  EXPECT_EQ(drain(half),
            (std::vector<Numbers>{{rest[0][1], rest[0][3]}, {rest[1][1], rest[1][3]}}));
}

TEST(DataLoader, ResumesAnywhereWithAnyPrefetch) {
  const auto noisy = [](const Tensor& indices, const Generator& generator) {
    return nn::Batch{indices * rand(indices.sizes(), {.generator = generator})};
  };
  for (int taken = 0; taken < 7; ++taken) {
    nn::DataLoader first(10, noisy, {.batch_size = 4, .shuffle = true, .prefetch = 5});
    nn::DataLoader second(10, noisy, {.batch_size = 4, .shuffle = true, .prefetch = taken % 2});
    for (int i = 0; i < taken; ++i) first.next();
    second.next();
    second.load_state_dict(first.state_dict());
    for (int epoch = 0; epoch < 2; ++epoch) EXPECT_EQ(drain(second), drain(first)) << taken;
  }
}

TEST(DataLoader, WorksAheadOfItsReader) {
  std::promise<void> third_is_made;
  nn::DataLoader loader(100, [&](const Tensor& indices, const Generator&) {
    if (indices.item<std::int64_t>() == 2) third_is_made.set_value();
    return nn::Batch{indices};
  });
  loader.next();
  EXPECT_EQ(third_is_made.get_future().wait_for(std::chrono::seconds(30)),
            std::future_status::ready);
}

TEST(DataLoader, HandsOnAnErrorAtItsBatch) {
  nn::DataLoader loader(3, [](const Tensor& indices, const Generator&) {
    if (indices.item<std::int64_t>() == 1) throw Error("a bad sample");
    return nn::Batch{indices};
  });
  EXPECT_TRUE(loader.next().has_value());
  EXPECT_TRUE(throws([&] { loader.next(); }, "a bad sample"));
  EXPECT_EQ(drain(loader), (std::vector<Numbers>{{2}}));
}

TEST(DataLoader, RefusesBadSettings) {
  EXPECT_TRUE(throws([] { nn::DataLoader({arange(2), arange(3)}); }, "got 2 and 3"));
  EXPECT_TRUE(throws([] { nn::DataLoader(arange(2), {.batch_size = 0}); }, "must be positive"));
  const TensorDict other = nn::DataLoader(arange(3)).state_dict();
  EXPECT_TRUE(throws([&] { nn::DataLoader(arange(2)).load_state_dict(other); }, "samples = 3"));
}

TEST(DataLoader, RefusesAnEpochThatItCannotCountOnFrom) {
  nn::DataLoader loader(arange(2));
  TensorDict state = loader.state_dict();
  state["epoch"] = tensor(INT64_MAX);
  EXPECT_TRUE(throws([&] { loader.load_state_dict(state); }, "epoch must be at most"));
  EXPECT_EQ(loader.epoch(), 0);
}

}  // namespace
}  // namespace tessera::harness
