#include "tessera/core/internal/generate.h"

#include <algorithm>
#include <cstddef>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/core/internal/shape.h"
#include "tessera/core/internal/tile.h"

namespace tessera::internal {

void generate_elements(const Tensor& to, DType dtype, std::int64_t grain, TileProducer produce) {
  if (!to.is_contiguous()) {
    const Tensor packed = allocate(to.sizes(), to.options());
    generate_elements(packed, dtype, grain, produce);
    copy_elements(to, packed);
    return;
  }
  const auto fill_tiles = [&](std::int64_t begin, std::int64_t end) {
    alignas(kCacheLineBytes) std::byte staged[kTileElements * sizeof(double)];
    for (std::int64_t first = begin; first < end; first += kTileElements) {
      const std::int64_t count = std::min(kTileElements, end - first);
      std::byte* const target = static_cast<std::byte*>(to.data_ptr()) + first * to.element_size();
      produce(dtype == to.dtype() ? target : staged, first, count);
      if (dtype != to.dtype()) convert_row(target, to.dtype(), staged, dtype, count);
    }
  };
  parallel_for(to.numel(), ceil_div(grain, kTileElements) * kTileElements, fill_tiles);
}

}  // namespace tessera::internal
