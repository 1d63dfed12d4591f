// Laying tensors out in a MemoryFormat.

#pragma once

#include "tessera/core/tensor.h"
#include "tessera/ops/enums/memory_format.h"

namespace tessera::internal {

// A new tensor with unspecified elements. Throws if `format` is for another number of dimensions.
Tensor allocate_in_format(const Tensor& like, MemoryFormat format, TensorOptions options);
Tensor allocate_in_format(IntList sizes, MemoryFormat format, TensorOptions options);

// Whether `tensor` is laid out so, without gaps. Any tensor preserves its own format.
bool has_format(const Tensor& tensor, MemoryFormat format);

// The channels-last format if the strides of `tensor` are in that order, gaps or not, and otherwise
// the contiguous one.
MemoryFormat suggested_format(const Tensor& tensor);

}  // namespace tessera::internal
