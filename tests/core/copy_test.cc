#include "tessera/core/internal/copy.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/core/internal/generate.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/tile.h"
#include "tessera/tests/harness/assertions.h"

namespace tessera::internal {
namespace {

using harness::Array;
using harness::for_each_instruction_set;
using harness::has_elements;
using harness::Ints;
using harness::is_close;
using harness::kAllDTypes;
using harness::kExact;
using harness::kInf;
using harness::kNaN;
using harness::Layout;
using harness::memory_of;
using harness::uniform;
using harness::with_layout;

constexpr harness::DTypeSet kOneOfEachSize =
    harness::DTypeSet(DType::kUInt8) | DType::kFloat16 | DType::kFloat32 | DType::kInt64;

std::vector<Layout> all_layouts() {
  std::vector<Layout> layouts(harness::kStridedLayouts.begin(), harness::kStridedLayouts.end());
  layouts.push_back(Layout::kContiguous);
  return layouts;
}

TEST(Convert, EveryPairOfDTypes) {
  for (const DType from : kAllDTypes.to_vector()) {
    // Longer than a staged tile, and no multiple of a vector.
    const Tensor x = uniform(kTileElements + 77, -300, 300).make(from);
    for (const DType to : kAllDTypes.to_vector()) {
      // As in PyTorch, a 16-bit float is reached by way of float32.
      const Array expected = Array(x).cast(is_16bit_float(to) ? DType::kFloat32 : to).cast(to);
      for_each_instruction_set([&] {
        EXPECT_TRUE(is_close(dense_copy(x, to), expected, kExact)) << from << " to " << to;
      });
    }
  }
}

TEST(Convert, OneLargeIntegerAmongSmallOnes) {
  for (const double large : {0x1p31, -0x1p31, -0x1p31 - 256, 0x1p62}) {
    Array values(uniform(1000, -1000, 1000).make(DType::kInt64));
    values[300] = large;
    for (const DType real : {DType::kFloat32, DType::kFloat64}) {
      for_each_instruction_set([&] {
        const Tensor reals = dense_copy(values.to_tensor(), real);
        EXPECT_TRUE(is_close(reals, values, kExact));
        EXPECT_TRUE(is_close(dense_copy(reals, DType::kInt64), values, kExact));
      });
    }
  }
}

TEST(Convert, AnythingButZeroIsTrue) {
  const Tensor x = tensor({0.0, -0.0, 1e-40, kNaN, -kInf, 256.0});
  for_each_instruction_set(
      [&] { EXPECT_TRUE(has_elements(dense_copy(x, DType::kBool), {0, 0, 1, 1, 1, 1})); });
}

// The scalar conversions are checked against the definition of the formats in dtype_test.cc.
template <typename Half>
void check_against_scalar_conversions() {
  std::vector<Half> halves;
  std::vector<float> floats;
  for (std::uint32_t bits = 0; bits <= 0xffff; ++bits) {
    halves.push_back(std::bit_cast<Half>(static_cast<std::uint16_t>(bits)));
    for (const std::uint32_t low : {0U, 0xfffU, 0x1000U, 0x1001U, 0x3000U, 0x8000U, 0x8001U}) {
      floats.push_back(std::bit_cast<float>(bits << 16 | low));
    }
  }
  // A NaN may send its neighbours down another path, so the largest numbers go first too.
  floats.insert(floats.begin(), {0x1.fffffep127F, -0x1.ffp127F, 0x1.fefffep127F, HUGE_VALF});
  const auto same = [](float a, float b) {
    return std::isnan(b) ? std::isnan(a) : a == b && std::signbit(a) == std::signbit(b);
  };
  for_each_instruction_set([&] {
    const std::vector<float> widened = tensor(halves).template to_vector<float>();
    const std::vector<Half> narrowed = tensor(floats).template to_vector<Half>();
    for (std::size_t i = 0; i < halves.size(); ++i) ASSERT_TRUE(same(widened[i], halves[i])) << i;
    for (std::size_t i = 0; i < floats.size(); ++i) {
      ASSERT_TRUE(same(narrowed[i], Half(floats[i]))) << floats[i];
    }
  });
}

TEST(Convert, EveryFloat16) { check_against_scalar_conversions<Float16>(); }
TEST(Convert, EveryBFloat16) { check_against_scalar_conversions<BFloat16>(); }

// Comparing all of the memory also shows a write between or past the elements.
void check_copy_between_layouts(IntList sizes, DType from_dtype, DType to_dtype) {
  const Tensor values = uniform(sizes, 1, 100).make(from_dtype);
  const Tensor converted = Array(values).cast(to_dtype).to_tensor();
  const Tensor zeros = Array(sizes, to_dtype).to_tensor();
  std::vector<Tensor> sources;
  for (const Layout layout : all_layouts()) sources.push_back(with_layout(values, layout));
  for (const Layout layout : all_layouts()) {
    const Tensor expected = with_layout(converted, layout);
    const Tensor blank = with_layout(zeros, layout);
    for_each_instruction_set([&] {
      for (const Tensor& from : sources) {
        const Tensor to = harness::replicate(blank);
        copy_elements(to, from);
        ASSERT_TRUE(memory_of(to) == memory_of(expected))
            << sizes << " of " << from_dtype << " with strides " << from.strides() << " to "
            << to_dtype << " with strides " << to.strides();
      }
    });
  }
}

TEST(Copy, BetweenAnyTwoLayouts) {
  const std::vector<Ints> shapes = {
      {1, 1},     {5, 7},      {16, 16},       {33, 130},     {2, 2, 75}, {2, 3, 75},
      {2, 4, 75}, {2, 5, 75},  {3, 17, 2, 19}, {3, 1, 12007}, {41, 2},    {41, 3},
      {9, 13},    {450, 5, 3}, {35, 7},        {6, 19},       {37, 11},   {15, 21}};
  for (const Ints& sizes : shapes) {
    for (const DType dtype : kOneOfEachSize.to_vector())
      check_copy_between_layouts(sizes, dtype, dtype);
    check_copy_between_layouts(sizes, DType::kUInt8, DType::kFloat32);
    check_copy_between_layouts(sizes, DType::kInt64, DType::kFloat16);
  }
}

TEST(Copy, TakesTheLastColumnOfAFew) {
  constexpr std::int64_t kRows = 515;
  for (const DType dtype : kOneOfEachSize.to_vector()) {
    for (const std::int64_t width : {2, 3, 4, 5}) {
      const Tensor column =
          make_alias(uniform({kRows, width}, 1, 100).make(dtype), kRows, width, width - 1);
      for_each_instruction_set([&] {
        EXPECT_TRUE(is_close(as_contiguous(column, dtype), Array(column), kExact)) << width;
      });
    }
  }
}

TEST(Copy, Broadcasts) {
  const Ints shape = {3, 21, 70};
  for (const Ints& sizes : std::vector<Ints>{{}, {70}, {21, 1}, {3, 1, 70}, {3, 1, 1}}) {
    const Tensor from = uniform(sizes).make(DType::kBFloat16);
    for (const DType dtype : {DType::kBFloat16, DType::kFloat32, DType::kFloat64}) {
      for (const Layout layout : all_layouts()) {
        const Tensor to = with_layout(allocate_zeros(shape, {.dtype = dtype}), layout);
        copy_elements(to, from);
        EXPECT_TRUE(is_close(to, Array(from).broadcast_to(shape), kExact)) << IntList(sizes);
      }
    }
  }
}

TEST(Copy, ReadsAnOverlappingSourceFirst) {
  const Tensor x = tensor({0, 1, 2, 3});
  copy_elements(make_alias(x, 3, 1, 1), make_alias(x, 3, 1, 0));
  EXPECT_TRUE(has_elements(x, {0, 0, 1, 2}));
  copy_elements(make_alias(x, {2, 2}, {2, 1}, 0), make_alias(x, {2, 2}, {1, 2}, 0));
  EXPECT_TRUE(has_elements(x, {0, 1, 0, 2}));
  const Tensor reals = from_blob(x.data_ptr(), 4, {.dtype = DType::kFloat64});
  copy_elements(reals, x);
  EXPECT_TRUE(has_elements(reals, {0, 1, 0, 2}));
}

TEST(Copy, KeepsTheOrderOfDimensions) {
  const Tensor x = make_alias(allocate_zeros(48, {}), {2, 3, 4}, {2, 16, 4}, 0);
  EXPECT_EQ(dense_copy(x, DType::kInt8).strides().to_vector(), (Ints{1, 8, 2}));
  EXPECT_TRUE(as_contiguous(x, x.dtype()).is_contiguous());
  EXPECT_TRUE(as_dtype(x, x.dtype()).is_same(x));
}

TEST(Fill, WritesOnlyTheElements) {
  for (const Ints& sizes : std::vector<Ints>{{1, 1}, {3, 5}, {3, 11, 1001}}) {
    for (const DType dtype : kOneOfEachSize.to_vector()) {
      const Tensor sevens = harness::computed(sizes, [](IntList) { return 7; }).make(dtype);
      for (const Layout layout : all_layouts()) {
        const Tensor expected = with_layout(sevens, layout);
        const Tensor blank = with_layout(Array(sizes, dtype).to_tensor(), layout);
        for_each_instruction_set([&] {
          const Tensor to = harness::replicate(blank);
          fill_elements(to, 7);
          EXPECT_TRUE(memory_of(to) == memory_of(expected))
              << IntList(sizes) << dtype << to.strides();
        });
      }
    }
  }
}

TEST(Generate, GoesInRowMajorOrder) {
  const Tensor to = make_alias(allocate(3000, {}), {1000, 3}, {1, 1000}, 0);
  generate_elements(to, DType::kInt32, 1, [](void* values, std::int64_t first, std::int64_t count) {
    std::iota(static_cast<int*>(values), static_cast<int*>(values) + count, first);
  });
  Ints expected(3000);
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_EQ(to.to_vector<std::int64_t>(), expected);
}

// These outputs are written around the cache, and neither start nor end on a cache line.
TEST(Streaming, CopiesConvertsAndFills) {
  constexpr std::int64_t kCount = kStreamingBytes / 8 + 3;
  const Tensor source = allocate(kCount, {.dtype = DType::kInt64});
  auto* const numbers = source.data<std::int64_t>();
  std::iota(numbers, numbers + kCount, 1);
  const Tensor narrow = dense_copy(source, DType::kInt32);
  const Tensor padded = allocate_zeros(kCount + 2, source.options());
  const Tensor to = make_alias(padded, kCount, 1, 1);
  const auto* const written = to.data<std::int64_t>();
  for_each_instruction_set([&] {
    for (const Tensor& from : {source, narrow}) {
      fill_elements(to, -1);
      EXPECT_EQ(std::count(written, written + kCount, -1), kCount);
      copy_elements(to, from);
      EXPECT_TRUE(std::equal(numbers, numbers + kCount, written));
    }
    EXPECT_TRUE(written[-1] == 0 && written[kCount] == 0);
  });
}

// Rows of whole cache lines and others, into a result with gaps between them and without.
TEST(Streaming, CopiesBroadcastsAndTranspositions) {
  constexpr std::int64_t kCount = kStreamingBytes / 8;
  const Tensor source = allocate(kCount + 5000, {.dtype = DType::kInt64});
  std::iota(source.data<std::int64_t>(), source.data<std::int64_t>() + source.numel(), 1);
  for (const auto& [cols, gap] : {std::pair{1024, 0}, {1024, 8}, {1001, 0}, {4999, 1}, {40, 0}}) {
    const std::int64_t rows = kCount / cols + 1;
    const std::int64_t pitch = cols + gap;
    const Tensor padded = allocate(rows * pitch, source.options());
    const auto* const written = padded.data<std::int64_t>();
    for (const Ints& strides : {Ints{1, 0}, Ints{0, 1}, Ints{1, rows}}) {
      fill_elements(padded, 0);
      copy_elements(make_alias(padded, {rows, cols}, {pitch, 1}, 0),
                    make_alias(source, {rows, cols}, strides, 0));
      std::int64_t wrong = 0;
      for (std::int64_t row = 0; row < rows; ++row) {
        for (std::int64_t col = 0; col < pitch; ++col) {
          const std::int64_t expected = col < cols ? 1 + row * strides[0] + col * strides[1] : 0;
          wrong += written[row * pitch + col] == expected ? 0 : 1;
        }
      }
      EXPECT_EQ(wrong, 0) << cols << " columns, strides " << strides[0] << ", " << strides[1];
    }
  }
}

}  // namespace
}  // namespace tessera::internal
