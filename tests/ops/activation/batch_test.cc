// A long row goes in batches of vectors, then in single ones, then in part of one. An element has
// the same bits in each.

#include <cstdint>
#include <vector>

#include "tessera/core/internal/tile.h"
#include "tessera/ops/cat.h"
#include "tessera/ops/narrow.h"
#include "tessera/ops/sigmoid.h"
#include "tessera/ops/softplus.h"
#include "tessera/ops/split.h"
#include "tessera/tests/harness/assertions.h"

namespace tessera::harness {
namespace {

Tensor in_pieces(const auto& function, const Tensor& x, std::int64_t length) {
  std::vector<Tensor> pieces = split(x, length);
  for (Tensor& piece : pieces) piece = function(piece);
  return cat(pieces);
}

TEST(Batches, GiveTheBitsOfLoneElements) {
  const auto function = [](const Tensor& x) { return softplus(x, {.beta = 3}); };
  for_each_instruction_set([&] {
    for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
      const Tensor x = uniform({100}).make(dtype);
      const Tensor expected = in_pieces(function, x, 1);
      for (std::int64_t length = 1; length <= x.numel(); ++length) {
        EXPECT_TRUE(
            is_identical(function(narrow(x, 0, 0, length)), narrow(expected, 0, 0, length)));
      }
    }
  });
}

TEST(Batches, AreWrittenAroundTheCacheAlike) {
  const auto function = [](const Tensor& x) { return sigmoid(x); };
  const Tensor x = uniform({internal::kStreamingBytes / 8 + 7}).make(DType::kFloat64);
  EXPECT_TRUE(is_identical(function(x), in_pieces(function, x, 1 << 16)));
}

}  // namespace
}  // namespace tessera::harness
