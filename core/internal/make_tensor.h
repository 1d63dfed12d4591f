// Making tensors and views below the operators: nothing here records a graph.

#pragma once

#include <cstdint>

#include "tessera/core/tensor.h"

namespace tessera::internal {

// A new contiguous tensor with unspecified elements.
Tensor allocate(IntList sizes, TensorOptions options);

// The same with the given strides.
Tensor allocate_strided(IntList sizes, IntList strides, TensorOptions options);

// The same with the shape of `like` and its order of dimensions in memory.
Tensor allocate_like(const Tensor& like, TensorOptions options);

// Another view of the storage of `tensor`. The caller has made sure that it stays inside.
Tensor make_alias(const Tensor& tensor, IntList sizes, IntList strides, std::int64_t offset);

// Makes `tensor` a leaf that requires a gradient, if asked to. Returns `tensor`.
Tensor with_requires_grad(Tensor tensor, bool requires_grad);

// Whether `tensor` stands for a C++ number, and whether that number equals `value`.
inline bool is_number(const Tensor& tensor) { return impl_of(tensor).is_number; }
inline bool is_number(const Tensor& tensor, Scalar value) {
  return is_number(tensor) && tensor.item() == value;
}

// Whether nothing else can reach the elements of `tensor`, so that they may be overwritten.
inline bool is_exclusive(const Tensor& tensor) {
  const TensorImpl& impl = impl_of(tensor);
  return impl.unique() && !impl.storage->external && !impl.base && impl.storage->unique();
}

}  // namespace tessera::internal
