// The stand-in can fail: each test plants a mistake that a caller of cuBLAS could make.

#include <cublas_v2.h>

#include <cstddef>
#include <cstdint>
#include <thread>

#include "gtest/gtest.h"

#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/cuda/blas/handle.h"
#include "tessera/cuda/stream.h"
#include "tessera/tests/harness/assertions.h"

namespace tessera::harness {
namespace {

using internal::cuda::BlasScope;

Tensor on_gpu(const Input& x, DType dtype = DType::kFloat32) {
  return internal::on_device(x.make(dtype), kCUDA);
}

constexpr float kOne = 1;
constexpr float kZero = 0;

// A correct call, for a test to spoil. A column-major matrix has a row of the tensor per column.
struct Call {
  cublasStatus_t gemm(cublasHandle_t handle) const {
    return cublasGemmEx_64(handle, CUBLAS_OP_N, CUBLAS_OP_N, 2, 1, k, alpha, a_data, a_type, lda,
                           b.data_ptr(), CUDA_R_32F, k, &kZero, c.data_ptr(), CUDA_R_32F, 2,
                           CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
  }

  Tensor a = on_gpu(literal({{1, 2, -1}, {3, 4, -1}}));  // with a row of padding
  Tensor b = on_gpu(literal({10, 100}));
  Tensor c = on_gpu(literal({0, 0}));
  std::int64_t k = 2;
  std::int64_t lda = 3;
  const void* a_data = a.data_ptr();
  cudaDataType a_type = CUDA_R_32F;
  const void* alpha = &kOne;
};

class CuBlasStandIn : public ::testing::Test {
 protected:
  cublasStatus_t gemm() const { return call_.gemm(blas_.handle()); }

  BlasScope blas_{kCUDA, 1};
  Call call_;
};

TEST_F(CuBlasStandIn, ComputesACorrectCall) {
  EXPECT_EQ(gemm(), CUBLAS_STATUS_SUCCESS);
  EXPECT_TRUE(has_elements(call_.c, {310, 420}));
}

TEST_F(CuBlasStandIn, AHandleGetsItsMemoryFromTheCache) {
  std::size_t free = 0;
  ASSERT_EQ(cudaMemGetInfo(&free, nullptr), cudaSuccess);
  const std::int64_t nearly_all = static_cast<std::int64_t>(free) - (4 << 20);
  internal::allocate({nearly_all}, {.dtype = DType::kUInt8, .device = kCUDA});
  cublasHandle_t handle = nullptr;
  EXPECT_EQ(cublasCreate(&handle), CUBLAS_STATUS_ALLOC_FAILED);
  const std::jthread other([] { EXPECT_NO_THROW(BlasScope(kCUDA, 1)); });
}

TEST_F(CuBlasStandIn, RefusesALeadingDimensionThatIsTooSmall) {
  call_.lda = 1;
  EXPECT_TRUE(throws([&] { internal::cuda::check_status(gemm(), "cublasGemmEx"); },
                     "cublasGemmEx failed with CUBLAS_STATUS_INVALID_VALUE"));
}

TEST_F(CuBlasStandIn, RefusesALeadingDimensionThatLeavesTheTensor) {
  call_.lda = 5;
  EXPECT_EQ(gemm(), CUBLAS_STATUS_EXECUTION_FAILED);
}

TEST_F(CuBlasStandIn, GivesWrongElementsForAnyOtherWrongLeadingDimension) {
  call_.lda = 2;
  EXPECT_EQ(gemm(), CUBLAS_STATUS_SUCCESS);
  EXPECT_TRUE(has_elements(call_.c, {-90, 320}));
}

TEST_F(CuBlasStandIn, RefusesOperandsOfDifferentTypes) {
  call_.a_type = CUDA_R_16F;
  EXPECT_EQ(gemm(), CUBLAS_STATUS_NOT_SUPPORTED);
}

TEST_F(CuBlasStandIn, RefusesAMisalignedMatrix) {
  call_.a_data = static_cast<const char*>(call_.a_data) + 2;
  EXPECT_EQ(gemm(), CUBLAS_STATUS_EXECUTION_FAILED);
}

TEST_F(CuBlasStandIn, RefusesAMatrixInHostMemory) {
  const float elements[6] = {};
  call_.a_data = elements;
  EXPECT_EQ(gemm(), CUBLAS_STATUS_EXECUTION_FAILED);
}

TEST_F(CuBlasStandIn, RefusesAFactorInDeviceMemory) {
  call_.alpha = call_.b.data_ptr();
  EXPECT_EQ(gemm(), CUBLAS_STATUS_EXECUTION_FAILED);
}

TEST_F(CuBlasStandIn, RefusesTheHandleOfAnotherDevice) {
  const internal::cuda::DeviceScope other(Device(DeviceType::kCUDA, 1));
  EXPECT_EQ(gemm(), CUBLAS_STATUS_EXECUTION_FAILED);
}

TEST_F(CuBlasStandIn, RefusesAWorkspaceThatHasBeenFreed) {
  {
    const BlasScope ended(kCUDA, 1);  // sets up the same handle
  }
  EXPECT_EQ(gemm(), CUBLAS_STATUS_EXECUTION_FAILED);
}

TEST_F(CuBlasStandIn, WorksInTheOrderOfItsStream) {
  const cuda::Stream side = cuda::Stream::create();
  ASSERT_EQ(cublasSetStream(blas_.handle(), static_cast<cudaStream_t>(side.native_handle())),
            CUBLAS_STATUS_SUCCESS);
  EXPECT_EQ(gemm(), CUBLAS_STATUS_SUCCESS);
  EXPECT_TRUE(has_elements(call_.c, {0, 0}));
  side.synchronize();
  EXPECT_TRUE(has_elements(call_.c, {310, 420}));
}

TEST_F(CuBlasStandIn, RoundsPartialSumsUnlessThatIsDisallowed) {
  const Tensor x = on_gpu(literal({256, 256}), DType::kFloat16);
  const Tensor sum = on_gpu(literal(0), DType::kFloat16);
  constexpr float kQuarter = 0.25;
  for (const cublasMath_t mode :
       {CUBLAS_DEFAULT_MATH, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION}) {
    ASSERT_EQ(cublasSetMathMode(blas_.handle(), mode), CUBLAS_STATUS_SUCCESS);
    EXPECT_EQ(
        cublasGemmEx_64(blas_.handle(), CUBLAS_OP_T, CUBLAS_OP_N, 1, 1, 2, &kQuarter, x.data_ptr(),
                        CUDA_R_16F, 2, x.data_ptr(), CUDA_R_16F, 2, &kZero, sum.data_ptr(),
                        CUDA_R_16F, 1, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT),
        CUBLAS_STATUS_SUCCESS);
    EXPECT_TRUE(has_elements(sum, mode == CUBLAS_DEFAULT_MATH ? kInf : 32768));
  }
}

TEST_F(CuBlasStandIn, ChecksTheMatricesOfAnArrayOfPointers) {
  const Tensor pointers =
      internal::on_device(tensor({reinterpret_cast<std::int64_t>(call_.a_data)}), kCUDA);
  const Tensor pivots = on_gpu(literal({0, 0}), DType::kInt32);
  const Tensor info = on_gpu(literal(-1), DType::kInt32);
  const auto factor = [&](int lda) {
    return cublasSgetrfBatched(blas_.handle(), 2, static_cast<float* const*>(pointers.data_ptr()),
                               lda, static_cast<int*>(pivots.data_ptr()),
                               static_cast<int*>(info.data_ptr()), 1);
  };
  EXPECT_EQ(factor(1), CUBLAS_STATUS_INVALID_VALUE);
  EXPECT_EQ(factor(3), CUBLAS_STATUS_SUCCESS);
  EXPECT_TRUE(has_elements(call_.a, {{2, 0.5, -1}, {4, 1, -1}}));
  EXPECT_TRUE(has_elements(pivots, {2, 2}));
  EXPECT_TRUE(has_elements(info, 0));
  const auto overrun = [&] {
    factor(5);
    cuda::current_stream().synchronize();
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_DEATH(overrun(), "out of range|use-after-poison");
}

}  // namespace
}  // namespace tessera::harness
