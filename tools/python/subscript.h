// `x[key]` and `x[key] = value`, which are `index` and `index_put_`.

#pragma once

#include <nanobind/nanobind.h>

#include <optional>

#include "tessera/core/subscript.h"
#include "tessera/core/tensor.h"

namespace tessera::internal::python {

// One item between the brackets. Nothing if it is of a type that cannot be one.
std::optional<Subscript> as_subscript(nanobind::handle item);

Tensor get_item(const Tensor& tensor, nanobind::handle key);

// `value` is a number or a tensor.
void set_item(const Tensor& tensor, nanobind::handle key, nanobind::handle value);

}  // namespace tessera::internal::python
