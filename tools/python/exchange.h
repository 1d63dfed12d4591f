// Python's DLPack protocol: `from_dlpack`, `__dlpack__` and `__dlpack_device__`.

#pragma once

#include <nanobind/nanobind.h>

#include "tessera/core/tensor.h"

namespace tessera::internal::python {

// `source` has `__dlpack__`, or is a capsule that such a method returned.
Tensor import_tensor(nanobind::handle source);

// The parameters are those of `__dlpack__` in the array API standard.
nanobind::object export_capsule(const Tensor& tensor, nanobind::handle stream,
                                nanobind::handle max_version, nanobind::handle dl_device,
                                nanobind::handle copy);

// The DLPack device type and index.
nanobind::tuple dlpack_device(const Tensor& tensor);

}  // namespace tessera::internal::python
