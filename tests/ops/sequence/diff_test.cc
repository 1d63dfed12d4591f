#include "tessera/ops/diff.h"

#include <cstdint>

#include "gtest/gtest.h"

#include "tessera/core/internal/make_tensor.h"

namespace tessera::harness {
namespace {

TEST(Diff, TakesNoStepsOnAnEmptyTensor) {
  constexpr std::int64_t kLength = std::int64_t{1} << 40;
  const Tensor x = internal::allocate({0, kLength}, {.dtype = DType::kFloat32});
  EXPECT_EQ(diff(x, {.n = kLength - 3}).size(1), 3);
  EXPECT_EQ(diff(x, {.n = 2 * kLength}).size(1), 0);
}

}  // namespace
}  // namespace tessera::harness
