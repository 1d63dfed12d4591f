// What the real NVRTC makes of a kernel for each kind of GPU. No GPU is needed.

#include "tessera/cuda/rtc/compile.h"

#include "gtest/gtest.h"

#include "tessera/tests/harness/assertions.h"

namespace tessera::internal {

extern const cuda::SourceFile kFusedKernelFiles[];

namespace cuda {
namespace {

KernelImage compile_for(int capability) {
  return compile_kernel({.text = R"(
#include "tessera/core/math/elementary.h"
#include "tessera/cuda/kernels/fused/coins.h"
#include "tessera/cuda/kernels/fused/total.h"
#include "tessera/cuda/kernels/fused/walk.h"
namespace tessera::internal::cuda {
__global__ void narrow(BFloat16* to, const Float16* from) {
  begin_kernel();
  *to = cast<BFloat16>(*from);
}
})",
                         .kernel = "tessera::internal::cuda::narrow",
                         .headers = {kFusedKernelFiles}},
                        capability);
}

TEST(CompileKernel, GivesMachineCodeForAKnownGpu) {
  for (const int capability : {75, 80, 90, 120}) {
    const KernelImage image = compile_for(capability);
    EXPECT_EQ(image.architecture, capability);
    EXPECT_TRUE(image.code.starts_with("\177ELF"));
    EXPECT_NE(image.code.find(image.symbol), std::string::npos);
  }
}

TEST(CompileKernel, GivesPtxOfAnOlderGpuForAnUnknownOne) {
  const KernelImage image = compile_for(99);
  EXPECT_EQ(image.architecture, 90);
  EXPECT_NE(image.code.find(".target sm_90"), std::string::npos);
  EXPECT_NE(image.code.find(".entry " + image.symbol), std::string::npos);
  EXPECT_NE(image.code.find("griddepcontrol.wait"), std::string::npos);
}

TEST(CompileKernel, RefusesAGpuThatIsTooOld) {
  EXPECT_TRUE(harness::throws([] { compile_for(20); }, "a GPU as old as sm_20"));
}

}  // namespace
}  // namespace cuda
}  // namespace tessera::internal
