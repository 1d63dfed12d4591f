#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <thread>

#include "tessera/core/internal/host.h"
#include "tessera/core/threads.h"
#include "tessera/ops/arange.h"
#include "tessera/ops/expand.h"
#include "tessera/ops/narrow.h"
#include "tessera/ops/to.h"
#include "tessera/tests/parallel/fixtures.h"

namespace tessera::parallel {
namespace {

constexpr DType kDTypes[] = {DType::kBool,    DType::kUInt8,  DType::kInt8,    DType::kInt16,
                             DType::kInt32,   DType::kInt64,  DType::kFloat16, DType::kBFloat16,
                             DType::kFloat32, DType::kFloat64};

TEST(Job, HasTheRanksThatWereStarted) {
  const char* const expected = std::getenv("EXPECTED_RANKS");
  EXPECT_EQ(std::to_string(world_size()), expected != nullptr ? expected : "1");
  EXPECT_EQ(local_rank(), rank());
  EXPECT_EQ(all_reduce(tensor(1 << rank())).item<int>(), (1 << world_size()) - 1);
}

TEST(Job, SharesTheCores) {
  if (std::getenv("TESSERA_NUM_THREADS") != nullptr) GTEST_SKIP() << "the number is given";
  const int share = internal::available_cores() / world_size();
  EXPECT_EQ(get_num_threads(), std::max(share, 1));
}

TEST(AllReduce, HasEachOpInEachDType) {
  const int n = world_size();
  const int factorial = n == 3 ? 6 : n;
  for (const DType dtype : kDTypes) {
    SCOPED_TRACE(to_string(dtype));
    const auto gives = [&](ReduceOp op, double from_zero, double from_one) {
      const Tensor x = to(tensor({rank(), rank() + 1}), dtype);
      return all_reduce(x, op).is_same(x) &&
             is_identical(x, to(tensor({from_zero, from_one}), dtype));
    };
    EXPECT_TRUE(gives(ReduceOp::kSum, n * (n - 1) / 2.0, n * (n + 1) / 2.0));
    EXPECT_TRUE(gives(ReduceOp::kProduct, 0, factorial));
    EXPECT_TRUE(gives(ReduceOp::kMin, 0, 1));
    EXPECT_TRUE(gives(ReduceOp::kMax, n - 1, n));
    if (is_floating_point(dtype)) {
      EXPECT_TRUE(gives(ReduceOp::kAvg, (n - 1) / 2.0, (n + 1) / 2.0));
    }
  }
}

TEST(AllReduce, WrapsNarrowIntegersAndAveragesLargeHalves) {
  EXPECT_TRUE(
      is_all(all_reduce(full({200}, 200, {.dtype = DType::kUInt8})), 200 * world_size() % 256));
  EXPECT_TRUE(
      is_all(all_reduce(full({3}, 60000, {.dtype = DType::kFloat16}), ReduceOp::kAvg), 60000));
}

TEST(AllReduce, KeepsTheNaNOfAnyRank) {
  for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
    for (const ReduceOp op : {ReduceOp::kMin, ReduceOp::kMax}) {
      const Tensor x = full({world_size()}, 1, {.dtype = dtype});
      narrow(x, 0, rank(), 1) *= harness::kNaN;
      EXPECT_TRUE(is_all(all_reduce(x, op), harness::kNaN));
    }
  }
}

TEST(Collectives, TakeLargeEmptyAndStridedTensors) {
  const Tensor counts = arange(1'100'003);  // more than two pieces
  EXPECT_TRUE(is_identical(all_reduce(clone(counts)), counts * world_size()));
  EXPECT_TRUE(is_identical(broadcast(counts + rank()), counts));
  EXPECT_EQ(broadcast(all_reduce(full({0, 3}, 1))).numel(), 0);

  const Tensor grid = tensor({{1, 2, 3}, {4, 5, 6}}) * (rank() + 1);
  all_reduce(narrow(grid, 1, 0, 1), ReduceOp::kMin);
  broadcast(narrow(grid, 1, 2, 1));
  EXPECT_TRUE(has_elements(grid, {{1, 2 * (rank() + 1), 3}, {4, 5 * (rank() + 1), 6}}));
}

TEST(Broadcast, WorksFromEachRankInEachDType) {
  for (int src = 0; src < world_size(); ++src) {
    for (const DType dtype : kDTypes) {
      EXPECT_TRUE(is_identical(broadcast(to(tensor({rank(), 1, rank()}), dtype), src),
                               to(tensor({src, 1, src}), dtype)));
    }
  }
}

TEST(Barrier, HoldsAllUntilTheLastArrives) {
  const auto now = []() -> std::int64_t {
    return std::chrono::steady_clock::now().time_since_epoch().count();
  };
  if (is_last()) std::this_thread::sleep_for(std::chrono::milliseconds(50));
  const std::int64_t arrival = now();
  barrier();
  const std::int64_t departure = now();
  EXPECT_GE(departure, all_reduce(tensor(arrival), ReduceOp::kMax).item<std::int64_t>());
}

TEST(Collectives, CountAsWrites) {
  const Tensor weight = tensor(1.0, {.requires_grad = true});
  const Tensor x = tensor(2.0);
  const Tensor product = weight * x;
  all_reduce(x);
  EXPECT_TRUE(throws([&] { product.backward(); }, "modified in place"));
}

TEST(Collectives, RefuseBadArguments) {
  const Tensor leaf = tensor(1.0, {.requires_grad = true});
  EXPECT_TRUE(throws([] { all_reduce(Tensor()); }, "all_reduce: tensor must be defined"));
  EXPECT_TRUE(throws([&] { all_reduce(leaf); }, "pass tensor.detach()"));
  EXPECT_TRUE(
      throws([] { all_reduce(tensor(1), ReduceOp::kAvg); }, "floating-point tensor, got int64"));
  EXPECT_TRUE(throws([] { broadcast(expand(tensor({1}), {3})); }, "broadcast: tensor"));
  EXPECT_TRUE(throws([] { broadcast(tensor(1), world_size()); }, "src must be in [0, "));
  EXPECT_TRUE(throws([] { broadcast(tensor(1), -1); }, "got -1"));
}

TEST(Collectives, ThatDifferThrowOnAllRanksAndWriteNothing) {
  if (world_size() == 1) GTEST_SKIP() << "it takes two to differ";
  const Tensor x = full({is_last() ? 3 : 2}, 7.0);
  EXPECT_TRUE(throws([&] { all_reduce(x); },
                     "all_reduce: the ranks differ: rank 0 calls all_reduce with kSum on float32 "
                     "[2] (cpu), but " +
                         last_rank() + " calls all_reduce with kSum on float32 [3]"));
  EXPECT_TRUE(is_all(x, 7));
  EXPECT_TRUE(throws([] { broadcast(tensor(1), rank()); }, "rank 1 calls broadcast from rank 1"));
  EXPECT_TRUE(throws([] { is_last() ? barrier() : static_cast<void>(all_reduce(tensor(1))); },
                     last_rank() + " calls barrier"));
  EXPECT_EQ(all_reduce(tensor(1)).item<int>(), world_size());
}

}  // namespace
}  // namespace tessera::parallel
