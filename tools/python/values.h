// Python objects as arguments of operators, and results as Python objects.

#pragma once

#include <nanobind/nanobind.h>

#include <optional>
#include <string>

#include "tessera/core/tensor.h"
#include "tessera/ops/by_name/value.h"

namespace tessera::internal::python {

namespace nb = nanobind;

// The tensor inside a tessera.Tensor, and null for any other object.
const Tensor* as_tensor(nb::handle object);

// A bool, int or float, or a number of another library such as numpy.float32; else nothing.
std::optional<Scalar> as_number(nb::handle object);

std::string to_text(nb::handle string);

// Throws for an object that no operator takes. The message goes on from the argument's name.
by_name::Value to_value(nb::handle object);

// A tensor from a number or nested lists and tuples of numbers.
Tensor tensor_from_lists(nb::handle data, const TensorFromOptions& options);

nb::object to_python(Scalar number);
nb::object to_python(const Tensor& tensor);  // None if it is undefined
nb::object from_value(const by_name::Value& result);

template <typename T>
nb::tuple to_tuple(ListRef<T> items) {
  nb::list list;
  for (const T& item : items) list.append(to_python(item));
  return nb::tuple(list);
}

// The elements as nested lists, or as a number if there are no dimensions.
nb::object to_lists(const Tensor& tensor);

// For messages: "dict", "torch.Tensor".
std::string class_name(nb::handle object);

}  // namespace tessera::internal::python
