// Each way that a product takes on a GPU. Where elements are small integers, every sum is exact in
// any order, and a result must have the bits of the CPU's.

#include <array>
#include <cstdint>
#include <random>
#include <thread>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/autograd/grad.h"
#include "tessera/core/internal/check.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/cuda/device.h"
#include "tessera/cuda/memory.h"
#include "tessera/cuda/precision.h"
#include "tessera/cuda/stream.h"
#include "tessera/ops/addmm.h"
#include "tessera/ops/linalg/product.h"
#include "tessera/ops/linear.h"
#include "tessera/ops/matmul.h"
#include "tessera/ops/mm.h"
#include "tessera/ops/t.h"
#include "tessera/tests/harness/assertions.h"
#include "tessera/tests/harness/on_gpu.h"

namespace tessera::harness {
namespace {

using internal::on_device;

Tensor filled(IntList sizes, double value, DType dtype = DType::kFloat32) {
  return on_gpu(uniform(sizes, value, value).make(dtype));
}

Tensor integers(IntList sizes, DType dtype = DType::kFloat32, std::uint64_t seed = 0) {
  return internal::as_dtype(uniform(sizes, -2, 2).make(DType::kInt8, seed), dtype);
}

struct Shape {
  Ints batch;
  std::int64_t m;
  std::int64_t n;
  std::int64_t k;
};

class Cases {
 public:
  std::int64_t up_to(std::int64_t high) { return 1 + static_cast<std::int64_t>(random_() % high); }

  // Checks c = beta * addend - 3 * a @ b, with drawn layouts, broadcasting and kind of addend.
  void check(const Shape& shape, DType a_dtype, DType b_dtype, DType c_dtype) {
    const auto& [batch, m, n, k] = shape;
    const Tensor a = sometimes_expanded(draw(batch, m, k, a_dtype));
    const Tensor b = sometimes_expanded(draw(some_of(batch), k, n, b_dtype));
    const Ints results = up_to(3) == 1 ? some_of(batch) : batch;
    const Tensor c = draw(results, m, n, c_dtype);
    const std::array addends = {Tensor(), c, draw({}, 1, n, c_dtype), draw({}, m, 1, c_dtype),
                                draw(some_of(results), m, n, a_dtype)};
    const Tensor& addend = addends.at(random_() % addends.size());
    const std::int64_t beta = up_to(2);

    const auto compute = [&](Device device) {
      Tensor out = replicate(c, device);
      const Tensor term = addend.defined() && !addend.is_same(c) ? replicate(addend, device) : out;
      const internal::Matrices added(term);
      multiply_into(internal::Matrices(out), internal::Matrices(replicate(a, device)),
                    internal::Matrices(replicate(b, device)), addend.defined() ? &added : nullptr,
                    -3, beta);
      return out;
    };
    EXPECT_TRUE(is_close(compute(kCUDA), compute(kCPU), kExact))
        << internal::concat(a_dtype, a.sizes(), a.strides(), " @ ", b_dtype, b.sizes(), b.strides(),
                            " to ", c_dtype, c.sizes(), c.strides());
  }

 private:
  Ints some_of(Ints batch) {
    for (std::int64_t& size : batch) size = up_to(3) == 1 ? 1 : size;
    return batch;
  }

  Tensor draw(Ints sizes, std::int64_t rows, std::int64_t cols, DType dtype) {
    sizes.insert(sizes.end(), {rows, cols});
    const Layout layout = up_to(3) == 1 ? Layout::kContiguous
                                        : kStridedLayouts.at(random_() % kStridedLayouts.size());
    return with_layout(integers(sizes, dtype, random_()), layout);
  }

  Tensor sometimes_expanded(const Tensor& x) {
    return up_to(6) == 1 && x.numel() > 0 ? expanded_along(x, up_to(x.dim()) - 1) : x;
  }

  std::mt19937_64 random_{7};  // NOLINT(bugprone-random-generator-seed): the same cases every run
};

// Those of a, b and c that operators and their gradients bring together.
constexpr std::array<DType, 3> kFloatingCases[] = {
    {DType::kFloat32, DType::kFloat32, DType::kFloat32},
    {DType::kFloat64, DType::kFloat64, DType::kFloat64},
    {DType::kFloat16, DType::kFloat16, DType::kFloat16},
    {DType::kBFloat16, DType::kBFloat16, DType::kBFloat16},
    {DType::kFloat16, DType::kFloat16, DType::kFloat32},
    {DType::kFloat32, DType::kBFloat16, DType::kBFloat16}};

TEST(CudaProduct, AnyBatchesStridesAndDTypes) {
  Cases cases;
  for (const auto& [a, b, c] : kFloatingCases) {
    for (int i = 0; i < 120; ++i) {
      Ints batch(cases.up_to(4) - 1);
      for (std::int64_t& size : batch) size = cases.up_to(4);
      // Multiples of 8 are aligned, which arrays of pointers and the bias epilogue need.
      const auto size = [&] { return i % 2 == 0 ? 8 * cases.up_to(2) : cases.up_to(11); };
      cases.check({batch, size(), size(), i % 20 == 0 ? 0 : size()}, a, b, c);
    }
  }
}

// Multiples of 4 are loaded in packs, either way. The depths take each level of a block's tree.
TEST(CudaProduct, ThinProductsInPacksAndSingly) {
  Cases cases;
  const DType dtype = DType::kFloat32;
  for (const std::int64_t k : {1, 4, 7, 36, 260, 2052}) {
    for (int i = 0; i < 24; ++i) {
      const std::int64_t most = k < 100 ? 12 : 3;
      const auto size = [&] { return i % 3 == 0 ? cases.up_to(4 * most) : 4 * cases.up_to(most); };
      cases.check({i % 4 == 0 ? Ints{2} : Ints{}, size(), size(), k}, dtype, dtype, dtype);
    }
  }
}

TEST(CudaProduct, AThinProductReadsAnyOperandInPlace) {
  const Tensor x = on_gpu(with_layout(integers({9, 9}), Layout::kGaps));
  const std::int64_t before = cuda::memory_stats().allocations;
  addmm(x, x, x);
  EXPECT_EQ(cuda::memory_stats().allocations - before, 1);
}

TEST(CudaProduct, TheEdgesOfATileSpreadNoInfinity) {
  const Tensor a = on_gpu(tensor({{kInf, 1.0, 1.0}, {1.0, 1.0, 1.0}}));
  EXPECT_TRUE(has_elements(mm(a, filled({3, 1}, 2)), {{kInf}, {6}}));
}

// Too deep to be thin.
TEST(CudaProduct, Float32ThroughCuBlas) {
  Cases cases;
  const DType dtype = DType::kFloat32;
  for (int i = 0; i < 12; ++i) cases.check({Ints(i % 2, 2), 8, 4 + i, 4100}, dtype, dtype, dtype);
}

TEST(CudaProduct, APlanServesOtherOperandsOfItsKind) {
  const DType half = DType::kFloat16;
  const Tensor x = filled({8, 8}, 1, half);
  const std::array biases = {filled({8}, 1, half), filled({8}, 2, half), Tensor()};
  const std::array expected = {9, 10, 8};
  for (std::size_t i = 0; i < biases.size(); ++i) {
    EXPECT_TRUE(is_identical(linear(x, x, biases.at(i)), filled({8, 8}, expected.at(i), half)));
  }
}

TEST(CudaProduct, LongBatchesOfTinyMatrices) {
  Cases cases;
  for (int i = 0; i < 6; ++i) {
    const Shape shape = {{3, 41}, cases.up_to(8), cases.up_to(8), cases.up_to(16)};
    for (const auto& [a, b, c] : kFloatingCases) cases.check(shape, a, b, c);
    cases.check(shape, DType::kInt16, DType::kInt16, DType::kInt16);
    cases.check({{40}, 9, 21, 1}, DType::kFloat32, DType::kFloat32, DType::kFloat32);
  }
}

TEST(CudaProduct, FewLongSums) {
  Cases cases;
  for (const std::int64_t k : {1024, 4096, 4097, 20000}) {
    const Shape shape = {{2}, cases.up_to(4), cases.up_to(3), k};
    for (const auto& [a, b, c] : kFloatingCases) cases.check(shape, a, b, c);
    cases.check(shape, DType::kInt8, DType::kInt8, DType::kInt8);
  }
}

TEST(CudaProduct, IntegersAcrossTiles) {
  Cases cases;
  for (const DType dtype : (kNumeric - kFloating).to_vector()) {
    for (const Shape& shape :
         {Shape{{}, 64, 64, 16}, Shape{{2}, 65, 130, 33}, Shape{{2, 2}, 70, 3, 5}}) {
      cases.check(shape, dtype, dtype, dtype);
    }
  }
  const Tensor large = on_gpu(tensor({{std::int64_t{1} << 40, std::int64_t{3}}}));
  EXPECT_TRUE(has_elements(mm(large, t(large)), {{9}}));  // 2^80 wraps to 0
}

TEST(CudaProduct, LongSumsKeepTheirAccuracyInAnyLayout) {
  const Tensor tenths = uniform({2, 1000000}, 0.1, 0.1).make();
  const Tensor ones = expanded_along(filled({1000000, 2}, 1), 0);
  for (const Layout layout : {Layout::kContiguous, Layout::kTransposed}) {
    EXPECT_TRUE(has_elements(mm(on_gpu(with_layout(tenths, layout)), ones),
                             {{1e5, 1e5}, {1e5, 1e5}}, {.relative = 8}));
  }
}

TEST(CudaProduct, SixteenBitFloatsAreRoundedOnce) {
  const DType half = DType::kFloat16;  // whose largest number is 65504
  const Tensor a = filled({8, 64}, 32, half);
  const Tensor b = filled({64, 8}, 64, half);
  const Tensor expected = filled({8, 8}, 32768, half);
  EXPECT_TRUE(is_identical(addmm(filled({}, 0, half), a, b, {.alpha = 0.25}), expected));
  EXPECT_TRUE(is_identical(addmm(filled({8}, 0, half), a, b, {.alpha = 0.25}), expected));
  EXPECT_TRUE(is_identical(addmm(filled({8, 8}, -49152, half), a, b, {.beta = 2}), expected));
}

TEST(CudaProduct, UsesTf32OnlyOnRequest) {
  constexpr double kFine = 1 + 0x1p-14;
  const Tensor a = filled({256, 256}, kFine);
  const Tensor b = filled({1024, 256}, 1);  // too large to be thin
  const Tensor bias = filled({1024}, 0);
  for (const bool allowed : {true, false}) {
    cuda::set_allow_tf32(allowed);
    const Tensor expected = filled({256, 1024}, allowed ? 256 : 256 * kFine);
    EXPECT_TRUE(is_identical(linear(a, b), expected));
    EXPECT_TRUE(is_identical(linear(a, b, bias), expected));
  }
}

TEST(CudaProduct, CopiesNothingThatCuBlasCanAddress) {
  const auto allocations = [](const Tensor& a, const Tensor& b) {
    const std::int64_t before = cuda::memory_stats().allocations;
    const Tensor product = matmul(a, b);
    return cuda::memory_stats().allocations - before;
  };
  const auto laid_out = [](IntList sizes, Layout layout) {
    return on_gpu(with_layout(integers(sizes, DType::kFloat64), layout));
  };
  constexpr std::int64_t kResultAndWorkspace = 2;
  for (const Layout a : {Layout::kContiguous, Layout::kTransposed, Layout::kPaddedRows}) {
    for (const Layout b : {Layout::kContiguous, Layout::kTransposed, Layout::kOffset}) {
      EXPECT_EQ(allocations(laid_out({5, 9, 10}, a), laid_out({10, 11}, b)), kResultAndWorkspace);
      EXPECT_EQ(allocations(laid_out({9, 10}, a), laid_out({5, 10, 11}, b)), kResultAndWorkspace);
    }
  }
  EXPECT_EQ(allocations(laid_out({9, 10}, Layout::kContiguous), laid_out({10}, Layout::kGaps)),
            kResultAndWorkspace);
  // An array of pointers.
  EXPECT_EQ(allocations(filled({4, 1, 8, 8}, 1), filled({3, 8, 8}, 1)), kResultAndWorkspace + 1);
  // None for matrices that are less aligned than their rows are long.
  const Tensor shifted = internal::make_alias(filled({97}, 1), {4, 1, 8, 3}, {24, 0, 1, 8}, 1);
  EXPECT_EQ(allocations(shifted, filled({3, 3, 8}, 1)), kResultAndWorkspace);
}

TEST(CudaProduct, AddsTheBiasWhereCuBlasLtRefusesASlice) {
  const DType half = DType::kFloat16;
  const Tensor slice = internal::make_alias(filled({8, 24}, 2, half), {8, 16}, {24, 1}, 0);
  EXPECT_TRUE(is_identical(linear(filled({8, 16}, 1, half), slice, filled({8}, 3, half)),
                           filled({8, 8}, 35, half)));
}

TEST(CudaProduct, LeavesNoMemoryInUse) {
  const Tensor x = filled({9, 9}, 1, DType::kFloat64);
  const std::int64_t before = cuda::memory_stats().allocated_bytes;
  mm(x, x);
  EXPECT_EQ(cuda::memory_stats().allocated_bytes, before);
}

TEST(CudaProduct, AWeightUsedTwiceAccumulatesItsGradient) {
  for (const DType dtype : kFloating.to_vector()) {
    const auto gradient = [&](Device device) {
      const Tensor w = on_device(integers({5, 5}, dtype), device).requires_grad_();
      const Tensor x = on_device(integers({2, 5, 3}, dtype, 1), device);
      return autograd::grad(matmul(w, matmul(w, x)), w, {.grad_outputs = {x}})[0];
    };
    EXPECT_TRUE(is_close(gradient(kCUDA), gradient(kCPU), kExact));
  }
}

TEST(CudaProduct, FollowsTheStreamAndTheDeviceOfEachThread) {
  const Tensor x = integers({12, 12}, DType::kFloat16);
  const Tensor bias = integers({12}, DType::kFloat16);
  const Tensor expected = linear(mm(x, x), x, bias);
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([&] {
      for (int round = 0; round < 4; ++round) {
        const Device device(DeviceType::kCUDA, round % cuda::device_count());
        const cuda::StreamGuard guard(cuda::Stream::create(device));
        const Tensor y = on_device(x, device);
        EXPECT_TRUE(is_close(linear(mm(y, y), y, on_device(bias, device)), expected, kExact));
      }
    });
  }
}

}  // namespace
}  // namespace tessera::harness
