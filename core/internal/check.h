// Raising errors and warnings.
//
//   check(grid.dim() == 4, "grid must have shape [N, H, W, 2], got ", grid.sizes());
//
// The parts are strings, numbers, or anything with a `to_string`, and are formatted only on
// failure. An error does not name its operator: the operator's wrapper adds that. A warning does.

#pragma once

#include <string>
#include <string_view>
#include <type_traits>

#include "tessera/core/error.h"
#include "tessera/core/list.h"
#include "tessera/core/scalar.h"

namespace tessera::internal {

template <typename Part>
void append_part(std::string& text, const Part& part) {
  if constexpr (std::is_convertible_v<Part, std::string_view>) {
    text.append(part);
  } else if constexpr (std::is_arithmetic_v<Part>) {
    text.append(tessera::to_string(Scalar(part)));
  } else if constexpr (ContainerOf<Part, std::int64_t>) {
    text.append(tessera::to_string(IntList(part)));
  } else {
    text.append(to_string(part));
  }
}

template <typename... Parts>
std::string concat(const Parts&... parts) {
  std::string text;
  (append_part(text, parts), ...);
  return text;
}

// Literals of every length decay to one type here, which keeps the instantiations few.
template <typename Part>
using Decayed = std::conditional_t<std::is_array_v<Part>, const char*, const Part&>;

template <typename... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void throw_error(Parts... parts) {
  throw Error(concat(parts...));
}

template <typename... Parts>
[[noreturn, gnu::always_inline]] inline void fail(const Parts&... parts) {
  throw_error<Decayed<Parts>...>(parts...);
}

template <typename... Parts>
[[gnu::always_inline]] inline void check(bool condition, const Parts&... parts) {
  if (!condition) [[unlikely]] {
    fail(parts...);
  }
}

// Throws `error` again under the name of `operation`. The outermost name wins, so a message names
// the operator that the user called rather than one that it is made of.
[[noreturn]] void rethrow_from(const char* operation, const Error& error);

void emit_warning(const std::string& message);

template <typename... Parts>
[[gnu::cold]] void warn(const Parts&... parts) {
  emit_warning(concat(parts...));
}

}  // namespace tessera::internal
