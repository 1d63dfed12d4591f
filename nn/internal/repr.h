// Settings as PyTorch prints them between a module's parentheses.
//
//   repr(in_channels, out_channels, keyword("stride", stride));   // "3, 8, stride=(2, 2)"

#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "tessera/core/internal/check.h"

namespace tessera::internal {

std::string python_float(double value);

// "(3,)", "(3, 4)".
std::string python_tuple(IntList values);

// One number stands alone, and several are a tuple.
std::string python_numbers(IntList values);
std::string python_numbers(FloatList values);

// Python's spelling of a number, bool, optional or list. An enum is its string, and text is itself.
template <typename T>
std::string python_text(const T& value) {
  if constexpr (std::is_same_v<T, bool>) {
    return value ? "True" : "False";
  } else if constexpr (std::is_floating_point_v<T>) {
    return python_float(value);
  } else if constexpr (ContainerOf<T, std::int64_t> || ContainerOf<T, double>) {
    return python_numbers(value);
  } else if constexpr (requires { value.has_value(); }) {
    return value ? python_text(*value) : "None";
  } else {
    return concat(value);
  }
}

template <typename T>
std::string keyword(std::string_view name, const T& value) {
  return concat(name, "=", python_text(value));
}

// The parts between commas, without the empty ones.
template <typename... Parts>
std::string repr(const Parts&... parts) {
  std::string text;
  for (const std::string& part : {python_text(parts)...}) {
    text.append(text.empty() || part.empty() ? "" : ", ").append(part);
  }
  return text;
}

}  // namespace tessera::internal
