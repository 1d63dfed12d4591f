// The NCCL path. On the stand-in, a missing wait between streams gives wrong elements.

#include "tessera/cuda/device.h"
#include "tessera/cuda/stream.h"
#include "tessera/ops/to.h"
#include "tessera/tests/parallel/fixtures.h"

namespace tessera::parallel {
namespace {

class OnGpus : public ::testing::Test {
 protected:
  void SetUp() override {
    if (cuda::device_count() < world_size()) GTEST_SKIP() << "each rank needs a GPU";
    gpu_ = Device(DeviceType::kCUDA, local_rank());
  }

  Device gpu_;
};

TEST_F(OnGpus, CollectivesAreWorkOnTheCurrentStream) {
  const cuda::StreamGuard guard(cuda::Stream::create(gpu_));
  for (const DType dtype : {DType::kInt8, DType::kInt64, DType::kFloat16, DType::kFloat64}) {
    const auto own = [&] {
      return full({20'000}, rank() + 1, {.dtype = dtype, .device = gpu_}) * 6;
    };
    EXPECT_TRUE(is_all(all_reduce(own()), mean_factor() * world_size()));
    EXPECT_TRUE(is_all(all_reduce(own(), ReduceOp::kMin), 6));
    EXPECT_TRUE(is_all(all_reduce(own(), ReduceOp::kMax), 6 * world_size()));
    EXPECT_TRUE(is_all(broadcast(own(), world_size() - 1), 6 * world_size()));
  }
  EXPECT_TRUE(
      is_all(all_reduce(full({3}, 2.0, {.device = gpu_}), ReduceOp::kProduct), 1 << world_size()));
  EXPECT_TRUE(
      is_all(all_reduce(full({3}, own_factor(), {.device = gpu_}), ReduceOp::kAvg), mean_factor()));
}

TEST_F(OnGpus, GradientsFromSeveralStreamsAreAveraged) {
  for (const DType dtype : {DType::kFloat32, DType::kBFloat16}) {
    Weights model(4, 3000, {.dtype = dtype, .device = gpu_});
    model.add_parameter(full({3}, 0.0));
    const DistributedDataParallel ddp(model,
                                      {.bucket_cap_mb = 0.008, .find_unused_parameters = true});
    EXPECT_TRUE(is_all(model[3], 0));
    const cuda::Stream side = cuda::Stream::create(gpu_);
    for (int step = 1; step <= 3; ++step) {
      side.wait_stream(cuda::current_stream(gpu_));
      const Tensor aside = [&] {
        const cuda::StreamGuard guard(side);
        return sum(model[2] * own_factor());
      }();
      cuda::current_stream(gpu_).wait_stream(side);
      cuda::record_stream(aside, cuda::current_stream(gpu_));
      const auto guard = ddp.no_sync(step == 2);
      (aside + (rank() == 0 ? model.loss({0, 1, 3, 4}) : model.loss({0, 3, 4}))).backward();
    }
    for (const int i : {0, 2, 3, 4}) EXPECT_TRUE(is_all(model[i].grad(), 3 * mean_factor())) << i;
    EXPECT_TRUE(is_all(model[1].grad(), 3 * 6.0 / world_size()));
  }
}

TEST_F(OnGpus, ARankKeepsToOne) {
  if (world_size() == 1) GTEST_SKIP() << "one rank may use any";
  EXPECT_TRUE(is_all(all_reduce(tensor(1, {.device = gpu_})), world_size()));
  const Device other(DeviceType::kCUDA, (local_rank() + 1) % world_size());
  EXPECT_TRUE(throws([&] { all_reduce(tensor(1, {.device = other})); }, "a rank can use one GPU"));
  EXPECT_TRUE(
      throws([&] { all_reduce(tensor(1, {.device = is_last() ? kCPU : gpu_})); },
             "(cuda), but " + last_rank() + " calls all_reduce with kSum on int64 [] (cpu)"));
}

}  // namespace
}  // namespace tessera::parallel
