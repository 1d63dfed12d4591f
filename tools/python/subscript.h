// `x[key]` and `x[key] = value`, for keys made of integers, slices, None and an ellipsis.

#pragma once

#include <nanobind/nanobind.h>

#include "tessera/core/tensor.h"

namespace tessera::internal::python {

// A view of `tensor`.
Tensor get_item(const Tensor& tensor, nanobind::handle key);

// `value` is a number, or a tensor that broadcasts to the view.
void set_item(const Tensor& tensor, nanobind::handle key, nanobind::handle value);

}  // namespace tessera::internal::python
