#include "tessera/cuda/kernels/pieces.h"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "gtest/gtest.h"

#include "tessera/core/internal/make_tensor.h"
#include "tessera/tests/harness/assertions.h"

namespace tessera::internal::cuda {
namespace {

using harness::Layout;
using Pairs = std::vector<std::pair<const float*, const float*>>;

TEST(Divider, AgreesWithDivisionAtTheEdges) {
  constexpr int kMax = 0x7fffffff;
  for (const int divisor : {1, 2, 3, 7, 32, 641, 65535, 65536, 65537, 1 << 30, kMax - 1, kMax}) {
    const int last = kMax / divisor * divisor;
    for (const int number : {0, 1, divisor - 1, divisor, last - 1, last, kMax}) {
      const auto [quotient, remainder] = Divider(divisor).divide(number);
      EXPECT_EQ(quotient, number / divisor) << number << " / " << divisor;
      EXPECT_EQ(remainder, number % divisor) << number << " % " << divisor;
    }
  }
}

// The addresses that the runs of all pieces pair up.
Pairs walked(const Tensor& a, const Tensor& b, std::int64_t limit, bool coalesces) {
  constexpr int kLanes = 4;
  Pairs pairs;
  const auto walk = [&](const Piece& piece) {
    EXPECT_LE(piece.numel(), limit);
    const Runs<2> runs = coalesces ? piece.coalesced_runs<2>(kLanes) : piece.runs<2>(kLanes);
    for (int number = 0; number < runs.count; ++number) {
      const auto [offsets, length] = runs.at(number);
      EXPECT_TRUE(length > 0 && length <= kLanes) << length;
      for (int i = 0; i < length; ++i) {
        const int in_a = offsets[0] + i * runs.steps[0];
        const int in_b = offsets[1] + i * runs.steps[1];
        EXPECT_LE(std::max(in_a, in_b), limit);
        pairs.emplace_back(piece.data<float>(0) + in_a, piece.data<float>(1) + in_b);
      }
    }
  };
  for_each_piece({&a, &b}, walk, limit);
  std::ranges::sort(pairs);
  return pairs;
}

Pairs corresponding(const Tensor& a, const Tensor& b) {
  const auto in_a = harness::element_offsets(a.sizes(), a.strides());
  const auto in_b = harness::element_offsets(b.sizes(), b.strides());
  Pairs pairs;
  for (std::size_t i = 0; i < in_a.size(); ++i) {
    pairs.emplace_back(a.data<float>() + in_a[i], b.data<float>() + in_b[i]);
  }
  std::ranges::sort(pairs);
  return pairs;
}

TEST(Pieces, CoverEachElementOnceWithinAnyLimit) {
  for (const harness::Ints& sizes :
       {harness::Ints{}, {0, 3}, {1000}, {7, 1, 45}, {2, 3, 2, 3, 2, 3, 2, 3}}) {
    const Tensor x = allocate(sizes, {});
    for (const Layout layout : harness::kStridedLayouts) {
      const Tensor y = harness::with_layout(x, layout);
      for (const std::int64_t limit : {kPieceLimit, std::int64_t{100}, std::int64_t{1}}) {
        for (const bool coalesces : {false, true}) {
          EXPECT_EQ(walked(x, y, limit, coalesces), corresponding(x, y));
          EXPECT_EQ(walked(y, x, limit, coalesces), corresponding(y, x));
        }
      }
    }
  }
}

TEST(Pieces, OfLikeLayoutsAreOnePackedRow) {
  const Tensor x = allocate_strided({2, 3, 4, 50}, {600, 1, 150, 3}, {});
  int pieces = 0;
  for_each_piece({&x, &x}, [&](const Piece& piece) {
    ++pieces;
    EXPECT_EQ(piece.axes.size(), 1);
    EXPECT_TRUE(piece.is_packed(1, 4));
  });
  EXPECT_EQ(pieces, 1);
}

}  // namespace
}  // namespace tessera::internal::cuda
