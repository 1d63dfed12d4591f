// From bound Values to the C++ types of parameters, for the generated tables.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "tessera/ops/by_name/value.h"

namespace tessera::internal::by_name {

// None becomes an undefined tensor, or an empty list.
Tensor to_tensor(const Value& value);
TensorList to_tensor_list(const Value& value);
SubscriptList to_subscript_list(const Value& value);
IntList to_int_list(const Value& value);
FloatList to_float_list(const Value& value);

std::int64_t to_int(const Value& value);
double to_float(const Value& value);
bool to_bool(const Value& value);
Scalar to_scalar(const Value& value);
Device to_device(const Value& value);
Generator to_generator(const Value& value);
std::string to_text(const Value& value);

// The position of a string among `choices`.
int to_choice(const Value& value, ListRef<std::string_view> choices);

template <typename Enum, const ListRef<std::string_view>& kChoices>
Enum to_enum(const Value& value) {
  return static_cast<Enum>(to_choice(value, kChoices));
}

template <typename T>
std::optional<T> to_optional(const Value& value, T (*convert)(const Value&)) {
  return value.is_none() ? std::nullopt : std::optional<T>(convert(value));
}

}  // namespace tessera::internal::by_name
