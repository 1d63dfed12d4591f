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

TEST(PoolingProperties, WindowsFarApartAreLoadedWhole) {
  for (const DType dtype : {DType::kFloat32, DType::kFloat64, DType::kInt64}) {
    for (const std::int64_t kernel : {3, 5, 8, 9, 21, 65}) {
      for (const std::int64_t channels : {1, 9}) {
        PoolCase c;
        c.shape = {1, channels, 701};
        c.dtype = dtype;
        c.pool.kernel = {kernel};
        c.pool.stride = {7};
        c.pool.padding = {kernel % 2};
        c.pool.dilation = {1};
        for (const std::int64_t kind : {0, 1}) check_maxima(c, kCPU, kind);
        check_averages(c, kCPU);
      }
    }
  }
}

TEST(PoolingProperties, TheFirstPassWidensSixteenBitFloats) {
  for (const DType dtype : {DType::kFloat16, DType::kBFloat16}) {
    for (const Layout layout : {Layout::kContiguous, Layout::kChannelsLast}) {
      for (const std::int64_t side : {16, 19, 101}) {
        const bool is_planar = layout == Layout::kContiguous;
        PoolCase c;
        c.shape = is_planar ? Ints{1, 2, 7, 2 * side} : Ints{1, side, 7, 9};
        c.dtype = dtype;
        c.layout = layout;
        c.pool.kernel = {3, 2};
        c.pool.stride = {2, 2};
        c.pool.padding = {1, 0};
        c.pool.dilation = {1, 1};
        check_maxima(c, kCPU, /*kind=*/1);
        check_averages(c, kCPU);
      }
    }
  }
}

}  // namespace
}  // namespace tessera::harness
