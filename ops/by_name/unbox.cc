#include "tessera/ops/by_name/unbox.h"

#include <algorithm>

#include "tessera/core/operand.h"

namespace tessera::internal::by_name {

Tensor to_tensor(const Value& value) {
  if (const auto* number = value.get_if<Scalar>()) return wrap_number(*number);
  return value.is_none() ? Tensor() : value.get<Tensor>();
}

TensorList to_tensor_list(const Value& value) {
  return value.is_none() ? TensorList() : TensorList(value.get<Tensors>());
}

SubscriptList to_subscript_list(const Value& value) {
  return value.is_none() ? SubscriptList() : SubscriptList(value.get<Subscripts>());
}

IntList to_int_list(const Value& value) {
  return value.is_none() ? IntList() : IntList(value.get<Ints>());
}

FloatList to_float_list(const Value& value) {
  return value.is_none() ? FloatList() : FloatList(value.get<Floats>());
}

std::int64_t to_int(const Value& value) { return value.get<Scalar>().to<std::int64_t>(); }
double to_float(const Value& value) { return value.get<Scalar>().to<double>(); }
bool to_bool(const Value& value) { return value.get<Scalar>().to<bool>(); }
Scalar to_scalar(const Value& value) { return value.get<Scalar>(); }
Device to_device(const Value& value) { return Device(value.get<std::string>()); }
Generator to_generator(const Value& value) { return value.get<Generator>(); }
std::string to_text(const Value& value) { return value.get<std::string>(); }

int to_choice(const Value& value, ListRef<std::string_view> choices) {
  return static_cast<int>(std::ranges::find(choices, value.get<std::string>()) - choices.begin());
}

}  // namespace tessera::internal::by_name
