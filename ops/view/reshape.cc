#include "tessera/ops/clone.h"
#include "tessera/ops/view.h"
#include "tessera/ops/view/reshape.gen.h"
#include "tessera/ops/view/reshaping.h"

namespace tessera::internal {

Tensor reshape_composite(const Tensor& input, IntList shape) {
  const DimVector sizes = infer_shape(input, shape, "shape");
  if (input.is_contiguous() || strides_for_view(input, sizes)) return view(input, sizes);
  return view(clone(input, {.memory_format = MemoryFormat::kContiguousFormat}), sizes);
}

}  // namespace tessera::internal
