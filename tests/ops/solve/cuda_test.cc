// What the records do not reach on a GPU: layouts, singular and extreme matrices, and both sizes of
// team in complete pivoting.

#include <cstdint>

#include "gtest/gtest.h"

#include "tessera/autograd/gradcheck.h"
#include "tessera/core/internal/check.h"
#include "tessera/cuda/precision.h"
#include "tessera/cuda/stream.h"
#include "tessera/ops/det.h"
#include "tessera/ops/internal/cofactor_slope.h"
#include "tessera/ops/internal/cofactors.h"
#include "tessera/ops/inv.h"
#include "tessera/ops/solve.h"
#include "tessera/tests/harness/assertions.h"
#include "tessera/tests/harness/on_gpu.h"
#include "tessera/tests/ops/solve/plain_solve.h"

namespace tessera::harness {
namespace {

using internal::cofactor_slope;
using internal::cofactors;

constexpr Tolerance kTolerance = {.relative = 32, .absolute = 32};
constexpr Tolerance kRelative = {.relative = 8};

// One size for a thread, and one for a block.
constexpr std::int64_t kSizes[] = {4, 13};

TEST(CudaSolve, AnyStridesAndBroadcasting) {
  const cuda::StreamGuard guard(cuda::Stream::create());
  for (const std::int64_t n : kSizes) {
    const Tensor matrices = well_conditioned({2, 3}, n).make();
    for (const Layout layout : kStridedLayouts) {
      SCOPED_TRACE(to_string(layout));
      const Tensor laid_out = with_layout(matrices, layout);
      const Tensor a = layout == Layout::kGaps ? expanded_along(laid_out, 1) : laid_out;
      const Tensor b = with_layout(uniform({2, 1, 3, n, 5}).make(), layout);
      EXPECT_TRUE(is_close(inv(on_gpu(a)), inv(a), kTolerance));
      EXPECT_TRUE(is_close(det(on_gpu(a)), det(a), kTolerance));
      EXPECT_TRUE(is_close(cofactors(on_gpu(a)), cofactors(a), kTolerance));
      EXPECT_TRUE(is_close(solve(on_gpu(a), on_gpu(b)), solve(a, b), kTolerance));
    }
  }
}

// Several panels, with a narrow last one.
TEST(CudaSolve, LargeMatricesAreFactoredInPanels) {
  constexpr std::int64_t kLarge = 101;
  for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
    const Tensor a = well_conditioned({2}, kLarge).make(dtype);
    const Tensor b = uniform({2, kLarge, 70}).make(dtype);
    EXPECT_TRUE(is_close(inv(on_gpu(a)), inv(a), kTolerance));
    EXPECT_TRUE(is_close(det(on_gpu(a)), det(a), kTolerance));
    EXPECT_TRUE(is_close(cofactors(on_gpu(a)), cofactors(a), kTolerance));
    EXPECT_TRUE(is_close(solve(on_gpu(a), on_gpu(b)), solve(a, b), kTolerance));
  }
  const Tensor singular = on_gpu(padded({{1, 2}, {2, 4}}, kLarge));
  EXPECT_TRUE(has_elements(det(singular), 0));
  EXPECT_TRUE(throws([&] { inv(singular); }, "A must be invertible"));
  EXPECT_TRUE(has_elements(det(on_gpu(padded({{0, 1}, {kNaN, 2}}, kLarge))), kNaN));
}

TEST(CudaSolve, NeverUsesTf32) {
  const Tensor a = on_gpu(well_conditioned({}, 192).make());  // its products are not all thin
  const Tensor expected = inv(a);
  cuda::set_allow_tf32(true);
  EXPECT_TRUE(is_identical(inv(a), expected));
  EXPECT_TRUE(cuda::allow_tf32());
  cuda::set_allow_tf32(false);
}

TEST(CudaSolve, NamesTheFirstSingularMatrixAtOnce) {
  for (const std::int64_t n : kSizes) {
    Array matrices(well_conditioned({3, 1, 90}, n).make());
    for (std::int64_t j = 0; j < n; ++j) matrices(1, 0, 77, j, 2) = matrices(2, 0, 5, 1, j) = 0;
    const Tensor a = on_gpu(matrices.to_tensor());
    const char* const message =
        "A must be invertible, got a singular matrix at batch element [1, 0, 77]";
    EXPECT_TRUE(throws([&] { inv(a); }, internal::concat("inv: ", message)));
    EXPECT_TRUE(throws([&] { solve(a, on_gpu(uniform({n}).make())); }, message));
    EXPECT_TRUE(throws([&] { solve(a, on_gpu(uniform({2, 1, 2, 1, n, 1}).make())); }, message));
  }
}

TEST(CudaSolve, NaNStaysInItsMatrix) {
  EXPECT_TRUE(
      has_elements(inv(on_gpu(tensor({{{kNaN, 1.0}, {1.0, 2.0}}, {{2.0, 0.0}, {0.0, 4.0}}}))),
                   {{{kNaN, kNaN}, {kNaN, kNaN}}, {{0.5, 0}, {0, 0.25}}}));
  for (const std::int64_t n : kSizes) {
    EXPECT_TRUE(has_elements(det(on_gpu(padded({{0, 1}, {kNaN, 2}}, n))), kNaN));
    EXPECT_TRUE(has_elements(det(on_gpu(padded({{0, kNaN}, {0, 2}}, n))), kNaN));
    EXPECT_TRUE(has_elements(det(on_gpu(padded({{kInf, 1}, {1, 2}}, n))), kInf));
  }
}

TEST(CudaSolve, LosesNothingToTheRangeOfTheDType) {
  for (const std::int64_t n : kSizes) {
    for (const Tensor& a :
         {padded({{1e20, 0, 0, 0}, {0, 1e20, 0, 0}, {0, 0, 1e-15, 0}, {0, 0, 0, 1e-15}}, n),
          padded({{1e30, 1e30}, {1e-30, 2e-30}}, n), padded({{1e30, 1e-30}, {1e30, 2e-30}}, n),
          padded({{3e38, 3e38, 0}, {-3e38, 3e38, 0}, {0, 0, 1e-40}}, n),
          padded({{1e300, 1e300}, {1e-300, 2e-300}}, n, DType::kFloat64),
          padded({{1e300, 1e-300}, {1e300, 2e-300}}, n, DType::kFloat64)}) {
      EXPECT_TRUE(is_close(det(on_gpu(a)), plain_determinant(Array(a)), kRelative));
      EXPECT_TRUE(is_close(inv(on_gpu(a)), plain_inverse(Array(a)), kRelative));
    }
    // The pivots are ordinary, but the substitution overflows. There are more columns than rows.
    const Ints sizes = {n, n + 2};
    const Tensor b = computed(sizes, [](IntList at) { return at[0] < 2 ? 3e38 : 0; }).make();
    const Tensor x = computed(sizes, [](IntList at) { return at[0] == 1 ? 3e38 : 0; }).make();
    EXPECT_TRUE(is_close(solve(on_gpu(padded({{0.5, 1}, {-0.5, 1}}, n)), on_gpu(b)), x, kRelative));
  }
}

TEST(CudaDet, NoProductOfPivotsOverflowsOnTheWay) {
  const Tensor a = computed({40, 40}, [](IntList at) -> Real {
                     return at[0] != at[1] ? 0 : at[0] < 20 ? 0x1p200 : 0x1p-200;
                   }).make(DType::kFloat64);
  EXPECT_TRUE(has_elements(det(on_gpu(a)), 1));
  for (const double scale : {1e30, 1e-30}) {
    const Tensor diagonal = padded({{scale, 0}, {0, scale}}, 2);
    EXPECT_TRUE(is_close(cofactors(on_gpu(diagonal)), diagonal, kRelative));
  }
}

TEST(CudaDet, TwoDerivativesAreRightAtSingularMatrices) {
  for (const std::int64_t n : kSizes) {
    const Tensor direction = uniform({n, n}).make(DType::kFloat64);
    Array a(well_conditioned({}, n).make(DType::kFloat64));
    for (std::int64_t column = 1; column < 4; ++column) {  // each lowers the rank
      for (std::int64_t i = 0; i < n; ++i) a(i, column) = column == 1 ? a(i, 0) : 0;
      const Tensor x = a.to_tensor();
      EXPECT_TRUE(is_close(cofactors(on_gpu(x)), plain_cofactors(a), kTolerance));
      EXPECT_TRUE(is_close(cofactor_slope(on_gpu(x), on_gpu(direction)),
                           cofactor_slope(x, direction), kTolerance));
    }
  }
  EXPECT_TRUE(has_elements(cofactor_slope(on_gpu(tensor({{1.0, 2.0}, {2.0, 4.000001}})),
                                          on_gpu(tensor({{1.0, 2.0}, {3.0, 4.0}}))),
                           {{4, -3}, {-2, 1}}, kRelative));
}

// There is scratch space for fewer teams than this.
TEST(CudaDet, ATeamTakesSeveralMatrices) {
  const Tensor a = well_conditioned({7400}, 8).make();
  const Tensor direction = uniform(a.sizes()).make();
  EXPECT_TRUE(is_close(cofactor_slope(on_gpu(a), on_gpu(direction)), cofactor_slope(a, direction),
                       kTolerance));
}

TEST(CudaDet, HasAThirdDerivative) {
  const auto leaf = [](const Input& x) { return on_gpu(x.make(DType::kFloat64)).requires_grad_(); };
  EXPECT_TRUE(autograd::gradcheck([](TensorList x) { return cofactor_slope(x[0], x[1]); },
                                  {leaf(well_conditioned({}, 3)), leaf(uniform({3, 3}))}));
}

}  // namespace
}  // namespace tessera::harness
