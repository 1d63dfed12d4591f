// Which engine runs, and what happens when one cannot. Only the stand-in can tell, or be made to
// fail.

#include "tessera/cuda/dnn/convolve.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <thread>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/core/determinism.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/cuda/device.h"
#include "tessera/cuda/dnn/plans.h"
#include "tessera/cuda/host/cudnn/engines.h"
#include "tessera/cuda/internal/context.h"
#include "tessera/cuda/precision.h"
#include "tessera/cuda/stream.h"
#include "tessera/cuda/tuning.h"
#include "tessera/tests/harness/assertions.h"

namespace tessera::internal::cuda::dnn {
namespace {

using cuda_stand_in::cudnn::control;
using cuda_stand_in::cudnn::Engine;
using harness::has_elements;
using harness::throws;

constexpr std::int64_t kMoreThanADeviceHas = std::int64_t{1} << 50;

// Two images of one pixel in two channels, under two filters.
constexpr Convolution kTiny = {.x = {2, 2, 1, 1, 1}, .w = {2, 2, 1, 1, 1}, .y = {2, 2, 1, 1, 1}};

Tensor filled(double value, DType dtype = DType::kFloat32, Device device = kCUDA) {
  Tensor result = allocate({4}, {.dtype = dtype, .device = device});
  internal::fill_elements(result, value);
  return result;
}

// Runs the test on a thread of its own, which has no plans yet.
void with_fresh_plans(absl::FunctionRef<void()> test) {
  std::thread([&] {
    control().records_runs = true;
    test();
  }).join();
  set_deterministic(false);
  tessera::cuda::set_allow_tf32(false);
  tessera::cuda::set_tune_convolutions(false);
}

bool run(const Convolution& c, const Tensor& y, std::int64_t offset_bytes = 0) {
  const Tensor x = filled(3, c.dtype, y.device());
  const Tensor w = filled(5, c.dtype, y.device());
  return try_convolve(y.device(), c, x.data_ptr(), w.data_ptr(),
                      static_cast<std::byte*>(y.data_ptr()) + offset_bytes);
}

Engine engine_for(Pass pass, DType dtype, std::int64_t offset_bytes = 0) {
  Convolution c = kTiny;
  c.pass = pass;
  c.dtype = dtype;
  EXPECT_TRUE(run(c, allocate_zeros({8}, {.dtype = dtype, .device = kCUDA}), offset_bytes));
  return control().runs.back();
}

TEST(Engines, KeepFloat32UnlessTf32IsAllowed) {
  with_fresh_plans([] {
    EXPECT_EQ(engine_for(Pass::kForward, DType::kFloat32), Engine::kUngrouped);
    EXPECT_EQ(engine_for(Pass::kForward, DType::kFloat16), Engine::kTensorCore);
    tessera::cuda::set_allow_tf32(true);
    EXPECT_EQ(engine_for(Pass::kForward, DType::kFloat32), Engine::kFourier);
    tessera::cuda::set_allow_tf32(false);
    EXPECT_EQ(engine_for(Pass::kForward, DType::kFloat32), Engine::kUngrouped);
  });
}

TEST(Engines, AreDeterministicOnRequest) {
  with_fresh_plans([] {
    for (const Pass pass : {Pass::kBackwardData, Pass::kBackwardFilter}) {
      set_deterministic(false);
      EXPECT_EQ(engine_for(pass, DType::kFloat32), Engine::kAtomic);
      set_deterministic(true);
      EXPECT_EQ(engine_for(pass, DType::kFloat32), Engine::kUngrouped);
    }
  });
}

TEST(Engines, FollowTheAlignment) {
  with_fresh_plans([] {
    EXPECT_EQ(engine_for(Pass::kForward, DType::kFloat16), Engine::kTensorCore);
    EXPECT_EQ(engine_for(Pass::kForward, DType::kFloat16, 2), Engine::kUngrouped);
  });
}

TEST(Engines, ThatRefuseArePassedOver) {
  with_fresh_plans([] {
    Convolution grouped = kTiny;
    grouped.w[1] = 1;
    Convolution dilated = kTiny;
    dilated.dilation[2] = 2;
    const Tensor y = filled(0);
    EXPECT_TRUE(run(grouped, y));
    EXPECT_TRUE(has_elements(y, {15, 15, 15, 15}));
    EXPECT_TRUE(run(dilated, y));
    EXPECT_TRUE(has_elements(y, {30, 30, 30, 30}));
    EXPECT_EQ(control().runs, std::vector(2, Engine::kPlain));

    control().has_engines = false;
    EXPECT_FALSE(run(kTiny, y));
  });
}

TEST(Engines, ThatFailAreAnError) {
  with_fresh_plans([] {
    control().run_status = CUDNN_STATUS_EXECUTION_FAILED;
    EXPECT_TRUE(throws([] { run(kTiny, filled(0)); },
                       "cudnnBackendExecute failed with CUDNN_STATUS_EXECUTION_FAILED: a test"));
    control().run_status = CUDNN_STATUS_SUCCESS;
    EXPECT_EQ(engine_for(Pass::kForward, DType::kFloat32), Engine::kUngrouped);
  });
}

TEST(Tuning, KeepsTheFastestEngineThatIsAllowed) {
  with_fresh_plans([] {
    control().fastest = Engine::kUngrouped;
    EXPECT_EQ(engine_for(Pass::kBackwardData, DType::kFloat32), Engine::kAtomic);
    tessera::cuda::set_tune_convolutions(true);
    EXPECT_EQ(engine_for(Pass::kBackwardData, DType::kFloat32), Engine::kUngrouped);
    EXPECT_EQ(std::ranges::count(control().runs, Engine::kFourier), 0);
    control().runs.clear();
    engine_for(Pass::kBackwardData, DType::kFloat32);
    EXPECT_EQ(control().runs, std::vector{Engine::kUngrouped});
  });
}

TEST(Tuning, YieldsToDeterminism) {
  with_fresh_plans([] {
    tessera::cuda::set_tune_convolutions(true);
    set_deterministic(true);
    engine_for(Pass::kForward, DType::kFloat16);
    EXPECT_EQ(control().runs, std::vector{Engine::kTensorCore});
  });
}

TEST(Tuning, PassesOverEnginesThatRoundBeforeTheyAdd) {
  with_fresh_plans([] {
    tessera::cuda::set_tune_convolutions(true);
    Convolution c = kTiny;
    c.dtype = DType::kFloat16;
    c.accumulates = true;
    EXPECT_TRUE(run(c, filled(1, c.dtype)));
    EXPECT_EQ(control().runs, std::vector{Engine::kPlain});
  });
}

TEST(Tuning, AddsToAResultOnce) {
  with_fresh_plans([] {
    tessera::cuda::set_tune_convolutions(true);
    Convolution c = kTiny;
    c.pass = Pass::kBackwardFilter;
    c.dtype = DType::kFloat16;
    c.accumulates = true;
    const Tensor w = filled(1, c.dtype);
    EXPECT_TRUE(try_convolve(w.device(), c, filled(3, c.dtype).data_ptr(), w.data_ptr(),
                             filled(5, c.dtype).data_ptr()));
    EXPECT_GT(control().runs.size(), 1);
    EXPECT_TRUE(has_elements(w, {31, 31, 31, 31}));
  });
}

TEST(Tuning, PassesOverEnginesThatCannotRun) {
  with_fresh_plans([] {
    tessera::cuda::set_tune_convolutions(true);
    Convolution dilated = kTiny;
    dilated.dtype = DType::kFloat16;
    dilated.dilation[2] = 2;
    control().fastest = Engine::kUngrouped;
    EXPECT_TRUE(run(dilated, filled(0, dilated.dtype)));
    EXPECT_EQ(control().runs.back(), Engine::kTensorCore);
    control().extra_workspace_bytes = kMoreThanADeviceHas;
    EXPECT_EQ(engine_for(Pass::kBackwardData, DType::kFloat16), Engine::kPlain);
  });
}

TEST(Workspace, ThatCannotBeHadLeadsToAnEngineWithLess) {
  with_fresh_plans([] {
    control().extra_workspace_bytes = kMoreThanADeviceHas;
    EXPECT_EQ(engine_for(Pass::kBackwardData, DType::kFloat16), Engine::kPlain);
    set_deterministic(true);
    EXPECT_TRUE(throws([] { run(kTiny, filled(0)); }, "out of memory"));
  });
}

TEST(Workspace, IsAskedForAgainIfNoEngineCouldRun) {
  with_fresh_plans([] {
    control().has_fall_back = false;
    control().extra_workspace_bytes = kMoreThanADeviceHas;
    EXPECT_FALSE(run(kTiny, filled(0)));
    control().extra_workspace_bytes = 0;
    EXPECT_TRUE(run(kTiny, filled(0)));
  });
}

TEST(Cache, KeepsTheMostRecentProblems) {
  with_fresh_plans([] {
    const Tensor x = filled(1);
    const Tensor y = filled(0);
    const auto run_with_stride = [&](std::int64_t stride) {
      Convolution c = kTiny;
      c.stride[2] = stride;
      EXPECT_TRUE(try_convolve(kCUDA, c, x.data_ptr(), x.data_ptr(), y.data_ptr()));
    };
    for (std::int64_t stride = 1; stride <= kMostCachedProblems; ++stride) run_with_stride(stride);
    run_with_stride(1);
    run_with_stride(kMostCachedProblems + 1);  // takes the place of 2
    run_with_stride(1);
    EXPECT_EQ(cache_stats(kCUDA).hits, 2);
    run_with_stride(2);
    EXPECT_EQ(cache_stats(kCUDA).misses, kMostCachedProblems + 2);
    EXPECT_EQ(cache_stats(kCUDA).problems, kMostCachedProblems);
  });
}

TEST(Handles, FollowTheDeviceAndTheStream) {
  with_fresh_plans([] {
    for (int index = 0; index < tessera::cuda::device_count(); ++index) {
      const Device device(DeviceType::kCUDA, index);
      EXPECT_TRUE(run(kTiny, filled(0, DType::kFloat32, device)));
      const tessera::cuda::StreamGuard guard(tessera::cuda::Stream::create(device));
      const Tensor y = filled(0, DType::kFloat32, device);
      EXPECT_TRUE(run(kTiny, y));
      EXPECT_TRUE(has_elements(y, {30, 30, 30, 30}));
    }
  });
}

// Calls of cudnnBackendExecute with one mistake each.
class StandIn : public ::testing::Test {
 protected:
  void SetUp() override { check_status(cudnnCreate(&handle_), "cudnnCreate"); }
  void TearDown() override { cudnnDestroy(handle_); }

  cudnnStatus_t execute() {
    Plans plans({.convolution = kTiny}, {.handle = handle_});
    const Descriptor pack(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
    pack.set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, ids_);
    pack.set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, 3,
             static_cast<const void*>(pointers_.data()));
    pack.set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, workspace_);
    pack.finalize();
    return cudnnBackendExecute(handle_, plans.best()->descriptor.get(), pack.get());
  }

  cudnnHandle_t handle_ = nullptr;
  std::array<Tensor, 4> memory_ = {filled(3), filled(5), filled(0), filled(0)};
  std::array<std::int64_t, 3> ids_ = kOperandIds;
  std::array<void*, 3> pointers_ = {memory_[0].data_ptr(), memory_[1].data_ptr(),
                                    memory_[2].data_ptr()};
  void* workspace_ = memory_[3].data_ptr();
};

TEST_F(StandIn, RunsACorrectCall) {
  EXPECT_EQ(execute(), CUDNN_STATUS_SUCCESS);
  EXPECT_TRUE(has_elements(memory_[2], {30, 30, 30, 30}));
}

TEST_F(StandIn, RefusesADescriptorThatIsNotFinalised) {
  const Descriptor operation(CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR);
  const Descriptor tensor(CUDNN_BACKEND_TENSOR_DESCRIPTOR);
  EXPECT_TRUE(throws([&] { operation.set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, tensor); },
                     "CUDNN_STATUS_BAD_PARAM_NOT_FINALIZED"));
}

TEST_F(StandIn, RefusesHostMemory) {
  alignas(16) std::array<float, 4> on_host = {};
  pointers_[0] = on_host.data();
  EXPECT_EQ(execute(), CUDNN_STATUS_BAD_PARAM);
}

TEST_F(StandIn, RefusesATensorThatIsTooShort) {
  const Tensor shorter = allocate({2}, {.dtype = DType::kFloat32, .device = kCUDA});
  pointers_[2] = shorter.data_ptr();
  EXPECT_EQ(execute(), CUDNN_STATUS_BAD_PARAM);
}

TEST_F(StandIn, RefusesAMisalignedTensor) {
  const Tensor longer = allocate({8}, {.dtype = DType::kFloat32, .device = kCUDA});
  pointers_[2] = static_cast<float*>(longer.data_ptr()) + 1;
  EXPECT_EQ(execute(), CUDNN_STATUS_BAD_PARAM_MISALIGNED_POINTER);
}

TEST_F(StandIn, RefusesAWorkspaceThatIsTooSmallOrMissing) {
  control().extra_workspace_bytes = 8;
  EXPECT_EQ(execute(), CUDNN_STATUS_BAD_PARAM);
  control().extra_workspace_bytes = 0;
  workspace_ = nullptr;
  EXPECT_EQ(execute(), CUDNN_STATUS_BAD_PARAM);
}

TEST_F(StandIn, RefusesAResultThatOverlapsAnInput) {
  pointers_[2] = pointers_[0];
  EXPECT_EQ(execute(), CUDNN_STATUS_BAD_PARAM);
}

TEST_F(StandIn, RefusesAnUnknownId) {
  ids_[1] = 0;
  EXPECT_EQ(execute(), CUDNN_STATUS_BAD_PARAM);
}

TEST_F(StandIn, RefusesTheHandleOrStreamOfAnotherDevice) {
  const Device other(DeviceType::kCUDA, 1);
  {
    const DeviceScope scope(other);
    EXPECT_EQ(execute(), CUDNN_STATUS_BAD_PARAM);
  }
  cudnnSetStream(handle_,
                 static_cast<cudaStream_t>(tessera::cuda::Stream::create(other).native_handle()));
  EXPECT_EQ(execute(), CUDNN_STATUS_BAD_PARAM_STREAM_MISMATCH);
}

TEST_F(StandIn, ShowsACallOnTheWrongStream) {
  tessera::cuda::synchronize();
  const auto side = tessera::cuda::Stream::create();
  cudnnSetStream(handle_, static_cast<cudaStream_t>(side.native_handle()));
  EXPECT_EQ(execute(), CUDNN_STATUS_SUCCESS);
  EXPECT_TRUE(has_elements(memory_[2], {0, 0, 0, 0}));
  side.synchronize();
  EXPECT_TRUE(has_elements(memory_[2], {30, 30, 30, 30}));
}

}  // namespace
}  // namespace tessera::internal::cuda::dnn
