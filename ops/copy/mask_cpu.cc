#include "tessera/ops/copy/mask_cpu.h"

#include "tessera/core/internal/isa.h"
#include "tessera/core/math/vec.h"

namespace tessera::internal {

template <typename Isa>
void mask_bytes_cpu(Isa, void* to, const void* from, const void* mask, std::int64_t bytes) {
  using V = math::Vec<std::int8_t>;
  auto* const target = static_cast<std::int8_t*>(to);
  const auto* const source = static_cast<const std::int8_t*>(from);
  const auto* const kept = static_cast<const std::int8_t*>(mask);
  std::int64_t i = 0;
  for (; i + V::kLanes <= bytes; i += V::kLanes) {
    (V::load(source + i) & V::load(kept + i)).store(target + i);
  }
  const std::int64_t rest = bytes - i;
  if (rest > 0) (V::load(source + i, rest) & V::load(kept + i, rest)).store(target + i, rest);
}

template void mask_bytes_cpu(ThisIsa, void*, const void*, const void*, std::int64_t);

}  // namespace tessera::internal
