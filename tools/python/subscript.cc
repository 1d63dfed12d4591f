#include "tessera/tools/python/subscript.h"

#include <cstdint>
#include <optional>
#include <string_view>

#include "tessera/core/internal/check.h"
#include "tessera/ops/by_name/table.h"
#include "tessera/tools/python/gil.h"
#include "tessera/tools/python/values.h"

namespace tessera::internal::python {
namespace {

// The operators that indexing is made of, looked up once.
struct Operators {
  static by_name::Table named(std::string_view name) {
    return by_name::find(by_name::all_operators(), name);
  }

  by_name::Table select = named("select");
  by_name::Table slice = named("slice");
  by_name::Table unsqueeze = named("unsqueeze");
  by_name::Table view = named("view");
  by_name::Table copy = named("copy_");
  by_name::Table fill = named("fill_");
};

const Operators& operators() {
  static const Operators found;
  return found;
}

Tensor apply(by_name::Table overloads, ListRef<by_name::Value> arguments) {
  return by_name::call(overloads, arguments).get<Tensor>();
}

// `item` as a position along dimension `dim` of `tensor`.
std::int64_t to_position(nb::handle item, const Tensor& tensor, std::int64_t dim) {
  const std::optional<Scalar> number = as_number(item);
  if (number && number->dtype() == DType::kInt64) {
    const auto position = number->to<std::int64_t>();
    const std::int64_t size = tensor.size(dim);
    check(position >= -size && position < size, "the index for dimension ", dim, " of shape ",
          tensor.sizes(), " must be in [", -size, ", ", size, "), got ", position);
    return position;
  }
  const bool is_array = PyBool_Check(item.ptr()) || PyList_Check(item.ptr()) ||
                        PyTuple_Check(item.ptr()) || nb::hasattr(item, "__dlpack__");
  fail(is_array ? "arrays and masks are not supported as indices: " : "",
       "an index must be an integer, a slice, None or an ellipsis, got ", class_name(item));
}

// The dimensions of `tensor` that `items` do not mention, for which an ellipsis stands.
std::int64_t count_unindexed(const Tensor& tensor, const nb::tuple& items) {
  std::int64_t indexed = 0;
  std::int64_t ellipses = 0;
  for (const nb::handle item : items) {
    if (item.is(Py_Ellipsis)) {
      ++ellipses;
    } else if (!item.is_none()) {
      ++indexed;
    }
  }
  check(ellipses <= 1, "expected at most one ellipsis, got ", ellipses);
  check(indexed <= tensor.dim(), "expected at most ", tensor.dim(),
        " indices for a tensor of shape ", tensor.sizes(), ", got ", indexed);
  return tensor.dim() - indexed;
}

// `tensor` itself if `key` selects all of it.
Tensor select_region(const Tensor& tensor, nb::handle key) {
  const nb::tuple items =
      PyTuple_Check(key.ptr()) ? nb::borrow<nb::tuple>(key) : nb::make_tuple(key);
  const std::int64_t unindexed = count_unindexed(tensor, items);
  Tensor region = tensor;
  std::int64_t dim = 0;
  for (const nb::handle item : items) {
    if (item.is(Py_Ellipsis)) {
      dim += unindexed;
    } else if (item.is_none()) {
      region = apply(operators().unsqueeze, {region, dim++});
    } else if (PySlice_Check(item.ptr())) {
      Py_ssize_t start = 0;
      Py_ssize_t stop = 0;
      Py_ssize_t step = 0;
      if (PySlice_Unpack(item.ptr(), &start, &stop, &step) != 0) throw nb::python_error();
      if (start != 0 || stop < region.size(dim) || step != 1) {
        region = apply(operators().slice, {region, dim, start, stop, step});
      }
      ++dim;
    } else {
      const std::int64_t original_dim = tensor.dim() - (region.dim() - dim);
      region = apply(operators().select, {region, dim, to_position(item, tensor, original_dim)});
    }
  }
  return region;
}

}  // namespace

Tensor get_item(const Tensor& tensor, nb::handle key) try {
  Tensor region = select_region(tensor, key);
  if (!region.is_same(tensor)) return region;
  return apply(operators().view, {tensor, tensor.sizes().to_vector()});
} catch (const Error& error) {
  rethrow_from("index", error);
}

void set_item(const Tensor& tensor, nb::handle key, nb::handle value) try {
  const Tensor region = select_region(tensor, key);
  if (const std::optional<Scalar> number = as_number(value)) {
    const WithoutGil released;
    apply(operators().fill, {region, *number});
    return;
  }
  const Tensor* given = as_tensor(value);
  if (given == nullptr) fail("value must be a tessera.Tensor or a number, got ", class_name(value));

  const WithoutGil released;
  Tensor source = *given;
  while (source.dim() > region.dim() && source.size(0) == 1) {
    source = apply(operators().select, {source, 0, 0});
  }
  apply(operators().copy, {region, source});
} catch (const Error& error) {
  rethrow_from("index_put_", error);
}

}  // namespace tessera::internal::python
