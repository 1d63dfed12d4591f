#include "tessera/tools/python/operators.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <exception>
#include <new>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tessera/core/internal/check.h"
#include "tessera/core/operand.h"
#include "tessera/ops/by_name/table.h"
#include "tessera/tools/python/gil.h"
#include "tessera/tools/python/values.h"

namespace tessera::internal::python {
namespace {

using by_name::Entry;
using by_name::Table;
using by_name::Value;

Value call_without_gil(Table overloads, ListRef<Value> positional,
                       ListRef<by_name::Keyword> keywords = {}) {
  const WithoutGil released;
  return by_name::call(overloads, positional, keywords);
}

// Whether `result` is the very tensor that `object` holds, as after an in-place operator.
bool holds(nb::handle object, const Value& result) {
  const Tensor* argument = as_tensor(object);
  const auto* tensor = result.get_if<Tensor>();
  return argument != nullptr && tensor != nullptr && tensor->is_same(*argument);
}

// PyTorch's Python layer lets None in an `output_size` stand for the size of the input there. A
// list of integers cannot hold None, so it is filled in here.
nb::object without_nones(nb::handle output_size, const Tensor* input) {
  const bool is_list =
      nb::isinstance<nb::tuple>(output_size) || nb::isinstance<nb::list>(output_size);
  if (input == nullptr || !is_list) return nb::borrow(output_size);
  std::int64_t dim = input->dim() - static_cast<std::int64_t>(nb::len(output_size));
  nb::list sizes;
  for (const nb::handle size : output_size) {
    sizes.append(size.is_none() && dim >= 0 ? nb::cast(input->size(dim)) : nb::borrow(size));
    ++dim;
  }
  return sizes;
}

// The arguments of a call as CPython passes them: those by position, then those that `names` lists.
struct Arguments {
  std::size_t keywords() const { return names == nullptr ? 0 : PyTuple_Size(names); }
  std::string name(std::size_t keyword) const { return to_text(PyTuple_GetItem(names, keyword)); }

  const Tensor* input() const {
    for (std::size_t i = 0; i < keywords(); ++i) {
      if (name(i) == "input") return as_tensor(values[positional + i]);
    }
    return positional == 0 ? nullptr : as_tensor(values[0]);
  }

  PyObject* const* values;
  std::size_t positional;
  PyObject* names;
};

nb::object call_operator(Table overloads, const Arguments& arguments) {
  const auto convert = [&](nb::handle object, std::string_view name, const auto& label) {
    try {
      return name == "output_size" ? to_value(without_nones(object, arguments.input()))
                                   : to_value(object);
    } catch (const Error& error) {
      throw Error(overloads[0].name, concat("argument ", label, " ", error.cause()));
    }
  };
  absl::InlinedVector<Value, 4> positional;
  const ListRef<by_name::Parameter> parameters = overloads[0].parameters;
  for (std::size_t i = 0; i < arguments.positional; ++i) {
    const nb::handle object = arguments.values[i];
    if (const Tensor* tensor = as_tensor(object)) {
      positional.emplace_back(*tensor);
    } else {
      positional.push_back(convert(object, i < parameters.size() ? parameters[i].name : "", i + 1));
    }
  }
  std::vector<by_name::Keyword> keywords;
  for (std::size_t i = 0; i < arguments.keywords(); ++i) {
    const std::string name = arguments.name(i);
    keywords.push_back({name, convert(arguments.values[arguments.positional + i], name, name)});
  }

  const Value result = call_without_gil(overloads, positional, keywords);
  if (!positional.empty() && holds(arguments.values[0], result))
    return nb::borrow(arguments.values[0]);
  return from_value(result);
}

// An operator as one of CPython's own functions. Through nanobind, a call with any arguments would
// build a tuple and a dict, which takes as long as a small operator does.
struct Function {
  static PyObject* call(PyObject* capsule, PyObject* const* values, Py_ssize_t count,
                        PyObject* names) {
    const auto& self = *static_cast<const Function*>(PyCapsule_GetPointer(capsule, nullptr));
    try {
      return call_operator(self.overloads, {values, static_cast<std::size_t>(count), names})
          .release()
          .ptr();
    } catch (nb::python_error& error) {
      error.restore();
    } catch (const Error& error) {
      PyErr_SetString(self.error_class.ptr(), error.what());
    } catch (const std::bad_alloc&) {
      PyErr_NoMemory();
    } catch (const std::exception& error) {
      PyErr_SetString(PyExc_RuntimeError, error.what());
    }
    return nullptr;
  }

  Table overloads;
  nb::handle error_class;
  std::string name;
  std::string doc = {};
  PyMethodDef definition = {};
};

// Empty if the table has no such operator.
Table overloads_of(std::string_view name) {
  const Table table = by_name::all_operators();
  const bool exists = std::ranges::find(table, name, &Entry::name) != table.end();
  return exists ? by_name::find(table, name) : Table();
}

// Undefined unless `object` is a tensor or a number.
Tensor to_operand(std::string_view operation, nb::handle object) try {
  if (const Tensor* tensor = as_tensor(object)) return *tensor;
  const std::optional<Scalar> number = as_number(object);
  return number ? wrap_number(*number) : Tensor();
} catch (const Error& error) {
  throw Error(operation, concat("a number ", error.cause()));
}

enum class Side : std::uint8_t { kLeft, kRight };

// Defines `method` as the operator `name`, with the tensor on `side`.
void define_binary(nb::class_<Tensor>& tensor_class, const std::string& method,
                   const std::string& name, Side side) {
  const Table overloads = overloads_of(name);
  if (overloads.empty()) return;
  const auto apply = [overloads, side](nb::handle_t<Tensor> self, nb::handle other) -> nb::object {
    const Tensor operand = to_operand(overloads[0].name, other);
    if (!operand.defined()) return nb::not_implemented();
    const auto& own = nb::cast<const Tensor&>(self);
    const Value result = side == Side::kLeft ? call_without_gil(overloads, {own, operand})
                                             : call_without_gil(overloads, {operand, own});
    return holds(self, result) ? nb::borrow(self) : from_value(result);
  };
  tensor_class.def(method.c_str(), apply, nb::is_operator());
}

struct Symbol {
  std::string_view method;  // without the underscores
  const char* name;
};

constexpr auto kUnary =
    std::to_array<Symbol>({{"neg", "neg"}, {"abs", "abs"}, {"invert", "bitwise_not"}});

constexpr auto kArithmetic = std::to_array<Symbol>({
    {"add", "add"},
    {"sub", "sub"},
    {"mul", "mul"},
    {"truediv", "div"},
    {"floordiv", "floor_divide"},
    {"mod", "remainder"},
    {"pow", "pow"},
    {"matmul", "matmul"},
    {"and", "bitwise_and"},
    {"or", "bitwise_or"},
    {"xor", "bitwise_xor"},
});

// Python mirrors these itself.
constexpr std::array kComparisons = {"eq", "ne", "lt", "le", "gt", "ge"};

}  // namespace

void define_operators(nb::module_& ops, nb::handle error_class) {
  for (Table rest = by_name::all_operators(); !rest.empty();) {
    const Table overloads = by_name::find(rest, rest[0].name);
    rest = rest.drop_first(overloads.size());
    if (overloads[0].is_internal) continue;

    auto* const function = new Function{overloads, error_class, std::string(overloads[0].name)};
    const nb::capsule owner(function,
                            [](void* owned) noexcept { delete static_cast<Function*>(owned); });
    for (const Entry& entry : overloads) function->doc += concat(entry.schema, "\n");
    function->definition = {function->name.c_str(),
                            reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(&Function::call)),
                            METH_FASTCALL | METH_KEYWORDS, function->doc.c_str()};
    const nb::object callable = nb::steal(
        PyCFunction_NewEx(&function->definition, owner.ptr(), nb::str("tessera.ops").ptr()));
    if (!callable.is_valid()) throw nb::python_error();
    ops.attr(function->name.c_str()) = callable;
  }
}

void define_symbols(nb::class_<Tensor>& tensor_class) {
  for (const auto& [method, name] : kUnary) {
    const Table overloads = overloads_of(name);
    if (overloads.empty()) continue;
    tensor_class.def(concat("__", method, "__").c_str(), [overloads](const Tensor& self) {
      return from_value(call_without_gil(overloads, {self}));
    });
  }
  for (const auto& [method, name] : kArithmetic) {
    define_binary(tensor_class, concat("__", method, "__"), name, Side::kLeft);
    define_binary(tensor_class, concat("__r", method, "__"), name, Side::kRight);
    define_binary(tensor_class, concat("__i", method, "__"), concat(name, "_"), Side::kLeft);
  }
  for (const char* name : kComparisons) {
    define_binary(tensor_class, concat("__", name, "__"), name, Side::kLeft);
  }
}

nb::list schemas() {
  nb::list result;
  for (const Entry& entry : by_name::all_operators()) {
    if (!entry.is_internal) result.append(nb::str(entry.schema.data(), entry.schema.size()));
  }
  return result;
}

}  // namespace tessera::internal::python
