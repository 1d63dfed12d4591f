// The class tessera.Tensor: metadata, data, autograd accessors, symbols and indexing.

#pragma once

#include <nanobind/nanobind.h>

namespace tessera::internal::python {

void define_tensor_class(nanobind::module_& module);

}  // namespace tessera::internal::python
