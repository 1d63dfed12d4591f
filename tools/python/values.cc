#include "tessera/tools/python/values.h"

#include <cstdint>
#include <deque>
#include <vector>

#include "tessera/core/internal/check.h"
#include "tessera/core/limits.h"
#include "tessera/tools/python/subscript.h"

namespace tessera::internal::python {
namespace {

using by_name::Value;

bool is_sequence(nb::handle object) {
  return PyList_Check(object.ptr()) || PyTuple_Check(object.ptr());
}

bool is_foreign_array(nb::handle object) {
  return as_tensor(object) == nullptr && nb::hasattr(object, "__dlpack__");
}

// `kind` is a class of the standard module `numbers`, with which libraries register theirs.
bool is_number_of_kind(nb::handle object, const char* kind) {
  return nb::isinstance(object, nb::module_::import_("numbers").attr(kind));
}

Scalar to_integer(nb::handle object) {
  int overflow = 0;
  const std::int64_t integer = PyLong_AsLongLongAndOverflow(object.ptr(), &overflow);
  if (integer == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  if (overflow != 0) fail("must fit in int64, got ", nb::repr(object).c_str());
  return integer;
}

// None is an undefined tensor here too, and so a whole dimension, as in ATen's lists of indices.
Value to_subscript_list(nb::handle sequence) {
  by_name::Subscripts subscripts;
  for (const nb::handle item : sequence) {
    std::optional<Subscript> subscript;
    if (item.is_none()) subscript = Tensor();
    if (!subscript && !is_foreign_array(item)) subscript = as_subscript(item);
    if (!subscript) {
      fail("must be a list of tessera.Tensor, of numbers or of subscripts, got one that holds ",
           class_name(item));
    }
    subscripts.push_back(*subscript);
  }
  return subscripts;
}

Value to_tensor_list(nb::handle sequence) {
  by_name::Tensors tensors;
  for (const nb::handle item : sequence) {
    const Tensor* tensor = as_tensor(item);
    if (tensor == nullptr && !item.is_none()) return to_subscript_list(sequence);
    tensors.push_back(tensor != nullptr ? *tensor : Tensor());
  }
  return tensors;
}

// Integers if all are, else reals if all are numbers, else tensors, else subscripts.
Value to_list(nb::handle sequence) {
  by_name::Ints integers;
  by_name::Floats reals;
  for (const nb::handle item : sequence) {
    const std::optional<Scalar> number = as_number(item);
    if (!number || number->dtype() == DType::kBool) return to_tensor_list(sequence);
    if (!number->is_floating_point()) integers.push_back(number->to<std::int64_t>());
    reals.push_back(number->to<double>());
  }
  if (integers.size() == reals.size()) return integers;
  return reals;
}

// A Literal only refers to its items, which `levels` keeps.
Literal to_literal(nb::handle data, std::int64_t depth, std::deque<std::vector<Literal>>& levels) {
  if (!is_sequence(data)) {
    const std::optional<Scalar> number = as_number(data);
    if (!number) fail("must be a number or nested lists of numbers, got ", class_name(data));
    return *number;
  }
  check(depth < kMaxDims, "must be nested at most ", kMaxDims, " deep");
  std::vector<Literal>& items = levels.emplace_back();
  for (const nb::handle item : data) items.push_back(to_literal(item, depth + 1, levels));
  Literal list = 0;
  list.items = items;
  list.is_list = true;
  return list;
}

// Takes the elements from `next` on.
template <typename Iterator>
nb::object nest(IntList sizes, Iterator& next) {
  if (sizes.empty()) return to_python(Scalar(*next++));
  nb::list list;
  for (std::int64_t i = 0; i < sizes[0]; ++i) list.append(nest(sizes.drop_first(1), next));
  return list;
}

template <Element T>
nb::object to_lists_of(const Tensor& tensor) {
  const std::vector<T> elements = tensor.to_vector<T>();
  auto next = elements.begin();
  return nest(tensor.sizes(), next);
}

}  // namespace

const Tensor* as_tensor(nb::handle object) {
  static const nb::handle tensor_class = nb::type<Tensor>();
  const bool is_tensor = object.type().is(tensor_class) && nb::inst_ready(object);
  return is_tensor ? nb::inst_ptr<Tensor>(object) : nullptr;
}

std::optional<Scalar> as_number(nb::handle object) {
  if (PyBool_Check(object.ptr())) return object.is(Py_True);
  if (PyLong_Check(object.ptr())) return to_integer(object);
  if (PyFloat_Check(object.ptr())) return PyFloat_AsDouble(object.ptr());
  if (object.is_none() || as_tensor(object) != nullptr) return std::nullopt;
  if (is_number_of_kind(object, "Integral")) return to_integer(object);
  if (is_number_of_kind(object, "Real")) return PyFloat_AsDouble(nb::float_(object).ptr());
  return std::nullopt;
}

std::string to_text(nb::handle string) {
  Py_ssize_t size = 0;
  const char* text = PyUnicode_AsUTF8AndSize(string.ptr(), &size);
  if (text == nullptr) throw nb::python_error();
  return {text, static_cast<std::size_t>(size)};
}

Value to_value(nb::handle object) {
  if (const Tensor* tensor = as_tensor(object)) return *tensor;
  if (PyLong_CheckExact(object.ptr())) return to_integer(object);
  if (object.is_none()) return {};
  if (is_sequence(object)) return to_list(object);
  if (PyUnicode_Check(object.ptr())) return to_text(object);
  if (const std::optional<Scalar> number = as_number(object)) return *number;
  if (nb::isinstance<Generator>(object)) return nb::cast<Generator>(object);
  if (is_foreign_array(object)) {
    fail("must be a tessera.Tensor, got ", class_name(object), "; tessera.from_dlpack converts it");
  }
  fail("must be a tensor, number, string, generator, list or None, got ", class_name(object));
}

Tensor tensor_from_lists(nb::handle data, const TensorFromOptions& options) {
  std::deque<std::vector<Literal>> levels;
  Literal literal = 0;
  try {
    literal = to_literal(data, 0, levels);
  } catch (const Error& error) {
    throw Error("tensor", concat("data ", error.cause()));
  }
  return tensor(literal, options);
}

nb::object to_python(Scalar number) {
  if (number.is_floating_point()) return nb::float_(number.to<double>());
  if (number.dtype() == DType::kBool) return nb::bool_(number.to<bool>());
  return nb::int_(number.to<std::int64_t>());
}

nb::object to_python(const Tensor& tensor) {
  return tensor.defined() ? nb::cast(Tensor(tensor), nb::rv_policy::move) : nb::none();
}

nb::object from_value(const Value& result) {
  if (const auto* tensor = result.get_if<Tensor>()) return to_python(*tensor);
  if (const auto* tensors = result.get_if<by_name::Tensors>()) return to_tuple<Tensor>(*tensors);
  if (const auto* number = result.get_if<Scalar>()) return to_python(*number);
  return nb::none();
}

nb::object to_lists(const Tensor& tensor) {
  if (tensor.is_floating_point()) return to_lists_of<double>(tensor);
  if (tensor.dtype() == DType::kBool) return to_lists_of<bool>(tensor);
  return to_lists_of<std::int64_t>(tensor);
}

std::string class_name(nb::handle object) {
  const std::string module = to_text(nb::str(object.type().attr("__module__")));
  const std::string name = to_text(object.type().attr("__name__"));
  return module == "builtins" ? name : concat(module, ".", name);
}

}  // namespace tessera::internal::python
