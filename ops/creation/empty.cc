#include "tessera/core/internal/make_tensor.h"
#include "tessera/ops/copy/memory_format.h"
#include "tessera/ops/creation/empty.gen.h"
#include "tessera/ops/creation/factory.h"

namespace tessera::internal {

Tensor empty_kernel(IntList size, std::optional<DType> dtype, std::optional<Device> device,
                    bool requires_grad, MemoryFormat memory_format) {
  const TensorOptions options = resolve_options(dtype, device);
  return with_requires_grad(allocate_in_format(size, memory_format, options), requires_grad);
}

}  // namespace tessera::internal
