// The checks that follow from a schema alone, which generated wrappers make.

#pragma once

#include "tessera/core/tensor.h"

namespace tessera::internal {

inline void check_defined(const Tensor& tensor, const char* name) {
  if (!tensor.defined()) [[unlikely]] {
    fail_undefined(name);
  }
}

void check_defined(TensorList tensors, const char* name);

// These pass an undefined tensor. An empty one holds no wrong index, whatever its dtype.
void check_index_tensor(const Tensor& tensor, const char* name);
void check_bool_tensor(const Tensor& tensor, const char* name);

// Throws unless a result of this shape and dtype may be written to `output`.
void check_output(const Tensor& output, const char* name, IntList shape, DType dtype);

// The out form of an operator that cannot write to a given tensor itself.
void copy_to_output(const Tensor& out, const Tensor& result);

template <typename Options>
Options with_default_dtype(Options options, DType dtype) {
  options.dtype = options.dtype.value_or(dtype);
  return options;
}

}  // namespace tessera::internal
