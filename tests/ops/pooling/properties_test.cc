#include "gtest/gtest.h"

#include "tessera/tests/ops/pooling/pool_cases.h"

namespace tessera::harness {
namespace {

constexpr int kCases = 250;

TEST(PoolingProperties, MaximaAreThoseOfThePlainDefinition) { check_random_maxima(kCases, kCPU); }

TEST(PoolingProperties, AveragesAreThoseOfThePlainDefinition) {
  check_random_averages(kCases, kCPU);
}

TEST(PoolingProperties, TheInteriorOfALongRowNeedsNoMasks) {
  for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
    for (std::int64_t stride = 1; stride <= 4; ++stride) {
      PoolCase c;
      c.shape = {1, 1, 701};
      c.dtype = dtype;
      c.pool.kernel = {5};
      c.pool.stride = {stride};
      c.pool.padding = {2};
      c.pool.dilation = {1};
      for (const std::int64_t kind : {0, 1}) check_maxima(c, kCPU, kind);
      check_averages(c, kCPU);
    }
  }
}

}  // namespace
}  // namespace tessera::harness
