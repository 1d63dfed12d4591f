// Kernels that are compiled at run time: what is kept, and what a mistake in one gives.

#include "tessera/cuda/rtc/kernel_cache.h"

#include <string>

#include "gtest/gtest.h"

#include "tessera/tests/harness/assertions.h"

#ifdef TESSERA_CUDA_STAND_IN
#include "tessera/cuda/host/nvrtc/real_nvrtc.h"
#endif

namespace tessera::internal {

extern const cuda::SourceFile kFusedKernelFiles[];

namespace cuda {
namespace {

using harness::throws;

KernelSource kernel_with(const std::string& statements) {
  return {.text = R"(#include "tessera/cuda/kernels/begin.h"
__global__ void run(int* x) { tessera::internal::cuda::begin_kernel(); )" +
                  statements + " }\n",
          .kernel = "run",
          .headers = {kFusedKernelFiles}};
}

void launch_on(const LoadedKernel& kernel, const Tensor& x) {
  void* data = x.data_ptr();
  kernel.launch({.device = kCUDA, .blocks = 1, .threads = 1}, static_cast<void*>(&data));
}

Tensor counter() { return tensor(0, {.dtype = DType::kInt32, .device = kCUDA}); }

TEST(KernelCache, DropsTheOldestThatNobodyHoldsOnceItHasRun) {
  KernelCache cache(kCUDA, /*spare=*/1);
  const Tensor x = counter();
  const auto held = cache.get(kernel_with("*x += 1;"));
  for (const char* const statement : {"*x += 10;", "*x += 100;", "*x += 1000;"}) {
    launch_on(*cache.get(kernel_with(statement)), x);
  }
  launch_on(*held, x);
  EXPECT_EQ(x.item<int>(), 1111);
  EXPECT_EQ(cache.get(kernel_with("*x += 1;")), held);
  cache.get(kernel_with("*x += 100;"));
  EXPECT_EQ(cache.misses(), 4);
  cache.get(kernel_with("*x += 10;"));
  EXPECT_EQ(cache.misses(), 5);
}

TEST(KernelCache, GivesTheCompilersMessageEveryTime) {
  KernelCache cache(kCUDA);
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_TRUE(throws([&] { cache.get(kernel_with("*x = no_such_name;")); }, "no_such_name"));
  }
}

#ifdef TESSERA_CUDA_STAND_IN

TEST(NvrtcStandIn, RefusesWhatOnlyTheHostCompilerAccepts) {
  if (!cuda_stand_in::has_real_nvrtc()) GTEST_SKIP() << "There is no real NVRTC to ask.";
  EXPECT_TRUE(throws([] { compile_kernel(kernel_with("*x = std::is_void_v<void>;"), 90); },
                     "The real NVRTC says"));
}

TEST(NvrtcStandInDeathTest, ChecksAccesses) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto overrun = [] {
    const Tensor x = counter();
    launch_on(*KernelCache::of(kCUDA).get(kernel_with("x[2] = 1;")), x);
    static_cast<void>(x.item<int>());
  };
  EXPECT_DEATH(overrun(),
               "a write of 4 bytes .* is out of range|use-after-poison.*WRITE of size 4");
}

#endif

}  // namespace
}  // namespace cuda
}  // namespace tessera::internal
