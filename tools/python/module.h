// The contents of the extension module tessera._core.

#pragma once

#include <nanobind/nanobind.h>

namespace tessera::internal::python {

void define_module(nanobind::module_& module);

}  // namespace tessera::internal::python
