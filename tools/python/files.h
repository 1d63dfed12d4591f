// tessera.load and tessera.save.

#pragma once

#include <nanobind/nanobind.h>

namespace tessera::internal::python {

void define_files(nanobind::module_& module);

}  // namespace tessera::internal::python
