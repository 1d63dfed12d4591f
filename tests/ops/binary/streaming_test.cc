// Results so large that they are written around the cache.

#include <cstdint>

#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/tile.h"
#include "tessera/ops/add.h"
#include "tessera/tests/harness/assertions.h"

namespace tessera::harness {
namespace {

Tensor counting(IntList sizes, std::int32_t step) {
  Tensor numbers = internal::allocate(sizes, {.dtype = DType::kInt32});
  auto* const data = numbers.data<std::int32_t>();
  for (std::int32_t i = 0; i < numbers.numel(); ++i) data[i] = i * step;
  return numbers;
}

// Rows that are joined, rows of whole cache lines, rows that are not, and rows of several tiles.
TEST(Streaming, WritesEveryElementOfABroadcast) {
  for (const std::int32_t cols : {48, 1040, 1001, 20016}) {
    const std::int64_t rows = internal::kStreamingBytes / 4 / cols + 1;
    const Tensor row = counting({cols}, 1);
    for_each_instruction_set([&] {
      // Other numbers each time, since the result may get the memory of the last.
      const std::int32_t first = cols + static_cast<std::int32_t>(internal::instruction_set());
      const Tensor sum = counting({rows, 1}, cols) + (row + first);
      const auto* const data = sum.data<std::int32_t>();
      const std::int64_t count = sum.numel();
      std::int64_t right = 0;
      for (std::int64_t i = 0; i < count; ++i) right += data[i] == first + i ? 1 : 0;
      EXPECT_EQ(right, count) << cols;
    });
  }
}

}  // namespace
}  // namespace tessera::harness
