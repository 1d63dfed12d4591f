// What DistributedDataParallel does at the start, and with passes of every kind.

#include <mpi.h>

#include <atomic>
#include <chrono>
#include <stdexcept>
#include <thread>
#include <utility>

#include "tessera/autograd/grad.h"
#include "tessera/nn/checkpoint.h"
#include "tessera/ops/t.h"
#include "tessera/tests/parallel/fixtures.h"

namespace {

std::atomic<int> float_sums = 0;

}  // namespace

// MPI's profiling interface lets a program stand in for any of its functions.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): they differ between MPIs
extern "C" int MPI_Allreduce(const void* from, void* to, int count, MPI_Datatype type, MPI_Op op,
                             MPI_Comm comm) {
  const int status = PMPI_Allreduce(from, to, count, type, op, comm);
  if (type == MPI_FLOAT && op == MPI_SUM) ++float_sums;
  return status;
}

namespace tessera::parallel {
namespace {

constexpr DistributedDataParallelOptions kBucketEach = {.bucket_cap_mb = 0};
constexpr DistributedDataParallelOptions kLenient = {.bucket_cap_mb = 0,
                                                     .find_unused_parameters = true};

// `sums` if the ranks exchange anything.
int on_several(int sums) { return world_size() > 1 ? sums : 0; }

template <typename Action>
std::int64_t on_gradient(const Tensor& tensor, Action action) {
  return tensor.register_hook([action](const Tensor& /*grad*/) {
    action();
    return Tensor();
  });
}

TEST(Start, GivesAllTheStateOfRankZero) {
  Weights model(3, 1'500'000);  // more than one pack
  model[1].requires_grad_(false);
  model.add_parameter(t(tensor({{1.0, 2.0}, {3.0, 4.0}}, {.dtype = DType::kFloat16}) + rank()));
  const Tensor& count = model.register_buffer("count", tensor(rank() + 7));
  const Tensor& mask = model.register_buffer("mask", tensor({rank() == 0}), {.persistent = false});
  const DistributedDataParallel ddp(model, {.broadcast_buffers = false});
  for (int i = 0; i < 3; ++i) EXPECT_EQ(sum(model[i]).item<double>(), 0);
  EXPECT_TRUE(has_elements(model[3], {{1, 3}, {2, 4}}));
  EXPECT_TRUE(has_elements(count, 7));
  EXPECT_TRUE(has_elements(mask, {true}));
}

TEST(Start, NamesWhatDiffersOnAllRanks) {
  if (world_size() == 1) GTEST_SKIP() << "it takes two to differ";
  const auto refuses = [](const auto& change, const std::string& message) {
    Weights model(2);
    DistributedDataParallelOptions options;
    if (is_last()) change(model, options);
    EXPECT_TRUE(throws([&] { const DistributedDataParallel ddp(model, options); },
                       ", but " + last_rank() + " has " + message));
    EXPECT_TRUE(is_all(model[0], rank()));
  };
  refuses([](Weights& m, auto&) { *m.slots[1] = full({6}, 0.0).requires_grad_(); },
          "the parameter \"p1\" as float32 [6]");
  refuses([](Weights& m, auto&) { m.to(DType::kFloat64); }, "the parameter \"p0\" as float64");
  refuses([](Weights& m, auto&) { m.add_parameter(tensor(1.0)); }, "the parameter \"p2\"");
  refuses([](Weights& m, auto&) { *m.slots[1] = {}; }, "nothing more");
  refuses([](Weights& m, auto&) { m[1].requires_grad_(false); }, "the frozen parameter \"p1\"");
  refuses([](Weights& m, auto&) { m.register_buffer("b", tensor(1)); }, "the buffer \"b\"");
  refuses([](Weights&, auto& options) { options.bucket_cap_mb = 2; }, "bucket_cap_mb = 2");
}

TEST(Start, RefusesBadArguments) {
  Weights none(0);
  Weights model(1);
  EXPECT_TRUE(throws([&] { const DistributedDataParallel ddp(none); },
                     "DistributedDataParallel: module has no parameters"));
  EXPECT_TRUE(throws([&] { const DistributedDataParallel ddp(model, {.bucket_cap_mb = -1}); },
                     "bucket_cap_mb must be"));
}

TEST(Buckets, AreSummedWhileThePassRuns) {
  Weights model(3);
  const DistributedDataParallel ddp(model, kBucketEach);
  float_sums = 0;
  int sums_before_the_end = 0;
  on_gradient(model[0], [&] {
    for (int i = 0; i < 20'000 && float_sums < on_several(2); ++i) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    sums_before_the_end = float_sums;
  });
  model.loss({0, 1, 2}).backward();
  EXPECT_EQ(sums_before_the_end, on_several(2));
  EXPECT_EQ(float_sums, on_several(3));
  for (int i = 0; i < 3; ++i) EXPECT_TRUE(is_all(model[i].grad(), mean_factor()));
}

TEST(Buckets, FillUpToTheCap) {
  Weights model(9, 1 << 16);  // a quarter of a MiB each
  const DistributedDataParallel ddp(model, {.bucket_cap_mb = 0.75});
  float_sums = 0;
  model.loss({0, 1, 2, 3, 4, 5, 6, 7, 8}).backward();
  EXPECT_EQ(float_sums, on_several(3));
}

TEST(Buckets, TakeGradientsInAnyOrderDTypeAndLayout) {
  Weights model(2);
  model.add_parameter(full({3}, 0, {.dtype = DType::kBFloat16}));
  model.add_parameter(full({0}, 0.0));
  model.add_parameter(full({}, 0, {.dtype = DType::kFloat64}));
  model.add_parameter(t(full({2, 2}, 0.0)));
  model.add_parameter(model[0]);
  const Tensor ramp = tensor({{1.0, 2.0}, {3.0, 4.0}});
  for (const double cap : {0, 25}) {
    const DistributedDataParallel ddp(model, {.bucket_cap_mb = cap});
    model.zero_grad();
    const Tensor loss = is_last() ? model.loss({6, 4, 3, 2, 1, 0}) : model.loss({0, 1, 2, 3, 4, 6});
    (loss + sum(model[5] * ramp * own_factor())).backward();
    EXPECT_TRUE(is_all(model[0].grad(), 2 * mean_factor()));
    for (int i = 1; i < 5; ++i) EXPECT_TRUE(is_all(model[i].grad(), mean_factor()));
    EXPECT_TRUE(is_identical(model[5].grad(), ramp * mean_factor()));
  }
}

TEST(NoSync, AccumulatesWithoutCommunication) {
  Weights model(2);
  const DistributedDataParallel ddp(model, kBucketEach);
  float_sums = 0;
  for (int i = 0; i < 2; ++i) {
    const auto guard = ddp.no_sync();
    model.loss({0, 1}).backward();
  }
  if (is_last()) {
    const auto guard = ddp.no_sync();
    model.loss({0, 1}, 0).backward();
  }
  EXPECT_EQ(float_sums, 0);
  const Tensor held = model[0].grad();
  EXPECT_TRUE(is_all(held, 2 * own_factor()));

  const auto guard = ddp.no_sync(false);
  model.loss({0}).backward();  // p1 has its gradient from before
  EXPECT_TRUE(is_all(held, 3 * mean_factor()));
  EXPECT_TRUE(is_all(model[1].grad(), 2 * mean_factor()));
}

TEST(Unused, IsAnErrorOnAllRanksThatNamesTheParameter) {
  Weights model(3);
  const DistributedDataParallel ddp(model, kBucketEach);
  const std::string where = world_size() > 1 ? " on " + last_rank() : ".";
  EXPECT_TRUE(throws([&] { (is_last() ? model.loss({0, 2}) : model.loss({0, 1, 2})).backward(); },
                     "no gradient for \"p1\"" + where));
  EXPECT_TRUE(is_all(model[0].grad(), own_factor()));

  model.zero_grad();
  model.loss({0, 1, 2}).backward();
  EXPECT_TRUE(is_all(model[1].grad(), mean_factor()));
  EXPECT_TRUE(
      throws([&] { model.loss({1}).backward(); }, "no gradient for \"p0\", \"p2\". Freeze"));
}

TEST(Unused, CountsAsZeroIfAllowed) {
  Weights model(3);
  const DistributedDataParallel ddp(model, kLenient);
  float_sums = 0;
  for (int step = 1; step <= 2; ++step) {
    (rank() == 0 ? model.loss({0, 1}) : model.loss({0})).backward();
    EXPECT_TRUE(is_all(model[0].grad(), step * mean_factor()));
    EXPECT_TRUE(is_all(model[1].grad(), step * 6.0 / world_size()));
    EXPECT_FALSE(model[2].grad().defined());
  }
  EXPECT_EQ(float_sums, on_several(4));
}

TEST(Unused, MayBeEveryParameterOfARank) {
  if (world_size() == 1) GTEST_SKIP() << "another rank must use them";
  Weights model(2);
  const auto step = [&] { (rank() == 0 ? model.loss({0, 1}) : model.loss({})).backward(); };
  {
    const DistributedDataParallel ddp(model);
    EXPECT_TRUE(throws(step, "\"p0\" on rank 1, \"p1\" on rank 1"));
  }
  model.zero_grad();
  const DistributedDataParallel ddp(model, kLenient);
  step();
  EXPECT_TRUE(is_all(model[1].grad(), 6.0 / world_size()));
}

TEST(Pass, ThatFailsOnOneRankThrowsOnAll) {
  Weights model(3);
  const DistributedDataParallel ddp(model, kBucketEach);
  const std::string elsewhere = "the pass has failed on " + last_rank();
  const std::int64_t hook = on_gradient(model[1], [] {
    if (is_last()) throw Error("bad batch");
  });
  EXPECT_TRUE(
      throws([&] { model.loss({0, 1, 2}).backward(); }, is_last() ? "bad batch" : elsewhere));
  EXPECT_TRUE(is_all(model[2].grad(), own_factor()));
  model[1].remove_hook(hook);

  EXPECT_TRUE(throws([&] { (is_last() ? tensor(0.0) : model.loss({0, 1, 2})).backward(); },
                     is_last() ? "does not require a gradient" : elsewhere));
  model.zero_grad();
  model.loss({0, 1, 2}).backward();
  EXPECT_TRUE(is_all(model[0].grad(), mean_factor()));
}

TEST(Pass, MayHoldOthersAndCollectives) {
  Weights model(4);
  const DistributedDataParallel ddp(model, kBucketEach);
  const Tensor inner = is_last() ? model.loss({1, 3}) : model.loss({1});
  int ranks = 0;
  on_gradient(model[0], [&] {
    inner.backward();  // after the bucket of p3 has left
    ranks = all_reduce(tensor(1)).item<int>();
  });
  model.loss({0, 2, 3}).backward();
  EXPECT_EQ(ranks, world_size());
  EXPECT_TRUE(is_all(model[1].grad(), mean_factor()));
  EXPECT_TRUE(is_all(model[3].grad(), mean_factor() + 6));
}

TEST(Pass, InWhichOneRankCallsACollectiveThrowsOnAll) {
  if (world_size() == 1) GTEST_SKIP() << "it takes two to differ";
  Weights model(3);
  const DistributedDataParallel ddp(model, kBucketEach);
  on_gradient(model[1], [] {
    if (is_last()) barrier();
  });
  EXPECT_TRUE(
      throws([&] { model.loss({0, 1, 2}).backward(); },
             "rank 0 averages the bucket of \"p1\", but " + last_rank() + " calls barrier"));
  EXPECT_EQ(all_reduce(tensor(1)).item<int>(), world_size());
}

TEST(Pass, MayRecomputeOrRunOnAnotherThread) {
  Weights model(2);
  const DistributedDataParallel ddp(model, kBucketEach);
  std::thread([&] {
    if (is_last()) model.loss({}).backward();  // which concerns no model
    const auto segment = [&](const Tensor& x) { return x * model.loss({0, 1}); };
    nn::checkpoint(segment, tensor(2.0)).backward();
  }).join();
  EXPECT_TRUE(is_all(model[0].grad(), 2 * mean_factor()));
}

TEST(Pass, IsLocalIfItReturnsGradientsOrComesAfterwards) {
  Weights model(1);
  {
    const DistributedDataParallel ddp(model);
    if (is_last()) {
      EXPECT_TRUE(is_all(autograd::grad(model.loss({0}), model[0])[0], own_factor()));
    }
    EXPECT_TRUE(throws([&] { model.loss({0}).backward({.create_graph = true}); },
                       "create_graph must be false"));
  }
  model.loss({0}).backward();
  EXPECT_TRUE(is_all(model[0].grad(), own_factor()));
}

TEST(Model, MayBeFrozenThawedAndConverted) {
  Weights model(2);
  model[1].requires_grad_(false);
  const DistributedDataParallel ddp(model);
  model.loss({0, 1}).backward();
  model[0].requires_grad_(false);
  model[1].requires_grad_();
  model.to(DType::kFloat64);
  model.loss({0, 1}).backward();
  EXPECT_TRUE(is_all(model[1].grad(), mean_factor()));

  if (world_size() > 1) {
    model[0].requires_grad_(is_last());
    EXPECT_TRUE(
        throws([&] { model.loss({0, 1}).backward(); }, last_rank() + " has the parameter \"p0\""));
  }
  const Weights moved(std::move(model));
  EXPECT_TRUE(throws([&] { moved.loss({0, 1}).backward(); }, "has been moved away"));
}

TEST(Models, ShareAPassOrTakeTurns) {
  Weights first(2);
  Weights second(2);
  const DistributedDataParallel first_ddp(first, kBucketEach);
  const DistributedDataParallel second_ddp(second, kBucketEach);
  const Weights& early = is_last() ? first : second;
  const Weights& late = is_last() ? second : first;
  const Tensor part = early.loss({0, 1});
  (part + late.loss({0, 1})).backward();
  float_sums = 0;
  first.loss({0, 1}).backward();
  EXPECT_EQ(float_sums, on_several(2));
  EXPECT_TRUE(is_all(first[1].grad(), 2 * mean_factor()));
  EXPECT_TRUE(is_all(second[0].grad(), mean_factor()));
}

TEST(Buffers, FollowRankZeroOnceTheyChange) {
  for (const bool follows : {true, false}) {
    Weights model(1);
    const Tensor& constant = model.register_buffer("constant", tensor(own_factor()));
    const Tensor& written = model.register_buffer("written", tensor(0));
    Tensor& replaced = model.register_buffer("replaced", tensor(0));
    const DistributedDataParallel ddp(model, {.broadcast_buffers = follows});
    const Tensor loss = model.loss({0}) * constant;
    for (int step = 1; step <= 2; ++step) {
      if (rank() == 1) written += 1;
      replaced = tensor(rank() + step);
      loss.backward({.retain_graph = true});  // would throw, had `constant` been written
      EXPECT_TRUE(has_elements(written, rank() == 1 && !follows ? step : 0));
      EXPECT_TRUE(has_elements(replaced, follows ? step : rank() + step));
    }
  }
}

}  // namespace
}  // namespace tessera::parallel
