#include "tessera/nn/internal/repr.h"

#include <array>
#include <charconv>
#include <cmath>

namespace tessera::internal {
namespace {

template <typename T>
std::string tuple_of(ListRef<T> values) {
  std::string text;
  for (const T value : values) text = repr(text, value);
  return concat("(", text, values.size() == 1 ? ",)" : ")");
}

}  // namespace

std::string python_float(double value) {
  const bool is_fixed = value == 0 || (std::abs(value) >= 1e-4 && std::abs(value) < 1e16);
  std::array<char, 32> buffer;
  char* const end =
      std::to_chars(buffer.data(), buffer.data() + buffer.size(), value,
                    is_fixed ? std::chars_format::fixed : std::chars_format::scientific)
          .ptr;
  const std::string text(buffer.data(), end);
  return is_fixed && value == std::trunc(value) ? text + ".0" : text;
}

std::string python_tuple(IntList values) { return tuple_of(values); }

std::string python_numbers(IntList values) {
  return values.size() == 1 ? python_text(values[0]) : tuple_of(values);
}

std::string python_numbers(FloatList values) {
  return values.size() == 1 ? python_text(values[0]) : tuple_of(values);
}

}  // namespace tessera::internal
