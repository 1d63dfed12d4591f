// The operators of the by-name table, as the functions of tessera.ops and as symbols like `+`.

#pragma once

#include <nanobind/nanobind.h>

#include "tessera/core/tensor.h"

namespace tessera::internal::python {

// Defines a function in `ops` for each public operator. An Error is raised as `error_class`.
void define_operators(nanobind::module_& ops, nanobind::handle error_class);

// Defines each Python symbol whose operator is in the table.
void define_symbols(nanobind::class_<Tensor>& tensor_class);

// The schema of each overload and form of each public operator.
nanobind::list schemas();

}  // namespace tessera::internal::python
