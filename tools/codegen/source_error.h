// A mistake in a YAML file, reported as compilers do: "ops/unary/ops.yaml:12: cause".

#pragma once

#include <stdexcept>
#include <string>

#include "absl/strings/str_cat.h"

namespace tessera::codegen {

struct Location {
  std::string file;
  int line = 1;
};

inline std::string to_string(const Location& where) {
  return absl::StrCat(where.file, ":", where.line);
}

template <typename... Parts>
[[noreturn]] void fail(const Location& where, const Parts&... parts) {
  throw std::runtime_error(absl::StrCat(to_string(where), ": ", parts...));
}

}  // namespace tessera::codegen
