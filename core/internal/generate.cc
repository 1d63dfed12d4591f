#include "tessera/core/internal/generate.h"

#include <algorithm>
#include <cstddef>

#include "tessera/core/internal/allocator.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/isa.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/parallel.h"
#include "tessera/core/internal/shape.h"
#include "tessera/core/internal/tile.h"
#include "tessera/core/internal/tile_cpu.h"

namespace tessera::internal {

void generate_elements(const Tensor& to, DType dtype, std::int64_t grain, TileProducer produce) {
  if (!to.is_contiguous()) {
    const Tensor packed = allocate(to.sizes(), to.options());
    generate_elements(packed, dtype, grain, produce);
    copy_elements(to, packed);
    return;
  }
  const bool streaming = is_streamed(to.numel() * to.element_size());
  const auto fill_tiles = [&](std::int64_t begin, std::int64_t end) {
    alignas(kCacheLineBytes) double produced[kTileElements];
    alignas(kCacheLineBytes) double outgoing[kTileElements];
    for (std::int64_t first = begin; first < end; first += kTileElements) {
      const std::int64_t count = std::min(kTileElements, end - first);
      void* const target = static_cast<std::byte*>(to.data_ptr()) + first * to.element_size();
      void* const tile = streaming ? outgoing : target;
      produce(dtype == to.dtype() ? tile : produced, first, count);
      if (dtype != to.dtype()) convert_row(tile, to.dtype(), produced, dtype, count);
      if (streaming) {
        with_isa([&](auto isa) { stream_bytes_cpu(isa, target, tile, count * to.element_size()); });
      }
    }
    if (streaming) with_isa([](auto isa) { end_streaming_cpu(isa); });
  };
  const std::int64_t tiles =
      even_grain(ceil_div(to.numel(), kTileElements), ceil_div(grain, kTileElements));
  parallel_for(to.numel(), tiles * kTileElements, fill_tiles);
}

}  // namespace tessera::internal
