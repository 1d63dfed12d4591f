#include "tessera/core/internal/check.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/shape.h"
#include "tessera/core/limits.h"
#include "tessera/ops/view/as_strided.gen.h"

namespace tessera::internal {

Tensor as_strided_kernel(const Tensor& input, IntList size, IntList stride,
                         std::optional<std::int64_t> storage_offset) {
  check(size.size() == stride.size(), "size and stride must have the same length, got ", size,
        " and ", stride);
  const std::int64_t offset = storage_offset.value_or(input.storage_offset());
  check(offset >= 0, "storage_offset must not be negative, got ", offset);
  const std::int64_t extent = checked_extent(size, stride, input.element_size());
  const std::int64_t available = impl_of(input).storage->bytes / input.element_size();
  check(extent == 0 || offset <= available - extent, "the view must stay within the ", available,
        " elements behind input, got size ", size, ", stride ", stride, " and storage_offset ",
        offset);
  // An empty view may start anywhere that has an address.
  const std::int64_t farthest = kMaxTensorBytes / input.element_size();
  check(offset <= farthest, "storage_offset must be at most ", farthest, ", got ", offset);
  return make_alias(input, size, stride, offset);
}

}  // namespace tessera::internal
