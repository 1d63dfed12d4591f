// Arithmetic on shapes, overlap, and the iterator.

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <limits>
#include <set>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/overlap.h"
#include "tessera/core/internal/shape.h"
#include "tessera/core/internal/strided_loop.h"
#include "tessera/tests/harness/assertions.h"

namespace tessera::internal {
namespace {

using harness::Array;
using harness::for_each_index;
using harness::Ints;
using harness::Layout;
using harness::throws;
using harness::uniform;
using harness::with_layout;

TEST(Shape, WrapsDimensions) {
  EXPECT_EQ(wrap_dim(-1, 3), 2);
  EXPECT_EQ(wrap_dim(-1, 0), 0);
  EXPECT_TRUE(throws([] { wrap_dim(3, 3, "dim1"); }, "dim1 must be in [-3, 2], got 3"));
  EXPECT_EQ(dim_mask({0, -1}, 64), 1 | std::uint64_t{1} << 63);
  EXPECT_TRUE(throws([] { dim_mask({1, -2}, 3); }, "must not repeat a dimension, got [1, -2]"));
}

TEST(Shape, CeilDivTakesTheLargestNumbers) {
  constexpr std::int64_t kMost = std::numeric_limits<std::int64_t>::max();
  EXPECT_EQ(ceil_div(0, kMost), 0);
  EXPECT_EQ(ceil_div(2, kMost), 1);
  EXPECT_EQ(ceil_div(kMost, kMost), 1);
  EXPECT_EQ(ceil_div(kMost, 2), std::int64_t{1} << 62);
}

TEST(Shape, Broadcasts) {
  DimVector shape = {3, 1};
  EXPECT_TRUE(broadcast_into(shape, {2, 1, 0}));
  EXPECT_EQ(IntList(shape).to_vector(), (Ints{2, 3, 0}));
  EXPECT_FALSE(broadcast_into(shape, {2, 1}));
  EXPECT_TRUE(broadcasts_to({1, 4}, {2, 3, 4}) && broadcasts_to({}, 0));
  EXPECT_FALSE(broadcasts_to({1, 4}, 4) || broadcasts_to(4, 1));
}

TEST(Shape, DenseStridesKeepTheOrder) {
  const auto dense = [](IntList sizes, IntList strides) {
    return IntList(dense_strides(sizes, strides)).to_vector();
  };
  EXPECT_EQ(dense({2, 3}, {2, 4}), (Ints{1, 2}));
  EXPECT_EQ(dense({3, 4}, {1, 0}), (Ints{4, 1}));
  EXPECT_EQ(dense({2, 3, 4, 5}, {120, 2, 30, 6}), (Ints{60, 1, 15, 3}));
}

TEST(Shape, EverySmallLayoutAgreesWithItsOffsets) {
  for_each_index({4, 4, 4}, [](IntList sizes) {
    for_each_index({7, 7, 7}, [&](IntList strides) {
      const Ints offsets = harness::element_offsets(sizes, strides);
      const bool distinct = std::set(offsets.begin(), offsets.end()).size() == offsets.size();
      const std::int64_t extent = offsets.empty() ? 0 : std::ranges::max(offsets) + 1;
      ASSERT_EQ(overlaps_itself(sizes, strides), !distinct) << sizes << strides;
      ASSERT_EQ(checked_extent(sizes, strides), extent) << sizes << strides;
      if (offsets.empty()) return;
      ASSERT_EQ(is_dense(sizes, strides), distinct && extent == std::ssize(offsets))
          << sizes << strides;
    });
  });
}

TEST(Overlap, ComparesAddresses) {
  const Tensor x = allocate(8, {});
  const Tensor lower = make_alias(x, 4, 1, 0);
  EXPECT_FALSE(may_overlap(lower, make_alias(x, 4, 1, 4)));
  EXPECT_FALSE(may_overlap(x, make_alias(x, 0, 1, 2)));
  EXPECT_TRUE(may_overlap(make_alias(x, 2, 4, 0), make_alias(x, 4, 1, 4)));
  EXPECT_TRUE(may_overlap(lower, from_blob(x.data<float>() + 3, 2)));

  EXPECT_FALSE(write_may_clobber(lower, lower.detach()));
  EXPECT_TRUE(write_may_clobber(lower, make_alias(x, 4, 1, 1)));
  EXPECT_TRUE(write_may_clobber(lower, make_alias(x, 1, 1, 0)));
  EXPECT_TRUE(write_may_clobber(lower, from_blob(x.data_ptr(), 4, {.dtype = DType::kInt8})));
  EXPECT_TRUE(throws([&] { check_writable(make_alias(x, {2, 4}, {0, 1}, 0), "out"); },
                     "out must not overlap itself"));
}

// Adds a * b to `sum`, so an element that is visited twice or not at all shows.
void multiply_add(const Tensor& sum, const Tensor& a, const Tensor& b, std::int64_t tile_elements) {
  const StridedLoop loop({&sum, &a, &b});
  loop.for_each_tile(tile_elements, 100, [&](const StridedLoop::Tile& tile) {
    EXPECT_LE(tile.rows * tile.cols, tile_elements);
    for (std::int64_t row = 0; row < tile.rows; ++row) {
      for (std::int64_t col = 0; col < tile.cols; ++col) {
        const auto at = [&](int k) -> int& {
          return *reinterpret_cast<int*>(tile.data[k] + row * loop.row_stride(k) +
                                         col * loop.col_stride(k));
        };
        at(0) += at(1) * at(2);
      }
    }
  });
}

TEST(StridedLoop, VisitsEachElementOnce) {
  constexpr DType kInt = DType::kInt32;
  const Ints shape = {2, 3, 35, 37};
  const Tensor a = uniform(shape, 1, 99).make(kInt);
  for (const Ints& other : std::vector<Ints>{shape, {}, {37}, {3, 1, 1}, {2, 1, 35, 1}}) {
    const Tensor b = uniform(other, 1, 99).make(kInt, 1);
    const Array expected = map(Array(a), Array(b), kInt, [](auto x, auto y) { return x * y; });
    for (const Layout layout : harness::kStridedLayouts) {
      for (const std::int64_t tile_elements : {7, 64, 1024}) {
        const Tensor strided = with_layout(allocate_zeros(shape, a.options()), layout);
        const Tensor packed = allocate_zeros(shape, a.options());
        multiply_add(strided, a, b, tile_elements);
        multiply_add(packed, with_layout(a, layout), b, tile_elements);
        EXPECT_TRUE(is_close(strided, expected, harness::kExact))
            << IntList(other) << to_string(layout);
        EXPECT_TRUE(is_close(packed, expected, harness::kExact))
            << IntList(other) << to_string(layout);
      }
    }
  }
}

TEST(StridedLoop, MergesWhatIsContiguousInEveryOperand) {
  const Tensor x = with_layout(allocate_zeros({2, 3, 4, 5}, {}), Layout::kChannelsLast);
  const Tensor per_sample = allocate({2, 1, 1, 1}, {});
  EXPECT_EQ(StridedLoop({&x, &x}).cols(), 120);
  EXPECT_EQ(StridedLoop({&x, &per_sample}).cols(), 60);
}

TEST(StridedLoop, HandlesEmptyAndZeroDimensionalTensors) {
  const auto elements_visited = [](IntList sizes) {
    const Tensor x = allocate(sizes, {});
    std::atomic<std::int64_t> count = 0;
    StridedLoop({&x, &x}).for_each_tile(
        64, 64, [&](const StridedLoop::Tile& tile) { count += tile.rows * tile.cols; });
    return count.load();
  };
  EXPECT_EQ(elements_visited({}), 1);
  EXPECT_EQ(elements_visited({3, 0, 2}), 0);
}

}  // namespace
}  // namespace tessera::internal
