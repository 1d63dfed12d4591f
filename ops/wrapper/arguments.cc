#include "tessera/ops/wrapper/arguments.h"

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/internal/overlap.h"

namespace tessera::internal {

void check_defined(TensorList tensors, const char* name) {
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    if (!tensors[i].defined()) fail_undefined(concat(name, "[", i, "]").c_str());
  }
}

void check_index_tensor(const Tensor& tensor, const char* name) {
  if (!tensor.defined() || tensor.numel() == 0) return;
  check(tensor.dtype() == DType::kInt64 || tensor.dtype() == DType::kInt32, name,
        " must be int64 or int32, got ", tensor.dtype());
}

void check_bool_tensor(const Tensor& tensor, const char* name) {
  if (!tensor.defined()) return;
  check(tensor.dtype() == DType::kBool, name, " must be bool, got ", tensor.dtype());
}

void check_output(const Tensor& output, const char* name, IntList shape, DType dtype) {
  check(output.sizes() == shape, name, " must have the result's shape ", shape, ", got ",
        output.sizes());
  check(can_cast(dtype, output.dtype()), name, " must be able to hold the result's dtype ", dtype,
        ", got ", output.dtype());
  check_writable(output, name);
}

void copy_to_output(const Tensor& out, const Tensor& result) {
  check_output(out, "out", result.sizes(), result.dtype());
  copy_elements(out, result);
}

}  // namespace tessera::internal
