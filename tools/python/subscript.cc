#include "tessera/tools/python/subscript.h"

#include <absl/container/inlined_vector.h>

#include <utility>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/copy.h"
#include "tessera/core/operand.h"
#include "tessera/ops/index.h"
#include "tessera/ops/index_put.h"
#include "tessera/tools/python/exchange.h"
#include "tessera/tools/python/gil.h"
#include "tessera/tools/python/values.h"

namespace tessera::internal::python {
namespace {

using Subscripts = absl::InlinedVector<Subscript, 4>;

Slice to_slice(nb::handle item) {
  Py_ssize_t start = 0;
  Py_ssize_t stop = 0;
  Py_ssize_t step = 0;
  if (PySlice_Unpack(item.ptr(), &start, &stop, &step) != 0) throw nb::python_error();
  Slice slice = {.step = step};
  if (start != 0) slice.start = start;
  if (stop != PY_SSIZE_T_MAX) slice.stop = stop;
  return slice;
}

// An empty list holds positions too.
Tensor to_array(nb::handle sequence) {
  const Tensor array = tensor_from_lists(sequence, {});
  return array.numel() == 0 ? as_dtype(array, DType::kInt64) : array;
}

// PyTorch reads a short list as a tuple, with a warning, unless it holds only numbers.
bool stands_for_tuple(nb::handle key) {
  constexpr std::size_t kShort = 32;
  if (!PyList_Check(key.ptr()) || nb::len(key) >= kShort) return false;
  for (const nb::handle item : key) {
    if (as_number(item)) continue;
    warn("index: a list of subscripts is deprecated; use a tuple, or a tensor for one array");
    return true;
  }
  return false;
}

Subscripts to_subscripts(nb::handle key) {
  Subscripts subscripts;
  const auto add = [&](nb::handle item) {
    std::optional<Subscript> subscript = as_subscript(item);
    if (!subscript) {
      fail("an index must be an integer, a slice, None, an ellipsis, a bool or an array, got ",
           class_name(item));
    }
    subscripts.push_back(*std::move(subscript));
  };
  if (PyTuple_Check(key.ptr()) || stands_for_tuple(key)) {
    for (const nb::handle item : key) add(item);
  } else {
    add(key);
  }
  return subscripts;
}

}  // namespace

std::optional<Subscript> as_subscript(nb::handle item) {
  if (const Tensor* tensor = as_tensor(item)) return Subscript(*tensor);
  if (PySlice_Check(item.ptr())) return to_slice(item);
  if (item.is_none()) return kNewAxis;
  if (item.is(Py_Ellipsis)) return kEllipsis;
  if (PyList_Check(item.ptr()) || PyTuple_Check(item.ptr())) return to_array(item);
  if (PyRange_Check(item.ptr())) return to_array(nb::list(item));
  if (const std::optional<Scalar> number = as_number(item)) {
    if (number->is_floating_point()) return std::nullopt;
    if (number->dtype() == DType::kBool) return Subscript(number->to<bool>());
    return Subscript(number->to<std::int64_t>());
  }
  if (nb::hasattr(item, "__dlpack__")) return import_tensor(item);
  return std::nullopt;
}

Tensor get_item(const Tensor& tensor, nb::handle key) try {
  const Subscripts subscripts = to_subscripts(key);
  const WithoutGil released;
  return index(tensor, subscripts);
} catch (const Error& error) {
  rethrow_from("index", error);
}

void set_item(const Tensor& tensor, nb::handle key, nb::handle value) try {
  const Subscripts subscripts = to_subscripts(key);
  const Tensor* given = as_tensor(value);
  const std::optional<Scalar> number = as_number(value);
  if (given == nullptr && !number) {
    fail("value must be a tessera.Tensor or a number, got ", class_name(value));
  }
  const WithoutGil released;
  index_put_(tensor, subscripts, number ? wrap_number(*number) : *given);
} catch (const Error& error) {
  rethrow_from("index_put_", error);
}

}  // namespace tessera::internal::python
