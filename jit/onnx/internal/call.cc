#include "tessera/jit/onnx/internal/call.h"

#include <algorithm>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/promotion.h"
#include "tessera/jit/onnx/internal/lowering.h"

namespace tessera::internal::onnx {
namespace {

DType shown_dtype(DType dtype) { return dtype == DType::kBFloat16 ? DType::kFloat32 : dtype; }

// A 0-dimensional tensor takes the dimensions 0 and -1.
std::int64_t from_front(std::int64_t dim, std::int64_t rank) {
  return dim < 0 ? dim + std::max<std::int64_t>(rank, 1) : dim;
}

}  // namespace

Call::Call(Lowering& lowering, std::size_t index)
    : lowering_(lowering), index_(index), step_(lowering.trace().steps[index]) {}

Graph& Call::graph() const { return lowering_.graph(); }

const Argument& Call::argument(std::string_view name) const {
  const Argument* const found = step_.find(name);
  check(found != nullptr, "the mapping of ", step_.key, " asks for an unknown parameter, ", name);
  return *found;
}

std::size_t Call::count(std::string_view name) const {
  const Argument* const found = step_.find(name);
  return found == nullptr ? 0 : found->values.size() + found->numbers.size();
}

Value Call::tensor(std::string_view name) const { return has(name) ? tensors(name)[0] : Value(); }

Values Call::tensors(std::string_view name) const {
  Values values;
  for (const int id : argument(name).values) {
    const Value value = lowering_.value(id);
    if (value.dtype() == DType::kBFloat16) require_opset(13, "of bfloat16");
    values.push_back(cast(value, shown_dtype(value.dtype())));
  }
  return values;
}

bool Call::is_number(std::string_view name) const {
  return lowering_.trace().values[argument(name).values[0]].is_number;
}

DType Call::promoted(std::initializer_list<std::string_view> names) const {
  Promotion promotion;
  for (const std::string_view name : names) {
    for (const int id : argument(name).values) {
      const TracedValue& value = lowering_.trace().values[id];
      if (value.is_number) {
        promotion.add_number(value.dtype);
      } else {
        promotion.add(allocate(Ints(value.sizes.empty() ? 0 : 1, 0), {.dtype = value.dtype}));
      }
    }
  }
  return promotion.result();
}

Value Call::operand(std::string_view name, DType dtype) const {
  const Value x = tensor(name);
  if (!x.defined()) return x;
  const bool is_rounded = dtype != DType::kBFloat16 && (x.dim() > 0 || !is_16bit_float(dtype));
  return cast(is_rounded ? cast(x, dtype) : x, compute_dtype(dtype));
}

Size Call::size(std::string_view name, std::size_t item) const {
  const Argument& given = argument(name);
  if (lowering_.varies(index_, given, item)) return lowering_.explain_size(index_, given, item);
  return given.numbers.at(item).to<std::int64_t>();
}

Sizes Call::sizes(std::string_view name) const {
  Sizes all;
  for (std::size_t i = 0; i < argument(name).numbers.size(); ++i) all.push_back(size(name, i));
  return all;
}

Value Call::scalar(std::string_view name, DType dtype, std::size_t item) const {
  const Argument& given = argument(name);
  if (!lowering_.varies(index_, given, item)) return graph().scalar(given.numbers.at(item), dtype);
  return cast(lowering_.explain_scalar(index_, given, item), dtype);
}

bool Call::is(std::string_view name, Scalar fixed) const {
  return has(name) && !lowering_.varies(index_, argument(name), 0) && number(name) == fixed;
}

Scalar Call::number(std::string_view name, std::size_t item) const {
  const Argument& given = argument(name);
  if (lowering_.varies(index_, given, item)) {
    refuse("", concat("ONNX needs a fixed ", name, ", but ", lowering_.story(index_, given, item)));
  }
  return given.numbers.at(item);
}

Ints Call::integers(std::string_view name) const {
  Ints all;
  for (std::size_t i = 0; i < count(name); ++i) all.push_back(number(name, i).to<std::int64_t>());
  return all;
}

Ints Call::for_each_axis(std::string_view name, std::int64_t count) const {
  const Ints given = integers(name);
  return given.size() == 1 ? Ints(count, given[0]) : given;
}

std::int64_t Call::axis(std::string_view name, std::int64_t rank) const {
  return from_front(integer(name), rank);
}

Ints Call::axes(std::string_view name, std::int64_t rank) const {
  Ints all = integers(name);
  for (std::int64_t& dim : all) dim = from_front(dim, rank);
  return all;
}

std::string_view Call::text(std::string_view name) const { return argument(name).text; }

Ints Call::result_shape(std::size_t result) const { return lowering_.shape(step_.results[result]); }

DType Call::result_dtype() const {
  return shown_dtype(lowering_.trace().values[step_.results[0]].dtype);
}

void Call::require_opset(int opset, std::string_view feature) const {
  if (this->opset() < opset) refuse(feature, concat("it needs opset ", opset));
}

void Call::refuse(std::string_view feature, std::string_view reason) const {
  throw Refusal(step_, feature, reason);
}

std::int64_t Call::fixed(const Size& size, std::string_view meaning) const {
  if (!size.is_fixed()) {
    refuse("", concat("ONNX needs a fixed ", meaning, ", but that depends on a dynamic axis"));
  }
  return size.fixed();
}

}  // namespace tessera::internal::onnx
