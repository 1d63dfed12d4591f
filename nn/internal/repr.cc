#include "tessera/nn/internal/repr.h"

#include <array>
#include <charconv>
#include <cmath>

namespace tessera::internal {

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

std::string python_sizes(IntList sizes) {
  if (sizes.size() == 1) return concat(sizes[0]);
  const std::string list = to_string(sizes);
  return concat("(", list.substr(1, list.size() - 2), ")");
}

}  // namespace tessera::internal
