#include "tessera/core/dtype.h"

#include <array>
#include <ostream>
#include <string>

#include "tessera/core/internal/check.h"

namespace tessera {
namespace {

constexpr std::array<std::string_view, internal::kNumDTypes> kNames = {
    "bool", "uint8", "int8", "int16", "int32", "int64", "float16", "bfloat16", "float32", "float64",
};

}  // namespace

std::string_view to_string(DType dtype) { return kNames.at(static_cast<std::size_t>(dtype)); }

std::ostream& operator<<(std::ostream& stream, DType dtype) { return stream << to_string(dtype); }

DType parse_dtype(std::string_view name) {
  std::string known;
  for (std::size_t i = 0; i < kNames.size(); ++i) {
    if (kNames[i] == name) return static_cast<DType>(i);
    known.append(i == 0 ? "" : ", ").append(kNames[i]);
  }
  internal::fail("dtype must be one of ", known, ", got '", name, "'");
}

}  // namespace tessera
