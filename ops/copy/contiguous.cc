#include "tessera/core/internal/check.h"
#include "tessera/ops/clone.h"
#include "tessera/ops/copy/contiguous.gen.h"
#include "tessera/ops/copy/memory_format.h"

namespace tessera::internal {

Tensor contiguous_composite(const Tensor& input, MemoryFormat memory_format) {
  check(memory_format != MemoryFormat::kPreserveFormat || input.is_contiguous(),
        "memory_format must name a layout, got preserve_format");
  return has_format(input, memory_format) ? input : clone(input, {.memory_format = memory_format});
}

}  // namespace tessera::internal
