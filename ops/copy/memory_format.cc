#include "tessera/ops/copy/memory_format.h"

#include <algorithm>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/shape.h"

namespace tessera::internal {
namespace {

std::int64_t rank_of(MemoryFormat format) { return format == MemoryFormat::kChannelsLast ? 4 : 5; }

DimVector channels_last_strides(IntList sizes) {
  DimVector moved = to_dims(sizes);
  std::rotate(moved.begin() + 1, moved.begin() + 2, moved.end());
  DimVector strides = contiguous_strides(moved);
  std::rotate(strides.begin() + 1, strides.end() - 1, strides.end());
  return strides;
}

}  // namespace

Tensor allocate_in_format(const Tensor& like, MemoryFormat format, TensorOptions options) {
  if (format == MemoryFormat::kPreserveFormat) return allocate_like(like, options);
  return allocate_in_format(like.sizes(), format, options);
}

Tensor allocate_in_format(IntList sizes, MemoryFormat format, TensorOptions options) {
  if (format == MemoryFormat::kContiguousFormat) return allocate(sizes, options);
  check(format != MemoryFormat::kPreserveFormat,
        "memory_format must not be preserve_format, since there is no tensor to follow");
  check(std::ssize(sizes) == rank_of(format), "memory_format ", format, " needs ", rank_of(format),
        " dimensions, got shape ", sizes);
  checked_numel(sizes, size_of(options.dtype));
  return allocate_strided(sizes, channels_last_strides(sizes), options);
}

bool has_format(const Tensor& tensor, MemoryFormat format) {
  if (format == MemoryFormat::kPreserveFormat) return true;
  if (format == MemoryFormat::kContiguousFormat) return tensor.is_contiguous();
  if (tensor.dim() != rank_of(format)) return false;
  const DimVector strides = channels_last_strides(tensor.sizes());
  for (std::int64_t d = 0; d < tensor.dim(); ++d) {
    if (tensor.size(d) != 1 && tensor.stride(d) != strides[d]) return false;
  }
  return true;
}

MemoryFormat suggested_format(const Tensor& tensor) {
  if ((tensor.dim() != 4 && tensor.dim() != 5) || tensor.stride(1) == 0) {
    return MemoryFormat::kContiguousFormat;
  }
  // As in PyTorch, dimensions of size 1 count too, so a pooled [N, C, 1, 1] remembers its format.
  std::int64_t reach = tensor.stride(1) * tensor.size(1);
  for (std::int64_t d = tensor.dim(); d-- > 0;) {
    if (d == 1) continue;
    if (tensor.stride(d) < reach || (d == 0 && reach <= tensor.stride(1))) {
      return MemoryFormat::kContiguousFormat;
    }
    reach = tensor.stride(d) * tensor.size(d);
  }
  return tensor.dim() == 4 ? MemoryFormat::kChannelsLast : MemoryFormat::kChannelsLast3d;
}

}  // namespace tessera::internal
