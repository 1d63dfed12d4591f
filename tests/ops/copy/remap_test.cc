// The kernel behind flip, roll, repeat and pad on random problems, and those operators' layouts.

#include "tessera/ops/copy/remap.h"

#include <algorithm>
#include <array>
#include <random>
#include <vector>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/tile.h"
#include "tessera/ops/arange.h"
#include "tessera/ops/expand.h"
#include "tessera/ops/flip.h"
#include "tessera/ops/pad.h"
#include "tessera/ops/pixel_shuffle.h"
#include "tessera/ops/pixel_unshuffle.h"
#include "tessera/ops/repeat.h"
#include "tessera/ops/roll.h"
#include "tessera/ops/to.h"
#include "tessera/ops/view.h"
#include "tessera/tests/harness/assertions.h"

namespace tessera::harness {
namespace {

using internal::DimMaps;
using Piece = internal::Run;  // a test has a Run of its own
using internal::Runs;

constexpr std::int64_t kFilled = -1;
constexpr int kFillValue = 77;

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}
  std::int64_t roll(std::int64_t count) { return static_cast<std::int64_t>(engine_() % count); }

 private:
  std::mt19937_64 engine_;
};

// Mostly short dimensions, with some that pass a vector or a tile.
Ints random_sizes(Dice& dice) {
  constexpr auto kLongest = std::to_array<std::int64_t>({4, 4, 9, 150, 6000});
  Ints sizes(1 + dice.roll(5));
  std::int64_t room = 12000;
  const std::int64_t first = dice.roll(std::ssize(sizes));
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    std::int64_t& size = sizes[(first + i) % sizes.size()];
    size = 1 + dice.roll(std::min(room, kLongest[dice.roll(kLongest.size())]));
    room /= size;
  }
  return sizes;
}

Runs random_runs(Dice& dice, std::int64_t size) {
  if (dice.roll(3) == 0) return {Piece{.length = size}};
  if (dice.roll(2) == 0) return {Piece{.length = size, .first = size - 1, .step = -1}};
  Runs runs;
  for (int i = 0; i < 3; ++i) {
    const std::int64_t length = i == 1 ? size - dice.roll((size + 1) / 2) : dice.roll(size / 4 + 2);
    const std::int64_t low = dice.roll(std::min(size, size - length + 1));
    const std::int64_t step = dice.roll(4) - 1;
    runs.push_back(step == 2 ? Piece::fill(length)
                             : Piece{length, step < 0 ? low + length - 1 : low, step});
  }
  return runs;
}

Ints positions_of(const Runs& runs) {
  Ints positions;
  for (const Piece& run : runs) {
    for (std::int64_t i = 0; i < run.length; ++i) {
      positions.push_back(run.is_fill ? kFilled : run.first + i * run.step);
    }
  }
  return positions;
}

Array plain_remap(const Array& x, const DimMaps& maps) {
  std::vector<Ints> positions;
  Ints sizes;
  for (const Runs& runs : maps) {
    sizes.push_back(std::ssize(positions.emplace_back(positions_of(runs))));
  }
  Ints source(sizes.size());
  return generate(sizes, x.dtype(), [&](IntList at) -> Real {
    for (std::size_t d = 0; d < at.size(); ++d) {
      source[d] = positions[d][at[d]];
      if (source[d] == kFilled) return kFillValue;
    }
    return x.at(source);
  });
}

void expect_plain_result(const Tensor& x, const DimMaps& maps) {
  const Array expected = plain_remap(Array(x), maps);
  for_each_instruction_set([&] {
    const Tensor result = internal::allocate_zeros(expected.sizes(), x.options());
    internal::remap(result, x, maps);
    EXPECT_TRUE(is_close(result, expected, kExact)) << internal::concat(x.dtype(), x.sizes());
  });
}

TEST(Remap, AgreesWithThePlainLoopOnRandomProblems) {
  constexpr std::array kDTypes = {DType::kInt8, DType::kInt16, DType::kInt32, DType::kInt64};
  for (int seed = 0; seed < 400; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const Ints sizes = random_sizes(dice);
    Tensor x = uniform(sizes, -127, 127).make(kDTypes[seed % kDTypes.size()], seed);
    if (dice.roll(3) == 0) x = with_layout(x, kStridedLayouts[dice.roll(kStridedLayouts.size())]);
    if (dice.roll(4) == 0) x = expanded_along(x, dice.roll(x.dim()));
    DimMaps maps;
    for (const std::int64_t size : sizes) maps.push_back(random_runs(dice, size));
    const Array expected = plain_remap(Array(x), maps);
    const Layout layout = dice.roll(4) == 0 ? Layout::kReversed : Layout::kContiguous;
    for_each_instruction_set([&] {
      const Tensor result =
          with_layout(internal::allocate_zeros(expected.sizes(), x.options()), layout);
      internal::remap(result, x, maps, kFillValue);
      EXPECT_TRUE(is_close(result, expected, kExact));
    });
  }
}

TEST(Remap, ShufflesEveryShortRow) {
  for (const DType dtype : {DType::kInt8, DType::kInt16, DType::kInt32}) {
    for (std::int64_t channels = 2; channels * size_of(dtype) <= 17; ++channels) {
      const Tensor pixels = uniform({2, 41, channels}, -127, 127).make(dtype);
      const Piece forwards = {.length = channels};
      const Piece backwards = {.length = channels, .first = channels - 1, .step = -1};
      const Piece repeated = {.length = channels, .first = 1, .step = 0};
      for (const Piece& rows :
           {Piece{.length = 41}, Piece{.length = 41, .first = 40, .step = -1}}) {
        for (const Piece& cols : {forwards, backwards, repeated}) {
          const DimMaps maps = {Runs{Piece{.length = 2}}, Runs{rows}, Runs{cols}};
          expect_plain_result(pixels, maps);
        }
      }
    }
  }
}

// Rows that are shorter and longer than a vector, in the source and in the result, and too long for
// a table.
TEST(Remap, PermutesRowsWithReflectedOrRepeatedBorders) {
  for (const DType dtype : {DType::kInt32, DType::kInt64}) {
    for (const std::int64_t cols : {2, 3, 7, 8, 15, 16, 17, 41, 120, 250, 257}) {
      const Tensor x = uniform({11, 5, cols}, -1e6, 1e6).make(dtype);
      const std::int64_t border = std::min<std::int64_t>(cols - 1, 3);
      const Piece kept = {.length = cols};
      const Runs reflected = {{border, border, -1}, kept, {border, cols - 2, -1}};
      const Runs repeated = {{border, 0, 0}, kept, {1, cols - 1, 0}};
      const Runs cropped = {{.length = cols - 1, .first = 1}, {2, cols - 1, 0}};
      for (const Runs& runs : {reflected, repeated, cropped}) {
        const DimMaps maps = {Runs{Piece{.length = 11}}, Runs{{2, 0, 0}, {.length = 5}, {2, 3, -1}},
                              runs};
        expect_plain_result(x, maps);
      }
    }
  }
}

TEST(Remap, PicksEveryFourthElement) {
  for (const DType dtype : {DType::kInt8, DType::kInt16, DType::kInt32, DType::kInt64}) {
    for (const std::int64_t cols : {8, 13, 32, 70}) {
      const Tensor x = uniform({3, 4 * cols - 3}, -127, 127).make(dtype);
      const DimMaps maps = {Runs{Piece{.length = 3}}, Runs{Piece{.length = cols, .step = 4}}};
      expect_plain_result(x, maps);
    }
  }
}

TEST(Remap, StreamsALargeResult) {
  constexpr std::int64_t kCols = 1001;
  constexpr std::int64_t kRows = internal::kStreamingBytes / 8 / kCols + 1;
  const Tensor x = view(arange(kRows * kCols), {kRows, kCols});
  const std::vector<std::int64_t> padded =
      pad(flip(x, 1), {1, 0}, {.value = kFilled}).to_vector<std::int64_t>();
  std::int64_t wrong = 0;
  for (std::int64_t i = 0; i < kRows; ++i) {
    for (std::int64_t j = 0; j <= kCols; ++j) {
      if (padded[i * (kCols + 1) + j] != (j == 0 ? kFilled : i * kCols + kCols - j)) ++wrong;
    }
  }
  EXPECT_EQ(wrong, 0);
}

TEST(Rearranging, KeepsChannelsLast) {
  const Tensor x = with_layout(uniform({2, 8, 4, 6}).make(), Layout::kChannelsLast);
  for (const Tensor& y :
       {flip(x, {1, 3}), roll(x, {1, 2}, {2, 3}), pad(x, {1, 1, 1, 1}),
        pad(x, {1, 1, 1, 1}, PadMode::kReflect), pixel_shuffle(x, 2), pixel_unshuffle(x, 2)}) {
    EXPECT_EQ(y.stride(1), 1);
  }
}

TEST(Repeat, TakesTheMostDimensionsThatATensorMayHave) {
  Ints repeats(64, 1);
  repeats[5] = 3;
  const Tensor x = uniform({2}).make().requires_grad_();
  const Tensor y = repeat(x, repeats);
  y.backward(expand(tensor(1.0), y.sizes()));
  EXPECT_TRUE(has_elements(x.grad(), {3, 3}));
}

// Padding the positions of the elements tells where each term of the gradient belongs.
void expect_adjoint_of_pad(IntList sizes, IntList widths, PadMode mode, Layout layout) {
  SCOPED_TRACE(internal::concat(sizes, " by ", widths, " in mode ", mode));
  for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
    const Tensor x = uniform(sizes).make(dtype).requires_grad_();
    const Tensor y = pad(x, widths, mode);
    const Tensor terms = uniform(y.sizes(), -100, 100).make(DType::kInt32);
    y.backward(with_layout(to(terms, dtype), layout));

    const auto places = pad(view(arange(x.numel()), sizes), widths, mode).to_vector<std::int64_t>();
    const auto values = terms.to_vector<double>();
    std::vector<double> expected(x.numel());
    for (std::size_t i = 0; i < places.size(); ++i) expected[places[i]] += values[i];
    EXPECT_TRUE(x.grad().to_vector<double>() == expected);
  }
}

TEST(Pad, AddsEachBorderToWhereItWasReadFrom) {
  for_each_instruction_set([] {
    for (const Layout layout : {Layout::kContiguous, Layout::kChannelsLast, Layout::kGaps}) {
      for (const PadMode mode : {PadMode::kReflect, PadMode::kReplicate, PadMode::kCircular}) {
        expect_adjoint_of_pad({3, 37, 21, 35}, {3, 1, 2, 4}, mode, layout);
        expect_adjoint_of_pad({41, 3, 30, 25}, {-2, 9, 9, -1}, mode, layout);
        expect_adjoint_of_pad({2, 19, 4, 5, 6}, {5, 5, 4, 4, 3, 3}, mode, layout);
      }
      expect_adjoint_of_pad({5, 2, 1, 3}, {70, 2, 1, 90}, PadMode::kReplicate, layout);
    }
  });
}

TEST(Pad, SumsALongBorderAccurately) {
  const Tensor x = tensor({{0.0, 0.0}}).requires_grad_();
  const Tensor y = pad(x, {999999, 0}, PadMode::kReplicate);
  y.backward(expand(tensor(0.1), y.sizes()));
  EXPECT_TRUE(has_elements(x.grad(), {{100000.0, 0.1}}, {.relative = 8}));
}

}  // namespace
}  // namespace tessera::harness
