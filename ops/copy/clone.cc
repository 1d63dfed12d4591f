#include "tessera/core/internal/copy.h"
#include "tessera/ops/copy/clone.gen.h"
#include "tessera/ops/copy/memory_format.h"

namespace tessera::internal {

Tensor to_copy_kernel(const Tensor& input, Device device, DType dtype, MemoryFormat memory_format) {
  Tensor result = allocate_in_format(input, memory_format, {.dtype = dtype, .device = device});
  copy_elements(result, input);
  return result;
}

Tensor clone_kernel(const Tensor& input, MemoryFormat memory_format) {
  return to_copy_kernel(input, input.device(), input.dtype(), memory_format);
}

}  // namespace tessera::internal
